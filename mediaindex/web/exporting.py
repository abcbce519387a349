"""Run export requests so that a slow client holds no database connection of its own.

An export is generated as its client reads it, from a server-side cursor that belongs to one
connection, and so to one thread. A few producer threads therefore run all the exports, one chunk
at a time, while the request threads only wait for their sockets.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db import Error, connection, connections

MAX_EXPORTS = 100
PRODUCER_THREADS = 3
RETRY_AFTER_S = 30
# PostgreSQL keeps up to this much of each open cursor in memory, and the rest in a temporary file.
CURSOR_MEMORY = "2MB"


class _Producer:
    """One thread, with its database connection. It is a daemon, unlike an executor's."""

    def __init__(self) -> None:
        self.export_count = 0
        self._calls: SimpleQueue[tuple[Callable[[], object], Future] | None] = SimpleQueue()
        threading.Thread(target=self._run_calls, name="export", daemon=True).start()

    def call[T](self, function: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self._calls.put((function, future))
        return future.result()

    def stop(self) -> None:
        self._calls.put(None)

    def _run_calls(self) -> None:
        for function, future in iter(self._calls.get, None):
            try:
                future.set_result(function())
            except Exception as error:  # noqa: BLE001 - raised again in the calling thread
                future.set_exception(error)
        connections.close_all()


class ExportApplication:
    """WSGI middleware that runs `application`, and iterates over its response, on a producer."""

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._producers = [_Producer() for _ in range(PRODUCER_THREADS)]
        self._lock = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        with self._acquire_producer() as producer:
            if producer is None:
                yield _reject_request(start_response)
                return
            response = producer.call(partial(self._start_export, environ, start_response))
            try:
                read_chunk = partial(next, iter(response), None)
                while (chunk := producer.call(read_chunk)) is not None:
                    yield chunk
            finally:
                producer.call(response.close)  # type: ignore[attr-defined]

    def close(self) -> None:
        for producer in self._producers:
            producer.stop()

    @contextmanager
    def _acquire_producer(self) -> Iterator[_Producer | None]:
        """Yield the least loaded producer, or None if `MAX_EXPORTS` are in progress."""
        with self._lock:
            is_full = sum(each.export_count for each in self._producers) >= MAX_EXPORTS
            producer = min(self._producers, key=lambda each: each.export_count)
            producer.export_count += not is_full
        try:
            yield None if is_full else producer
        finally:
            with self._lock:
                producer.export_count -= not is_full

    def _start_export(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT set_config('work_mem', %s, false)", [CURSOR_MEMORY])
        except Error:
            connection.close()  # the view reconnects, or reports the failure
        return self._application(environ, start_response)


def _reject_request(start_response: StartResponse) -> bytes:
    headers = [("Content-Type", "application/json"), ("Retry-After", str(RETRY_AFTER_S))]
    start_response("503 Service Unavailable", headers)
    return b'{"detail": "%d exports are being downloaded. Try again later."}' % MAX_EXPORTS
