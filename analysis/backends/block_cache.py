"""A process's cache of the blocks of remote files, with read-ahead.

The decoder, the checksum and the subtitle reader each need a whole file. The last two run as
*followers*, which wait for the decoder, so that every block is transferred once.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched

from analysis.backends.base import FileStat

BLOCK_BYTES = 1 << 20
MAX_BLOCK_COUNT = 256
_MAX_READ_AHEAD_BLOCKS, _BLOCKS_PER_REQUEST, _THREAD_COUNT = 32, 8, 6

type FetchBlocks = Callable[[int, int], Iterator[bytes]]
"""Yields the blocks from one byte offset to another."""

_blocks: OrderedDict[tuple[str, str, int], Future[bytes]] = OrderedDict()
_condition = threading.Condition()
_fetchers = ThreadPoolExecutor(_THREAD_COUNT, "fetch")
# By path, the block that the leader read last. It is infinite once the leader has closed the file.
_leader_indices: dict[str, float] | None = None
_thread_state = threading.local()


@contextmanager
def lead_reads() -> Iterator[None]:
    """During the block, a follower waits until another thread has reached what it reads."""
    global _leader_indices  # noqa: PLW0603
    _leader_indices = {}
    try:
        yield
    finally:
        with _condition:
            _leader_indices = None
            _condition.notify_all()


def mark_follower() -> None:
    """Make the current thread a follower."""
    _thread_state.is_follower = True


@contextmanager
def read_without_waiting() -> Iterator[None]:
    """For a follower that holds a lock which the leader may need, or the two would deadlock."""
    _thread_state.may_wait = False
    try:
        yield
    finally:
        _thread_state.may_wait = True


class CachedFile:
    descriptor = None

    def __init__(self, path: str, status: FileStat, fetch_blocks: FetchBlocks) -> None:
        self._path, self._etag, self._fetch_blocks = path, status.etag, fetch_blocks
        self.size_bytes = status.size_bytes
        self._furthest_index, self._read_ahead_count = 0, 0

    def read_at(self, size: int, offset: int) -> bytes:
        if (end := min(offset + size, self.size_bytes)) <= offset:
            return b""
        indices = range(offset // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1)
        return b"".join(
            memoryview(block.result())[max(0, offset - start) : end - start]
            for index, block in zip(indices, self._request_blocks(indices), strict=True)
            for start in [index * BLOCK_BYTES]
        )

    def close(self) -> None:
        with _condition:
            self._record_position(math.inf)

    def _request_blocks(self, indices: range) -> list[Future[bytes]]:
        with _condition:
            if _is_following():
                if getattr(_thread_state, "may_wait", True):
                    _condition.wait_for(lambda: self._is_reached(indices[-1]))
                end = indices.stop
            else:
                self._record_position(indices[-1])
                end = self._plan_read_ahead(indices)
            self._fetch_missing(range(indices.start, end))
            blocks = [_blocks[self._path, self._etag, index] for index in indices]
            while len(_blocks) > MAX_BLOCK_COUNT:
                _blocks.popitem(last=False)
            return blocks

    def _is_reached(self, index: int) -> bool:
        return (
            _leader_indices is None
            or _leader_indices.get(self._path, -1) >= index
            or (self._path, self._etag, index) in _blocks
        )

    def _record_position(self, index: float) -> None:
        if _leader_indices is None or _is_following():
            return
        if _leader_indices.get(self._path) != index:
            _leader_indices[self._path] = index
            _condition.notify_all()

    def _plan_read_ahead(self, indices: range) -> int:
        """Return the index to fetch up to. The distance doubles while reads are sequential."""
        step = indices.start - self._furthest_index
        if not -_MAX_READ_AHEAD_BLOCKS <= step <= max(2, self._read_ahead_count):
            self._furthest_index, self._read_ahead_count = indices[-1], 0
        elif indices[-1] > self._furthest_index:
            self._furthest_index = indices[-1]
            self._read_ahead_count = min(2 * self._read_ahead_count or 1, _MAX_READ_AHEAD_BLOCKS)
            # Refill only when half is used up, so that a request has several blocks.
            if (self._path, self._etag, indices.stop + self._read_ahead_count // 2) not in _blocks:
                block_count = -(-self.size_bytes // BLOCK_BYTES)
                return min(indices.stop + self._read_ahead_count, block_count)
        return indices.stop

    def _fetch_missing(self, indices: range) -> None:
        runs: list[list[tuple[int, Future[bytes]]]] = []
        for index in indices:
            if (key := (self._path, self._etag, index)) in _blocks:
                _blocks.move_to_end(key)
                continue
            if not runs or runs[-1][-1][0] != index - 1:
                runs.append([])
            runs[-1].append((index, _blocks.setdefault(key, Future())))
        for run in runs:
            for request in batched(run, _BLOCKS_PER_REQUEST, strict=False):
                _fetchers.submit(self._fetch_run, dict(request))

    def _fetch_run(self, pending: dict[int, Future[bytes]]) -> None:
        start, end = min(pending) * BLOCK_BYTES, (max(pending) + 1) * BLOCK_BYTES
        try:
            blocks = self._fetch_blocks(start, min(end, self.size_bytes))
            for index, data in zip(list(pending), blocks, strict=True):
                pending.pop(index).set_result(data)
        except Exception as error:  # noqa: BLE001 - raised again in each reader's thread
            with _condition:
                for index, block in pending.items():
                    _blocks.pop((self._path, self._etag, index), None)
                    block.set_exception(error)


def _is_following() -> bool:
    return _leader_indices is not None and getattr(_thread_state, "is_follower", False)
