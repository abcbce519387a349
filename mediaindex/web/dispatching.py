"""A waitress server with separate thread pools for pages, health probes and exports."""

import re
import resource
import socket
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from mediaindex.web.exporting import MAX_EXPORTS, ExportApplication
from mediaindex.web.middleware import PROBES

PAGE_THREADS = 16  # up to ten may be waiting for playback
PROBE_THREADS = 2
EXPORT_THREADS = MAX_EXPORTS + 2  # the extra threads reject requests over the limit
MAX_CONNECTIONS = 4000  # a browser opens up to six
IDLE_TIMEOUT_S = 120
# Output buffered ahead of a client. Past the second limit, it spills to a temporary file.
MAX_BUFFERED_BYTES, MAX_BUFFERED_MEMORY_BYTES = 1 << 20, 256 << 10
# Beside its socket, a connection may have a temporary file for its request or its response.
FILES_PER_CONNECTION, RESERVED_FILES = 2, 400

EXPORT_PATH = re.compile(r"(/api/search|/api/(movies|subtitles)/\d+|/films/\d+)?/export/[^/]+/")


class PooledWsgiServer(TcpWSGIServer):
    def __init__(
        self, application: WSGIApplication, listener: socket.socket, **options: Any
    ) -> None:
        self._page_application = application
        self._export_application = ExportApplication(application)
        self._probe_pool, self._export_pool = map(_start_pool, (PROBE_THREADS, EXPORT_THREADS))
        self._sockets: dict[int, Any] = {}
        super().__init__(
            self._dispatch_request,
            self._sockets,
            _sock=listener,
            bind_socket=False,
            sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
            threads=PAGE_THREADS,
            connection_limit=_raise_file_limit(),
            channel_timeout=IDLE_TIMEOUT_S,
            outbuf_high_watermark=MAX_BUFFERED_BYTES,
            outbuf_overflow=MAX_BUFFERED_MEMORY_BYTES,
            asyncore_use_poll=True,
            **options,
        )

    def add_task(self, task: HTTPChannel) -> None:
        path = getattr(task.requests[0], "path", "")  # a malformed request has none
        if path in PROBES:
            self._probe_pool.add_task(task)
        elif EXPORT_PATH.fullmatch(_normalise_path(path)):
            self._export_pool.add_task(task)
        else:
            super().add_task(task)

    def maintenance(self, now: float) -> None:
        """Also close stalled downloads, which waitress keeps open while their request runs."""
        super().maintenance(now)
        for channel in list(self.active_channels.values()):
            if channel.total_outbufs_len and channel.last_activity < now - self.adj.channel_timeout:
                channel.handle_close()

    def stop(self) -> None:
        for pool in (self._probe_pool, self._export_pool):
            pool.set_thread_count(0)
        self.task_dispatcher.shutdown(timeout=2)
        # The loop ends when it has no sockets left, and only its own thread may close them.
        self.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._export_application.close()

    def _dispatch_request(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        is_export = EXPORT_PATH.fullmatch(environ["PATH_INFO"])
        application = self._export_application if is_export else self._page_application
        return application(environ, start_response)


def _normalise_path(path: str) -> str:
    """Return `path` as waitress passes it in PATH_INFO."""
    return "/" + path.lstrip("/")


def _start_pool(thread_count: int) -> ThreadedTaskDispatcher:
    pool = ThreadedTaskDispatcher()
    pool.set_thread_count(thread_count)
    return pool


def _raise_file_limit() -> int:
    """Raise the soft limit on open files, often 1,024, and return how many connections fit."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    file_count = MAX_CONNECTIONS * FILES_PER_CONNECTION + RESERVED_FILES
    if hard_limit != resource.RLIM_INFINITY:
        file_count = min(file_count, hard_limit)
    if soft_limit != resource.RLIM_INFINITY and soft_limit < file_count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (file_count, hard_limit))
    return max(PAGE_THREADS, (file_count - RESERVED_FILES) // FILES_PER_CONNECTION)
