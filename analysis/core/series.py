"""Time series."""

from typing import NamedTuple, Self

import numpy as np

from analysis.core.archive import Arrays


class Series(NamedTuple):
    """Rows of values, each centred on a time."""

    times_s: np.ndarray
    values: np.ndarray

    def get_range(self, start_s: float, end_s: float) -> np.ndarray:
        first, last = np.searchsorted(self.times_s, (start_s, end_s))
        return self.values[first:last]

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}.times_s": self.times_s, f"{name}.values": self.values}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> Self:
        return cls(arrays[f"{name}.times_s"], arrays[f"{name}.values"])


EMPTY_SERIES = Series(np.empty(0), np.empty((0, 0), np.float16))
