"""Skipping of frames in low-motion spans. Frames next to a possible cut are never skipped."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from analysis.decoding.differences import measure_step
from analysis.decoding.frames import ScaledFrame

STRIDE_S = 0.11
"""The maximum interval between loaded frames, rounded up to a whole frame."""
# Moderate motion is skipped too, while it stays close to its previous magnitude.
_MAX_SKIPPED_STEP, _MAX_STEP_GROWTH = 2.0, 1.3

type FrameLoader = Callable[[], ScaledFrame | None]
"""Decodes and scales one frame. Returns None if the frame is damaged."""


def get_stride(rate: Fraction) -> int:
    return math.ceil(STRIDE_S * rate)


class FrameSkipper:
    def __init__(self, rate: Fraction | None) -> None:
        """If `rate` is None, no frame is skipped."""
        self._stride = get_stride(rate) if rate else 1
        self._pending: list[FrameLoader] = []
        self._last: ScaledFrame | None = None
        self._step_limit = 1.0

    def add(self, load_frame: FrameLoader) -> Iterator[ScaledFrame]:
        self._pending.append(load_frame)
        if not self._last or len(self._pending) == self._stride:
            yield from self.flush()

    def flush(self) -> Iterator[ScaledFrame]:
        if not self._pending:
            return
        between, before, self._last = self._pending[:-1], self._last, self._pending[-1]()
        self._pending = []
        if between and before and self._last and self._is_low_motion(before, self._last):
            yield self._last._replace(skipped_count=len(between))
        else:
            yield from filter(None, [*(load_frame() for load_frame in between), self._last])

    def _is_low_motion(self, a: ScaledFrame, b: ScaledFrame) -> bool:
        step, limit = measure_step(a.signature, b.signature), self._step_limit
        self._step_limit = (
            max(1, min(_MAX_STEP_GROWTH * step, _MAX_SKIPPED_STEP))
            if step < _MAX_SKIPPED_STEP
            else 1
        )
        return step < limit and 0 < b.time_s - a.time_s < 2 * STRIDE_S


def interpolate_signatures(frames: list[ScaledFrame]) -> tuple[np.ndarray, np.ndarray]:
    """Return the signatures with skipped frames interpolated, and the indices of `frames`."""
    known = np.stack([frame.signature for frame in frames])
    indices = np.cumsum([0, *(frame.skipped_count + 1 for frame in frames[1:])])
    signatures = np.empty((indices[-1] + 1, *known.shape[1:]), np.uint8)
    signatures[indices] = known
    strides = np.diff(indices)
    for stride in set(strides.tolist()) - {1}:
        before = np.flatnonzero(strides == stride)
        a, b = known[before].astype(np.uint16), known[before + 1].astype(np.uint16)
        for skipped in range(1, stride):
            blends = a * (stride - skipped) + b * skipped + stride // 2
            signatures[indices[before] + skipped] = blends // stride
    return signatures, indices
