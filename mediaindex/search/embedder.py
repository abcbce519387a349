"""Embed text through a subprocess that all processes of a home share, one per encoder.

The first process that needs an encoder starts its `TextServer`, which exits with that process.
A command therefore uses the subprocess of a running `serve`, and otherwise starts its own.
"""

import atexit
import hashlib
import math
import threading
import time
from contextlib import closing, suppress
from functools import lru_cache
from multiprocessing.connection import Client
from pathlib import Path

import numpy as np
from django import db

from analysis.core.feature_settings import Pretrained
from mediaindex.catalogue.embeddings import get_production_encoder
from mediaindex.core import home
from mediaindex.core.errors import SetupError
from mediaindex.models import ShotEmbedding
from mediaindex.subprocesses.rpc_client import RpcClient, RpcConnection
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError, open_socket_address

TIMEOUT_S = 60
_PRELOAD_INTERVAL_S = 60

# The server that this process owns. Starting one for another encoder replaces it, to bound memory.
_owned_server = RpcClient("mediaindex.subprocesses.text_server", bytes_only=True)
atexit.register(_owned_server.kill)

_REQUEST_ERRORS = (OSError, SubprocessLostError, RuntimeError)


@lru_cache(maxsize=256)  # every page and export of a search embeds the same text
def embed_text(text: str, encoder: Pretrained) -> np.ndarray:
    """Return the unit vector of `text` in the embedding space of `encoder`."""
    key = hashlib.sha256(f"{encoder.name}@{encoder.revision}".encode()).hexdigest()[:16]
    socket_path = home.get_lock_path(f"embedder-{key}.socket")
    with suppress(*_REQUEST_ERRORS):
        return _request_embedding(socket_path, text)
    try:
        with home.lock_exclusively("embedder"):
            with suppress(*_REQUEST_ERRORS):  # another thread or process may have started it
                return _request_embedding(socket_path, text)
            _start_server(encoder, socket_path)
            return _request_embedding(socket_path, text)
    except _REQUEST_ERRORS as error:
        raise SetupError(f"The text encoder did not answer: {error}") from error


def preload_in_background() -> None:
    """Load production's encoder once there is a shot to find, so that no search waits for it."""
    threading.Thread(target=_preload_encoder, name="preload-text-encoder", daemon=True).start()


def _preload_encoder() -> None:
    # The first search reports an error.
    with suppress(SetupError, db.Error):
        while not (encoder := _find_searchable_encoder()):
            time.sleep(_PRELOAD_INTERVAL_S)
        embed_text("a film", encoder)


def _find_searchable_encoder() -> Pretrained | None:
    with closing(db.connection):
        return get_production_encoder() if ShotEmbedding.objects.exists() else None


def _request_embedding(socket_path: Path, text: str) -> np.ndarray:
    with open_socket_address(socket_path) as address:
        connection = RpcConnection(Client(address, "AF_UNIX"), bytes_only=True)
    with closing(connection):
        connection.send("embed_text", text)
        return np.frombuffer(connection.receive(timeout_s=TIMEOUT_S), np.float32)


def _start_server(encoder: Pretrained, socket_path: Path) -> None:
    """Block until `encoder` is loaded. There is no timeout, since that may include a download."""
    _owned_server.spawn()
    _owned_server.send("load", encoder, socket_path)
    try:
        _owned_server.receive(timeout_s=math.inf)
    except (SetupError, SubprocessLostError, RuntimeError) as error:
        _owned_server.close()
        raise SetupError(f"The text encoder could not be loaded: {error}") from error
