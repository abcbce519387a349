"""The text encoder subprocess, which serves every process of its home on a Unix socket."""

import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import Pretrained
from analysis.encoders.text import TextEncoder
from mediaindex.core import config
from mediaindex.core.errors import SetupError
from mediaindex.core.text import to_printable
from mediaindex.subprocesses.rpc_protocol import open_socket_address
from mediaindex.subprocesses.rpc_server import RpcServer

REQUEST_TIMEOUT_S = 5


class TextServer(RpcServer):
    def load(self, encoder: Pretrained, socket_path: Path) -> bytes:
        """Load `encoder`, then accept one request per connection at `socket_path`."""
        torch.set_num_threads(1)  # more threads only contend with indexing
        self._encoder = TextEncoder(encoder, config.get_encoders_dir(), use_int8=True)
        socket_path.unlink(missing_ok=True)
        with open_socket_address(socket_path) as address:
            listener = socket.create_server(address, family=socket.AF_UNIX)
        threading.Thread(target=self._accept_connections, args=[listener], daemon=True).start()
        return b""

    def embed_text(self, text: str) -> bytes:
        return self._encoder([text])[0].tobytes()

    def translate_error(self, error: Exception) -> Exception | None:
        return SetupError(to_printable(error)) if isinstance(error, WeightsError) else None

    def _accept_connections(self, listener: socket.socket) -> None:
        with listener:
            while True:
                connection = Connection(listener.accept()[0].detach())
                with suppress(EOFError, OSError), connection:
                    if connection.poll(REQUEST_TIMEOUT_S):
                        self.handle_request(connection)


if __name__ == "__main__":
    TextServer.serve()
