"""Batched inference that runs concurrently with decoding, with a bounded backlog."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

_BACKLOG = 64
_NICENESS = 6


def _init_inference_thread() -> None:
    torch.set_num_threads(1)
    # Give the decoder priority. Otherwise inference drains the queue and then leaves a core idle.
    os.nice(_NICENESS)


class InferencePool(ThreadPoolExecutor):
    """Threads that each encode a whole batch on one core.

    With intra-op parallelism, every layer would wait for the core that the decoder is using.
    """

    def __init__(self, count: int, batch_size: int) -> None:
        super().__init__(count, "encoder", initializer=_init_inference_thread)
        self.thread_count, self.batch_size = count, batch_size


class BatchQueue[Item, Output]:
    """Group items into batches, and pass each batch's output to `consume` in submission order."""

    def __init__(
        self,
        encode: Callable[[Sequence[Item]], Output],
        consume: Callable[[Output], None],
        pool: InferencePool,
    ) -> None:
        self._encode, self._consume, self._pool = encode, consume, pool
        self._pending: list[Item] = []
        self._running: deque[Future[Output]] = deque()

    def add(self, item: Item) -> None:
        pool = self._pool
        self._pending.append(item)
        if len(self._pending) == pool.batch_size:
            self._submit(batch_count=1)
        while len(self._running) > max(_BACKLOG // pool.batch_size, 4 * pool.thread_count):
            self._consume(self._running.popleft().result())

    def flush(self) -> None:
        """Submit the pending items, split so that a short clip still uses every thread."""
        if self._pending:
            self._submit(batch_count=min(len(self._pending), self._pool.thread_count))

    def finish(self, on_batch: Callable[[], None]) -> None:
        self.flush()
        while self._running:
            self._consume(self._running.popleft().result())
            on_batch()

    def _submit(self, batch_count: int) -> None:
        for indices in np.array_split(range(len(self._pending)), batch_count):
            batch = [self._pending[index] for index in indices]
            self._running.append(self._pool.submit(self._encode, batch))
        self._pending.clear()


class RowBuffer:
    """Append rows to one buffer, since thousands of small arrays would fragment the heap."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._template = np.empty((0, 0), np.float16)

    def add(self, rows: np.ndarray) -> None:
        self._buffer += rows.tobytes()
        self._template = rows

    def to_array(self) -> np.ndarray:
        if not self._buffer:
            return self._template
        return np.frombuffer(self._buffer, self._template.dtype).reshape(
            -1, *self._template.shape[1:]
        )
