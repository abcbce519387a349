"""Incremental extraction of each system's handcrafted features during decoding."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from analysis.core.media import MediaInfo
from analysis.core.series import EMPTY_SERIES, Series
from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.windows import AudioWindow
from analysis.features.handcrafted import ARF, AUDIO_SVM, AUDIO_SVM_V1, HandcraftedFeatures, audio
from analysis.features.handcrafted.image import (
    SIZE,
    compute_colour_fractions,
    compute_gradient_histogram,
)

_LUMA = np.array((0.299, 0.587, 0.114), np.float32)


class HandcraftedExtractor(ABC):
    """Splits incoming audio windows into overlapping frames, and computes a row per frame."""

    needs_video: ClassVar[bool] = False
    frame_samples: ClassVar[int]
    hop_samples: ClassVar[int]

    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self._tail, self._next_sample = np.empty(0, np.float32), -1
        self._audio_batches: list[Series] = []

    def add(self, decoded: ScaledFrame | AudioWindow) -> None:
        if isinstance(decoded, AudioWindow):
            self._add_window(*decoded)

    def _add_window(self, start: int, window: np.ndarray) -> None:
        # Prepend the previous batch's last frame, which spectral flux needs.
        tail = (
            self._tail if start == self._next_sample else np.zeros(self.frame_samples, np.float32)
        )
        samples = np.concatenate([tail, window])
        self._tail, self._next_sample = samples[-self.frame_samples :], start + len(window)
        frames = sliding_window_view(samples.astype(np.float64), self.frame_samples)[
            :: self.hop_samples
        ]
        centres = start + self.hop_samples * np.arange(1, len(frames)) - self.frame_samples / 2
        self._audio_batches.append(
            Series(centres / SAMPLE_RATE, self._describe(frames).astype(np.float32))
        )

    @abstractmethod
    def finish(self) -> HandcraftedFeatures: ...

    @abstractmethod
    def _describe(self, frames: np.ndarray) -> np.ndarray:
        """Return a feature row for every frame but the first."""

    def _concatenate_audio(self) -> Series:
        return (
            Series(*map(np.concatenate, zip(*self._audio_batches, strict=True)))
            if self._audio_batches
            else EMPTY_SERIES
        )


class ArfExtractor(HandcraftedExtractor):
    """93 video features and 98 audio features, at 25 Hz."""

    needs_video = True
    frame_samples = hop_samples = SAMPLE_RATE // 25
    _ACTIVITY_LEVELS = 4
    _ACTIVITY_S = 2.0
    _VARIANCE_FRAMES = 13

    def __init__(self, info: MediaInfo) -> None:
        super().__init__(info)
        self._scaler = VideoReformatter()
        self._video_rows: dict[int, np.ndarray] = {}
        self._activity_times_s: list[float] = []
        self._last_luma: np.ndarray | None = None

    def add(self, decoded: ScaledFrame | AudioWindow) -> None:
        super().add(decoded)
        if isinstance(decoded, ScaledFrame):
            self._add_frame(decoded)

    def _add_frame(self, scaled: ScaledFrame) -> None:
        if (frame_index := int(scaled.time_s * 25 + 1e-3)) in self._video_rows:
            return
        turns = self._info.quarter_turns
        size = SIZE[::-1] if turns % 2 else SIZE
        frame = self._scaler.reformat(
            scaled.small, *size, "rgb24", interpolation=Interpolation.AREA, threads=1
        )
        rgb = np.rot90(frame.to_ndarray(), turns)
        values = (compute_gradient_histogram(rgb @ _LUMA), compute_colour_fractions(rgb))
        self._video_rows[frame_index] = np.concatenate(values, dtype=np.float16)

        # The paper's oversensitive cut detector, which fast motion also triggers.
        luma = scaled.signature[0].astype(np.int16)
        if (
            self._last_luma is not None
            and np.abs(luma - self._last_luma).mean() > self._ACTIVITY_LEVELS
        ):
            self._activity_times_s.append((frame_index + 0.5) / 25)
        self._last_luma = luma

    def finish(self) -> HandcraftedFeatures:
        return HandcraftedFeatures(
            ARF,
            self._build_video_series() if self._video_rows else EMPTY_SERIES,
            self._append_variances(),
        )

    def _build_video_series(self) -> Series:
        times_s = (np.array(list(self._video_rows)) + 0.5) / 25
        radius_s = self._ACTIVITY_S / 2
        first, last = np.searchsorted(
            self._activity_times_s, (times_s - radius_s, times_s + radius_s)
        )
        rows = np.column_stack(
            [np.stack(list(self._video_rows.values())), (last - first).astype("f2")]
        )
        return Series(times_s, rows)

    def _describe(self, frames: np.ndarray) -> np.ndarray:
        windowed = audio.apply_window(frames)
        spectra, taps = audio.compute_magnitudes(windowed), audio.compute_lpc(windowed[1:], 16)
        return np.column_stack(
            [
                taps,
                audio.compute_line_spectral_pairs(taps),
                audio.compute_mfcc(spectra[1:], 12),
                audio.compute_zero_crossing_rate(frames[1:]),
                audio.compute_centroid(spectra[1:]),
                audio.compute_normalised_flux(spectra),
                audio.compute_roll_off(spectra[1:]),
                np.log1p(audio.compute_kurtosis(spectra[1:])),
            ]
        )

    def _append_variances(self) -> Series:
        times_s, values = self._concatenate_audio()
        if not len(times_s):
            return EMPTY_SERIES
        mean, square = (
            uniform_filter1d(powers, self._VARIANCE_FRAMES, axis=0)
            for powers in (values, values**2)
        )
        return Series(times_s, np.hstack([values, (square - mean**2).clip(0, 6e4)], dtype="f2"))


class AudioSvmExtractor(HandcraftedExtractor):
    """The per-frame values of `audio_svm.COLUMNS`, from which segment statistics are computed."""

    frame_samples, hop_samples = SAMPLE_RATE * 2 // 5, SAMPLE_RATE // 5
    _ENTROPY_PARTS = 20
    _compute_flux = staticmethod(audio.compute_energy_flux)

    def finish(self) -> HandcraftedFeatures:
        return HandcraftedFeatures(
            AUDIO_SVM, EMPTY_SERIES, self._concatenate_audio()
        )  # float32: the flux overflows float16

    def _describe(self, frames: np.ndarray) -> np.ndarray:
        windowed = audio.apply_window(frames)
        spectra = audio.compute_magnitudes(windowed)
        # The middle halves of the frames cover every sample exactly once.
        amplitudes = np.abs(frames[1:, self.hop_samples // 2 : -self.hop_samples // 2])
        return np.column_stack(
            [
                audio.compute_energy_entropy(windowed[1:], self._ENTROPY_PARTS),
                amplitudes.max(axis=1),
                amplitudes.mean(axis=1),
                np.square(windowed[1:]).sum(axis=1),
                audio.compute_zero_crossing_rate(frames[1:]),
                self._compute_flux(spectra),
                audio.compute_roll_off(spectra[1:]),
            ]
        )


class AudioSvmV1Extractor(AudioSvmExtractor):
    _compute_flux = staticmethod(audio.compute_normalised_flux)

    def finish(self) -> HandcraftedFeatures:
        times_s, values = self._concatenate_audio()
        return HandcraftedFeatures(
            AUDIO_SVM_V1, EMPTY_SERIES, Series(times_s, values.astype(np.float16))
        )


HANDCRAFTED_EXTRACTORS: dict[str, type[HandcraftedExtractor]] = {
    ARF: ArfExtractor,
    AUDIO_SVM: AudioSvmExtractor,
    AUDIO_SVM_V1: AudioSvmV1Extractor,
}
