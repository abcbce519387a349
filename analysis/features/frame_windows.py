"""Buffering of each sampled frame with its neighbours, the input of the action encoder."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from analysis.core.media import MediaInfo
from analysis.decoding.frames import ScaledFrame, to_upright_image
from analysis.encoders.base import CLIP_FRAME_COUNT
from analysis.features.sampler import FrameSampler, SampledFrame
from analysis.shots import Transition

_CLIP_DURATION_S = 1.4


@dataclass(frozen=True)
class FrameWindow:
    _sample: SampledFrame
    _clip_frames: list[ScaledFrame]
    _info: MediaInfo

    @property
    def start_s(self) -> float:
        """The time of the clip's first frame."""
        return self._clip_frames[0].time_s

    @property
    def time_s(self) -> float:
        return self._sample.frame.time_s

    @property
    def is_optional(self) -> bool:
        return self._sample.is_optional

    @property
    def is_periodic(self) -> bool:
        return self._sample.is_periodic

    @cached_property
    def image(self) -> Image.Image:
        return to_upright_image(self._sample.frame.small, self._info)

    def render_clip(self) -> list[Image.Image]:
        """Return `CLIP_FRAME_COUNT` evenly spaced frames of the same shot, converted on demand."""
        return [to_upright_image(frame.small, self._info) for frame in self._clip_frames]


class MeasuredWindow(NamedTuple):
    window: FrameWindow
    motion_level: float


type WindowGroup = list[MeasuredWindow]
"""A required frame's window, followed by those of the optional frames after it."""
type EmbeddedWindows = list[tuple[MeasuredWindow, np.ndarray]]
"""The windows that were encoded, in time order, with their embeddings."""


class FrameWindowBuffer:
    """Delays each sampled frame until the frames of its clip have been decoded."""

    def __init__(self, sampler: FrameSampler, info: MediaInfo) -> None:
        self._sampler, self._info = sampler, info
        self._recent: deque[ScaledFrame] = deque()
        self._sampled: deque[SampledFrame] = deque()

    def add(self, frame: ScaledFrame, transition: Transition | None) -> Iterator[FrameWindow]:
        if transition:
            yield from self.flush()
        recent, sampled, now_s = self._recent, self._sampled, frame.time_s
        recent.append(frame)
        sampled.extend(self._sampler.add(frame, transition))
        while sampled and now_s >= self._get_end_s(sampled[0]):
            yield self._build_window(sampled.popleft())
        while len(recent) > 1 and recent[1].time_s <= now_s - _CLIP_DURATION_S:
            recent.popleft()

    def flush(self) -> Iterator[FrameWindow]:
        self._sampled.extend(self._sampler.flush())
        while self._sampled:
            yield self._build_window(self._sampled.popleft())
        self._recent.clear()

    def _get_end_s(self, sample: SampledFrame) -> float:
        return max(
            sample.frame.time_s + _CLIP_DURATION_S / 2, self._recent[0].time_s + _CLIP_DURATION_S
        )

    def _build_window(self, sample: SampledFrame) -> FrameWindow:
        times_s = np.array([each.time_s for each in self._recent])
        end_s = min(self._get_end_s(sample), times_s[-1])
        target_s = np.linspace(max(end_s - _CLIP_DURATION_S, times_s[0]), end_s, CLIP_FRAME_COUNT)
        around = [self._recent[index] for index in np.abs(times_s - target_s[:, None]).argmin(1)]
        return FrameWindow(sample, around, self._info)
