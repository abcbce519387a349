"""Resampling of frame and audio values to the cells of the score tracks."""

import numpy as np

from analysis.core.motion_intensity import to_motion_intensity
from analysis.core.series import Series
from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ, count_cells, get_cell_centres_s, get_cell_slice
from analysis.features.record import Features

# The smoothing weight of each adjacent frame in the same shot.
_NEIGHBOUR_WEIGHT = 0.15


def from_frames(features: Features, values: np.ndarray) -> np.ndarray:
    """Assign each cell the values of the nearest embedded frame in its shot."""
    count = count_cells(features.duration_s)
    centres_s, times_s = get_cell_centres_s(count), features.video.times_s
    cells = np.full((count, values.shape[1]), np.nan)
    for shot in features.shots:
        frames = slice(*np.searchsorted(times_s, (shot.start_s, shot.end_s)))
        if frames.start == frames.stop:
            continue
        shot_cells = get_cell_slice(Span(shot.start_s, shot.end_s), count)
        borders_s = (times_s[frames][1:] + times_s[frames][:-1]) / 2
        nearest = _smooth_frames(values[frames])[np.searchsorted(borders_s, centres_s[shot_cells])]
        # Shots shorter than a cell share it, so take the maximum.
        cells[shot_cells] = np.fmax(cells[shot_cells], nearest)
    return _mask_unanalysed(cells, features.video_spans)


def from_cells(features: Features, values: np.ndarray) -> np.ndarray:
    """Map `values`, which have one row per row of `features.audio`, to the cells."""
    count = count_cells(features.duration_s)
    index = (features.audio.times_s * RATE_HZ).astype(int)
    cells = np.full((count, *values.shape[1:]), np.nan)
    cells[index[index < count]] = values[index < count]
    return _mask_unanalysed(cells, features.audio_spans)


RESAMPLERS = {"video": from_frames, "audio": from_cells}


def from_rate(features: Features, values: np.ndarray, rate_hz: int) -> np.ndarray:
    """Max-pool `values`, sampled at `rate_hz`, into the cells."""
    count = count_cells(features.duration_s)
    cells = np.full(count, np.nan)
    index = ((np.arange(len(values)) + 0.5) * RATE_HZ / rate_hz).astype(int)
    np.fmax.at(cells, index.clip(max=count - 1), values)
    return cells


def average_levels(features: Features, levels: Series) -> np.ndarray:
    """Return the mean of the motion `levels` in each cell and its neighbours, NaN if none."""
    count = count_cells(features.duration_s)
    index = (levels.times_s * RATE_HZ).astype(int).clip(max=count - 1)

    def sum_neighbours(values: np.ndarray | None) -> np.ndarray:
        return np.convolve(np.bincount(index, values, count), (0.7, 1, 0.7))[1:-1]

    weights = sum_neighbours(None)
    return np.asarray(sum_neighbours(levels.values.ravel()) / np.where(weights, weights, np.nan))


def compute_motion_intensity(features: Features) -> np.ndarray:
    """Return each cell's motion intensity, or 0 where unknown."""
    return np.nan_to_num(to_motion_intensity(average_levels(features, features.motion)))


def get_loudness_db(features: Features) -> np.ndarray:
    return from_cells(features, features.loudness_db.values).round(1).astype(np.float32)


def _smooth_frames(values: np.ndarray) -> np.ndarray:
    sums, weights = values.copy(), np.ones((len(values), 1))
    for target, neighbour in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        sums[target] += _NEIGHBOUR_WEIGHT * values[neighbour]
        weights[target] += _NEIGHBOUR_WEIGHT
    return sums / weights


def _mask_unanalysed(cells: np.ndarray, analysed: list[Span]) -> np.ndarray:
    keep = np.zeros(len(cells), bool)
    for span in analysed:
        keep[get_cell_slice(span, len(cells))] = True
    cells[~keep] = np.nan
    return cells
