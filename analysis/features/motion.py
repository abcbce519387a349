"""Motion magnitude in the most active region of the frame."""

from collections import defaultdict, deque
from statistics import fmean

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from analysis.core.series import Series
from analysis.core.tracks import RATE_HZ
from analysis.decoding.frame_skipping import STRIDE_S
from analysis.decoding.frames import ScaledFrame
from analysis.features.exposure import compute_gain
from analysis.features.recipes import Recipe

# In seconds, so that the frame rate and repeated frames have little effect.
_LAG_S, _INTERVAL_S = STRIDE_S, 0.075
_TOP_PIXEL_COUNT = 46
_NEIGHBOURHOOD_SIZE = 7
_BLACK_LEVEL = 16
# Enough measurements for the longest clip of the action encoder.
_RECENT_COUNT = 32


class MotionEstimator:
    """Measures motion and fast motion in grey levels, amplified by the movie's exposure gain."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._frames: deque[ScaledFrame] = deque()
        self._next_sample_s = 0.0
        self._levels_by_cell: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self._recent_levels: deque[tuple[float, float]] = deque(maxlen=_RECENT_COUNT)
        self._peak_luma = 0

    def add(self, frame: ScaledFrame, begins_shot: bool) -> None:
        frames = self._frames
        if begins_shot:
            frames.clear()
        frames.append(frame)
        while len(frames) > 1 and frames[1].time_s <= frame.time_s - _LAG_S:
            frames.popleft()
        if frame.time_s >= max(self._next_sample_s, frames[0].time_s + _LAG_S):
            self._next_sample_s = frame.time_s + _INTERVAL_S
            self._measure_pair(frames[0], frame)

    def get_level_since(self, start_s: float) -> float:
        """Return the mean motion from `start_s` to the latest frame, or 0 if none was measured."""
        levels = [level for time_s, level in self._recent_levels if time_s >= start_s]
        return fmean(levels or [0]) * self._compute_gain()

    def to_series(self) -> tuple[Series, Series]:
        """Return the motion and the fast motion of each cell that has two frames of one shot."""
        cells = sorted(self._levels_by_cell)
        levels = np.array([np.mean(self._levels_by_cell[cell], axis=0) for cell in cells])
        motion, fast_motion = (levels.reshape(-1, 2) * self._compute_gain()).astype(np.float16).T
        times_s = (np.array(cells) + 0.5) / RATE_HZ
        return Series(times_s, motion), Series(times_s, fast_motion)

    def _measure_pair(self, earlier: ScaledFrame, frame: ScaledFrame) -> None:
        before, after = (each.signature[0].astype(np.float32) for each in (earlier, frame))
        self._peak_luma = max(self._peak_luma, int(after.max()) - _BLACK_LEVEL)
        if self._recipe.removes_flicker:
            after += before.mean() - after.mean()
        # Fast motion is the change that no displacement within the neighbourhood explains.
        lowest, highest = (f(before, _NEIGHBOURHOOD_SIZE) for f in (minimum_filter, maximum_filter))
        level = _average_top_pixels(np.abs(after - before))
        time_s = (frame.time_s + earlier.time_s) / 2
        fast_level = _average_top_pixels(np.abs(after - after.clip(lowest, highest)))
        self._levels_by_cell[int(time_s * RATE_HZ)].append((level, fast_level))
        self._recent_levels.append((time_s, level))

    def _compute_gain(self) -> float:
        return compute_gain(self._peak_luma, self._recipe.max_exposure_gain)


def _average_top_pixels(change: np.ndarray) -> float:
    return float(np.partition(change.ravel(), -_TOP_PIXEL_COUNT)[-_TOP_PIXEL_COUNT:].mean())
