"""The serving side of subprocess RPC."""

import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection

from mediaindex.subprocesses.rpc_protocol import encode_error, encode_progress, encode_result


class RpcServer:
    """Dispatch requests to the methods of a subclass, whose module runs `serve()` as `__main__`."""

    def __init__(self, parent: Connection) -> None:
        self._parent = parent

    @classmethod
    def serve(cls) -> None:
        """Handle the requests of the parent `RpcClient`, one at a time, until it disconnects."""
        threading.Thread(target=_wait_for_parent_exit, daemon=True).start()
        server = cls(Connection(int(sys.argv[1])))
        try:
            while True:
                server.handle_request(server._parent)
        except EOFError, ConnectionError:
            os._exit(0)

    def handle_request(self, connection: Connection) -> None:
        method, args = connection.recv()
        try:
            reply = encode_result(getattr(self, method)(*args))
        except Exception as error:  # noqa: BLE001 - one failed request must not stop the server
            if not (translated := self.translate_error(error)):
                traceback.print_exc()
            reply = encode_error(translated or self.wrap_unexpected_error(error))
        connection.send_bytes(reply)

    def report_progress(self, progress: object) -> None:
        """Send `progress` to the parent, which also resets its timeout."""
        self._parent.send_bytes(encode_progress(progress))

    def translate_error(self, error: Exception) -> Exception | None:
        """Return the exception for the client to raise, or None if `error` is unexpected."""
        return None

    def wrap_unexpected_error(self, error: Exception) -> Exception:
        return RuntimeError(repr(error))


def _wait_for_parent_exit() -> None:
    """Exit at EOF on stdin, even during a request. The parent never writes to it."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
