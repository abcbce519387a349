"""Score tracks: one value per cell of `1 / RATE_HZ` seconds. NaN means not analysed."""

import math
from dataclasses import dataclass

import numpy as np

from analysis.core.spans import Span

RATE_HZ = 2


def count_cells(duration_s: float) -> int:
    """Return the number of cells whose centres lie within `duration_s`, at least 1."""
    return max(1, math.ceil(duration_s * RATE_HZ - 0.5))


def get_cell_centres_s(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / RATE_HZ


def get_cell_slice(span: Span, count: int) -> slice:
    """Return the cells whose centres lie in `span` or, if there are none, the one at its middle."""
    first, last = (math.ceil(edge_s * RATE_HZ - 0.5) for edge_s in span)
    if first >= min(last, count):
        first = min(int((span.start_s + span.end_s) / 2 * RATE_HZ), count - 1)
        last = first + 1
    return slice(first, last)


def get_peak(values: np.ndarray) -> float | None:
    """Return the maximum score, or None if all are NaN."""
    highest = float(np.fmax.reduce(values, initial=np.nan))
    return None if math.isnan(highest) else round(highest, 3)


def find_peak_time_s(values: np.ndarray, span: Span) -> float:
    """Return the time of the maximum score within `span`."""
    cells = get_cell_slice(span, len(values))
    time_s = (cells.start + int(np.nan_to_num(values[cells]).argmax()) + 0.5) / RATE_HZ
    return time_s if span.start_s <= time_s < span.end_s else sum(span) / 2


def find_runs(mask: np.ndarray) -> list[slice]:
    """Return the runs in which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def apply_median_filter(values: np.ndarray, width: int) -> np.ndarray:
    """Return the running median, computed separately for each run without NaN."""
    from scipy import ndimage  # Slow to import, and most commands never smooth.

    smooth = values.copy()
    for run in find_runs(~np.isnan(values)):
        smooth[run] = ndimage.median_filter(values[run], min(width, 2 * len(values[run])))
    return smooth


def apply_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.tanh(log_odds / 2) / 2 + 0.5


def rescale_to_threshold(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Scale the odds of `scores` so that `threshold` becomes 0.5, and round to 3 decimals."""
    above, below = scores * (1 - threshold), (1 - scores) * threshold
    return (above / (above + below)).round(3).astype(np.float32)


@dataclass(frozen=True)
class Tracks:
    values: dict[str, np.ndarray]
    """Violence and each concept, from 0 to 1."""
    video: np.ndarray
    audio: np.ndarray
    """`video` and `audio` are the violence tracks of one modality alone."""
    loudness_db: np.ndarray
    rate_hz: int = RATE_HZ
