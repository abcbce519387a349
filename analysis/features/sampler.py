"""Selection of the frames to embed. Embedding is the most expensive step of extraction."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from analysis.core.feature_settings import FeatureSettings
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.novelty import NoveltyDetector, has_changed
from analysis.shots import Transition

# Frames next to a shot boundary are often blended or poorly encoded.
_FIRST_SAMPLE_DELAYS_S: dict[Transition, float] = {"start": 0.3, "cut": 0.3, "gradual": 0.5}
# The delay between detecting new content and sampling it, so that it is fully visible.
_NOVELTY_DELAY_S = 0.25


class SampledFrame(NamedTuple):
    frame: ScaledFrame
    is_optional: bool = False
    """An optional frame is encoded only if the previous sample's gate score was high enough."""
    is_periodic: bool = False
    """Whether it is due only because the shot keeps moving."""


class SamplingPolicy:
    """Samples a shot after its first sample, at intervals that depend on novelty and motion."""

    def __init__(self, settings: FeatureSettings, first_frames: list[ScaledFrame]) -> None:
        self._settings, self._novelty, self._novelty_due_s = settings, NoveltyDetector(), math.inf
        self._last_required = self._last_sampled = first_frames[-1]
        for frame in first_frames:
            self._novelty.is_sudden(frame)

    def add(self, frame: ScaledFrame) -> SampledFrame | None:
        settings, last_required = self._settings, self._last_required
        if self._novelty.is_sudden(frame):
            self._novelty_due_s = min(self._novelty_due_s, frame.time_s + _NOVELTY_DELAY_S)
        interval_s = (
            settings.min_gap_s if frame.time_s >= self._novelty_due_s else settings.max_gap_s
        )
        is_due = _get_gap_s(last_required, frame) >= interval_s
        if is_due or _has_moved(last_required, frame, settings.busy_gap_s):
            self._last_required = self._last_sampled = frame
            self._novelty_due_s = math.inf
            return SampledFrame(frame, is_periodic=not is_due)
        if _has_moved(self._last_sampled, frame, settings.min_gap_s):
            self._last_sampled = frame
            return SampledFrame(frame, is_optional=True)
        return None


class FrameSampler:
    """Samples one frame shortly after each shot starts, then delegates to a `SamplingPolicy`."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self._opening: list[ScaledFrame] = []
        self._policy: SamplingPolicy | None = None
        self._first_sample_delay_s = 0.0

    def add(self, frame: ScaledFrame, transition: Transition | None) -> Iterator[SampledFrame]:
        """Call `flush` at the end of each shot."""
        if transition:
            self._policy, self._first_sample_delay_s = None, _FIRST_SAMPLE_DELAYS_S[transition]
        if self._policy:
            yield from filter(None, [self._policy.add(frame)])
            return
        self._opening.append(frame)
        if frame.time_s + frame.duration_s > self._opening[0].time_s + self._first_sample_delay_s:
            self._policy, self._opening = SamplingPolicy(self._settings, self._opening), []
            yield SampledFrame(frame)

    def flush(self) -> Iterator[SampledFrame]:
        """Yield the middle frame of a shot that ended before its first sample was due."""
        if self._opening:
            yield SampledFrame(self._opening[len(self._opening) // 2])
        self._opening.clear()


def _get_gap_s(earlier: ScaledFrame, frame: ScaledFrame) -> float:
    return frame.time_s - earlier.time_s + frame.duration_s / 2


def _has_moved(earlier: ScaledFrame, frame: ScaledFrame, min_gap_s: float) -> bool:
    return _get_gap_s(earlier, frame) >= min_gap_s and has_changed(earlier, frame)
