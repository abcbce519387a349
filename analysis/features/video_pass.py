"""The video stage of extraction: frames in; shots, embeddings and a filmstrip out."""

from collections.abc import Callable, Iterable

import numpy as np

from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.series import Series
from analysis.decoding.filmstrip import FilmstripWriter
from analysis.decoding.frames import ScaledFrame
from analysis.encoders.batches import BatchQueue, InferencePool, RowBuffer
from analysis.features.frame_windows import (
    EmbeddedWindows,
    FrameWindow,
    FrameWindowBuffer,
    MeasuredWindow,
    WindowGroup,
)
from analysis.features.gate import Gate, MotionGate
from analysis.features.motion import MotionEstimator
from analysis.features.recipes import RECIPES
from analysis.features.sampler import FrameSampler
from analysis.features.visual_encoder import ClipEmbeddings, VisualEncoder
from analysis.shots import Shot, Transition
from analysis.shots.stream import FrameTransition, ShotDetector


class VideoPass:
    def __init__(
        self,
        info: MediaInfo,
        settings: FeatureSettings,
        encoder: VisualEncoder,
        pool: InferencePool,
        filmstrip: FilmstripWriter | None,
    ) -> None:
        recipe, self._filmstrip = RECIPES[settings.recipe], filmstrip
        self._first_stage = BatchQueue(encoder.encode_frames, self._store_frames, pool)
        self._second_stage = BatchQueue(encoder.encode_clips, self._store_clips, pool)
        self._motion_gate, self._gate = MotionGate(recipe), Gate(recipe)
        self._shot_detector, self._windows = (
            ShotDetector(),
            FrameWindowBuffer(FrameSampler(settings), info),
        )
        self.motion = MotionEstimator(recipe)
        self._starts: list[tuple[float, Transition]] = []
        self._group: WindowGroup = []
        self._times_s: list[float] = []
        self._gated_indices: list[int] = []
        self._images, self._full_size_images, self._actions = RowBuffer(), RowBuffer(), RowBuffer()

    def add(self, frame: ScaledFrame) -> None:
        self._sample(self._shot_detector.add(frame))

    def flush(self) -> None:
        self._sample(self._shot_detector.flush())
        self._group_windows(self._windows.flush())
        self._submit_group()
        self._first_stage.flush()

    def finish(self, on_batch: Callable[[], None]) -> tuple[Series, Series]:
        """Return the image embeddings, and the action embeddings of the second-stage frames."""
        self._first_stage.finish(on_batch)
        self._second_stage.finish(on_batch)
        times_s, images = np.array(self._times_s, np.float64), self._images.to_array()
        if len(full_size_images := self._full_size_images.to_array()):
            images[self._gated_indices] = full_size_images
        actions = Series(times_s[self._gated_indices], self._actions.to_array())
        return Series(times_s, images), actions

    def build_shots(self, duration_s: float) -> list[Shot]:
        """Return shots that cover `duration_s`, even if the audio is longer than the video."""
        edges_s = [0.0, *(time_s for time_s, _ in self._starts[1:]), duration_s]
        return [
            Shot(edges_s[i], edges_s[i + 1], transition)
            for i, (_, transition) in enumerate(self._starts)
        ]

    def _sample(self, frames: Iterable[FrameTransition]) -> None:
        for frame, transition in frames:
            if transition:
                self._starts.append((frame.time_s, transition))
            self.motion.add(frame, begins_shot=bool(transition))
            self._group_windows(self._windows.add(frame, transition))

    def _group_windows(self, windows: Iterable[FrameWindow]) -> None:
        for window in windows:
            measured = MeasuredWindow(window, self.motion.get_level_since(window.start_s))
            if not self._motion_gate.admit_window(measured):
                continue
            if not window.is_optional:
                self._submit_group()
            self._group.append(measured)

    def _submit_group(self) -> None:
        if self._group:
            self._first_stage.add(self._group)
        self._group = []

    def _store_frames(self, embedded: EmbeddedWindows) -> None:
        for (window, motion_level), embedding in embedded:
            if self._gate.admit_frame(embedding, motion_level):
                self._gated_indices.append(len(self._times_s))
                self._second_stage.add(window)
            self._times_s.append(window.time_s)
            self._images.add(embedding[None])
            if self._filmstrip:
                self._filmstrip.add(window.time_s, window.image)

    def _store_clips(self, embedded: ClipEmbeddings) -> None:
        self._actions.add(embedded.actions)
        if embedded.full_size_images is not None:
            self._full_size_images.add(embedded.full_size_images)
