"""The audio stage of extraction: windows in; an embedding and a loudness per cell out."""

from collections.abc import Callable, Sequence

import numpy as np

from analysis.core.series import Series
from analysis.core.tracks import RATE_HZ, get_cell_centres_s
from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.windows import AudioWindow
from analysis.encoders.batches import BatchQueue, InferencePool, RowBuffer

CELL_SAMPLES = SAMPLE_RATE // RATE_HZ
SILENCE_DB = -100.0


class AudioPass:
    """Regroups cells into windows of the encoder's length, aligned to the start of the movie."""

    def __init__(
        self,
        encode: Callable[[Sequence[np.ndarray]], np.ndarray],
        window_cells: int,
        pool: InferencePool,
    ) -> None:
        self._window_cells, self._vectors = window_cells, RowBuffer()
        self._batches = BatchQueue(encode, self._vectors.add, pool)
        self._samples: np.ndarray | None = None
        self._cells: list[int] = []
        self._loudness_db: list[float] = []

    def add(self, window: AudioWindow) -> None:
        size = self._window_cells
        for cell, samples in enumerate(
            window.samples.reshape(-1, CELL_SAMPLES), window.start // CELL_SAMPLES
        ):
            if self._samples is None or cell // size != self._cells[-1] // size:
                self._submit()
                self._samples = np.zeros((size, CELL_SAMPLES), np.float32)
            self._samples[cell % size] = samples
            self._cells.append(cell)
            power = np.square(samples).mean() + 10 ** (SILENCE_DB / 10)
            self._loudness_db.append(10 * np.log10(power))

    def flush(self) -> None:
        self._submit()
        self._batches.flush()

    def finish(self, on_batch: Callable[[], None]) -> tuple[Series, Series]:
        """Return the embedding and the loudness of every cell in a window that had audio."""
        self.flush()
        self._batches.finish(on_batch)
        cells, size = np.array(self._cells, int), self._window_cells
        times_s = get_cell_centres_s(cells.max(initial=0) + 1)[cells]
        rows = np.unique(cells // size, return_inverse=True)[1] * size + cells % size
        return (
            Series(times_s, self._vectors.to_array()[rows]),
            Series(times_s, np.array(self._loudness_db, np.float16)),
        )

    def _submit(self) -> None:
        if self._samples is not None:
            self._batches.add(self._samples.ravel())
        self._samples = None
