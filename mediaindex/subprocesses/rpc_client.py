"""The calling side of subprocess RPC."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from mediaindex.core import config
from mediaindex.subprocesses.rpc_protocol import (
    ReplyKind,
    SubprocessLostError,
    SubprocessTimeoutError,
    decode_reply,
)

POLL_INTERVAL_S = 0.2


class RpcConnection:
    """Calls to an `RpcServer`, one at a time. With `bytes_only`, no reply is unpickled."""

    def __init__(self, connection: Connection | None, *, bytes_only: bool = False) -> None:
        self._connection = connection
        self._bytes_only = bytes_only

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def send(self, method: str, *args: object) -> None:
        assert self._connection
        with suppress(ConnectionError):  # `receive` detects the disconnect and reports it
            self._connection.send((method, args))

    def receive(
        self, report_progress: Callable[[Any], None] = lambda _: None, *, timeout_s: float
    ) -> Any:
        """Return the result of the last request, or raise the server's exception.

        `report_progress` is called several times a second with the latest progress or None, and
        may raise to cancel. Raise `SubprocessTimeoutError` after `timeout_s` without a reply.
        """
        replied_at = time.monotonic()
        try:
            while True:
                kind, value = self._poll_reply()
                if kind is ReplyKind.PROGRESS:
                    replied_at = time.monotonic()
                elif kind:
                    break
                elif time.monotonic() - replied_at > timeout_s:
                    raise SubprocessTimeoutError(
                        f"the analysis made no progress for {timeout_s:g} s"
                    )
                report_progress(value)
        except BaseException:
            self.close()  # otherwise the next call would receive this call's reply
            raise
        if kind is ReplyKind.ERROR:
            raise value
        return value

    def _poll_reply(self) -> tuple[ReplyKind | None, Any]:
        assert self._connection
        try:
            if not self._connection.poll(POLL_INTERVAL_S):
                return None, None
            reply = self._connection.recv_bytes()
        except EOFError, OSError:
            raise SubprocessLostError(self._describe_disconnect()) from None
        return decode_reply(reply, bytes_only=self._bytes_only)

    def _describe_disconnect(self) -> str:
        return "the subprocess closed the connection"


class RpcClient(RpcConnection):
    """A connection that owns its server: the subprocess `python -m module`. `close` kills it."""

    def __init__(self, module: str, *, bytes_only: bool = False) -> None:
        super().__init__(None, bytes_only=bytes_only)
        self._module = module
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    def spawn(self) -> None:
        """Start a new subprocess, killing the previous one."""
        self.close()
        self._connection, server_end = Pipe()
        with server_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module, str(server_end.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[server_end.fileno()],
                stdin=subprocess.PIPE,  # the server exits when this closes
                stdout=2,  # decoders print, and stdout is reserved for JSON
                start_new_session=True,  # SIGINT must not look like a crash
            )

    def kill(self) -> None:
        """Unlike `close`, this is safe while another thread is in `receive`, which sees a crash."""
        if process := self._process:
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # a read from a dead share is uninterruptible
                process.wait(timeout=5)

    def close(self) -> None:
        super().close()
        self.kill()
        if process := self._process:
            self._process = None
            assert process.stdin
            process.stdin.close()

    def call(self, report_progress: Callable[[Any], None], method: str, *args: object) -> Any:
        """Call `method` with the hang timeout, spawning the subprocess if there is none."""
        if not self._process:
            self.spawn()
        self.send(method, *args)
        return self.receive(report_progress, timeout_s=config.get_hang_timeout_s())

    def _describe_disconnect(self) -> str:
        assert self._process
        status = self._process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the analysis crashed ({cause})"
