"""A pool of chunk-encoding subprocesses, which isolate decoder crashes and hangs."""

import os
import threading

from analysis.core.errors import MediaError
from analysis.playback.plan import Excerpt
from mediaindex.core.text import to_printable
from mediaindex.playback.protocol import TIMEOUT_S, PlaybackSource, PoolBusyError, UnplayableError
from mediaindex.subprocesses.rpc_client import RpcClient
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError, SubprocessTimeoutError

POOL_SIZE = min(max(2, (os.cpu_count() or 1) // 2), 6)
# Each waiting request occupies a web thread, so limit them to leave threads for pages.
MAX_WAITING = 4


class _ChunkClient(RpcClient):
    def __init__(self) -> None:
        super().__init__("mediaindex.playback", bytes_only=True)
        self.source: PlaybackSource | None = None
        self.next_frame = 0
        self.spawn()

    def encode_excerpt(self, source: PlaybackSource, excerpt: Excerpt, is_small: bool) -> bytes:
        self.source, self.next_frame = source, excerpt.ranges[-1].stop
        self.send("encode_excerpt", source, excerpt, is_small)
        try:
            return self.receive(timeout_s=TIMEOUT_S)
        except MediaError as error:
            raise UnplayableError(to_printable(error)) from error
        except SubprocessTimeoutError as error:
            raise UnplayableError(f"reading it took more than {TIMEOUT_S} s") from error
        except SubprocessLostError as error:
            self.close()
            raise UnplayableError("the decoder crashed on this part of it") from error


_admitted = threading.Semaphore(POOL_SIZE + MAX_WAITING)
_running = threading.Semaphore(POOL_SIZE)
_lock = threading.Lock()
_idle: list[_ChunkClient] = []


def encode_excerpt(source: PlaybackSource, excerpt: Excerpt, is_small: bool) -> bytes:
    if not _admitted.acquire(blocking=False):
        raise PoolBusyError
    try:
        with _running:
            process = _acquire_process(source, excerpt.ranges[0].start)
            try:
                return process.encode_excerpt(source, excerpt, is_small)
            finally:
                with _lock:
                    _idle.append(process)
    finally:
        _admitted.release()


def _acquire_process(source: PlaybackSource, first_frame: int) -> _ChunkClient:
    """Return the idle process positioned at `first_frame`, or else the least recently used."""
    with _lock:
        _idle[:] = [process for process in _idle if process.is_running]
        if not _idle:
            return _ChunkClient()
        process = next(
            (each for each in _idle if (each.source, each.next_frame) == (source, first_frame)),
            _idle[0],
        )
        _idle.remove(process)
        return process
