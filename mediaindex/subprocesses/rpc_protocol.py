"""The wire format of every subprocess call, on a `multiprocessing` connection.

A request is the pickled pair `(method, args)`. The server sends any number of progress replies,
then one result or error. A reply is a `ReplyKind` byte followed by its payload. Errors and `bytes`
results use no pickle, so a client that expects only those never runs code from its server.
"""

import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

from analysis.core.errors import DeviceError, MediaError, ReadError, TrainingError
from mediaindex.core.errors import SetupError
from mediaindex.subprocesses.stored_features import DamagedFeaturesError


class SubprocessLostError(Exception):
    """The subprocess crashed, hung or sent an invalid reply."""


class SubprocessTimeoutError(SubprocessLostError):
    """The subprocess sent no reply within the timeout."""


class ReplyKind(Enum):
    PROGRESS = b"p"
    OBJECT = b"o"
    BYTES = b"b"
    ERROR = b"e"


# The exceptions that a server can raise in its client. Any other arrives as `RuntimeError`.
_ERROR_TYPES: dict[str, type[Exception]] = {
    error_type.__name__: error_type
    for error_type in (
        DamagedFeaturesError,
        DeviceError,
        MediaError,
        ReadError,
        SetupError,
        SubprocessLostError,
        TrainingError,
    )
}


def encode_progress(progress: object) -> bytes:
    return ReplyKind.PROGRESS.value + pickle.dumps(progress)


def encode_result(result: object) -> bytes:
    if isinstance(result, bytes):
        return ReplyKind.BYTES.value + result
    return ReplyKind.OBJECT.value + pickle.dumps(result)


def encode_error(error: Exception) -> bytes:
    return ReplyKind.ERROR.value + json.dumps([type(error).__name__, str(error)]).encode()


def decode_reply(reply: bytes, *, bytes_only: bool) -> tuple[ReplyKind, object]:
    """Return the kind and value of `reply`. With `bytes_only`, reject a pickled payload."""
    try:
        kind, payload = ReplyKind(reply[:1]), reply[1:]
        if kind is ReplyKind.ERROR:
            type_name, message = json.loads(payload)
            return kind, _ERROR_TYPES.get(type_name, RuntimeError)(str(message))
    except (ValueError, TypeError, RecursionError) as error:
        raise SubprocessLostError("the subprocess sent a malformed reply") from error
    if kind is ReplyKind.BYTES:
        return kind, payload
    if bytes_only:
        raise SubprocessLostError("the subprocess sent a pickle where bytes were expected")
    return kind, pickle.loads(payload)


@contextmanager
def open_socket_address(path: Path) -> Iterator[str]:
    """Yield a short alias of `path`, since a Unix socket address is limited to 107 bytes."""
    directory_fd = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{directory_fd}/{path.name}"
    finally:
        os.close(directory_fd)
