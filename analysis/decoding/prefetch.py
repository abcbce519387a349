"""Prefetching of an iterator on a background thread."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

_CHUNK_SIZE, _PREFETCHED_CHUNKS = 16, 12


def prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Yield `items`, which a background thread produces a bounded number in advance."""
    thread = ThreadPoolExecutor(1, "decoder")
    try:
        chunks = deque(
            thread.submit(list, islice(items, _CHUNK_SIZE)) for _ in range(_PREFETCHED_CHUNKS)
        )
        while chunk := chunks.popleft().result():
            chunks.append(thread.submit(list, islice(items, _CHUNK_SIZE)))
            yield from chunk
    finally:
        thread.shutdown(cancel_futures=True)
