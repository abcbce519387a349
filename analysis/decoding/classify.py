"""Classifying a few seconds of one channel as silence, line-up tone, timecode or programme.

Whatever is not clearly one of the first three is programme.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.fft import rfft

from analysis.decoding.audio import SAMPLE_RATE

FRAME_SAMPLES = SAMPLE_RATE // 32
CONTEXT_FRAMES = 8
"""How many frames on each side of the classified samples are needed as context."""

_SILENCE_POWER = 10 ** (-70 / 10)
# A signal that starts or stops is smeared over this many frames, after a lossy codec too.
_EDGE_FRAMES = 4
_MAX_EDGE_POWER_RATIO = 2

_HANN = np.hanning(FRAME_SAMPLES).astype(np.float32)
# Line-up is at -24 dBFS or above. A fainter sinusoid may be the hum of a quiet scene.
_MIN_TONE_POWER = 10 ** (-30 / 10) / 2
_PEAK_RADIUS_BINS = 2
_MIN_PURITY = 1 - 10 ** (-25 / 10)
_MAX_POWER_STEP = 10 ** (0.5 / 10)
# Channel identification steps through a few frequencies; a siren sweeps through many.
_MAX_FREQUENCY_COUNT = 6

# Linear timecode has 80 bits a frame. The tolerance spans 23.976 to 25 and 29.97 to 30.
_BIT_PERIODS = [SAMPLE_RATE / (80 * rate) for rate in (24.5, 30, 49, 60)]
_BIT_TOLERANCE = 0.12
_MIN_FIT_FRACTION, _MIN_BIT_FRACTION = 0.95, 0.05
# The mean magnitude over the RMS is 1 for a square wave, 0.9 for a sine and 0.8 for noise.
_MIN_SQUARENESS = 0.85
_MIN_TIMECODE_FRAMES = 6


class Classification(NamedTuple):
    content: Literal["silence", "tone", "timecode", "programme"]
    timecode_range: slice | None = None
    """The samples that hold timecode, counted from the start of the context."""


def classify_samples(samples: np.ndarray) -> Classification:
    """Classify `samples`, less `CONTEXT_FRAMES` at each end."""
    if not samples.any():
        return Classification("silence")
    frames = samples.reshape(-1, FRAME_SAMPLES)
    frames = frames - frames.mean(axis=1, keepdims=True)
    powers = np.square(frames).mean(axis=1)
    is_audible = powers > _SILENCE_POWER
    inner = slice(CONTEXT_FRAMES, -CONTEXT_FRAMES)
    if not is_audible[inner].any():
        return Classification("silence")

    is_timecode = _detect_timecode(frames, powers)
    is_tone = _detect_tone(frames) & (powers > _MIN_TONE_POWER)
    signal_power = powers[is_timecode | is_tone].max(initial=0)
    # A tone is impure where it starts or stops. Elsewhere, impurity is other audio on top of it.
    is_near_pause = _dilate_frames(powers < signal_power / _MAX_EDGE_POWER_RATIO)
    is_explained = is_tone | (_dilate_frames(is_tone) & is_near_pause) | _dilate_frames(is_timecode)
    is_explained &= powers <= _MAX_EDGE_POWER_RATIO * signal_power
    is_programme = (is_audible & ~is_explained)[inner].any()
    if not is_timecode.any():
        return Classification("programme" if is_programme else "tone")
    first, last = np.flatnonzero(_dilate_frames(is_timecode))[[0, -1]].tolist()
    timecode_range = slice(first * FRAME_SAMPLES, (last + 1) * FRAME_SAMPLES)
    return Classification("programme" if is_programme else "timecode", timecode_range)


def _detect_tone(frames: np.ndarray) -> np.ndarray:
    """Return which frames, with both neighbours, hold one sinusoid at a steady level."""
    spectra = np.square(np.abs(rfft(frames * _HANN)))
    peaks, totals = spectra.argmax(axis=1), spectra.sum(axis=1)
    is_near_peak = np.abs(np.arange(spectra.shape[1]) - peaks[:, None]) <= _PEAK_RADIUS_BINS
    is_pure = (spectra * is_near_peak).sum(axis=1) > _MIN_PURITY * totals
    pairs = np.stack([totals[:-1], totals[1:]])
    is_steady = is_pure[:-1] & is_pure[1:] & (pairs.max(0) < _MAX_POWER_STEP * pairs.min(0))
    is_tone = np.pad(is_steady[:-1] & is_steady[1:], 1)
    return is_tone & (len(np.unique(peaks[is_tone])) <= _MAX_FREQUENCY_COUNT)


def _detect_timecode(frames: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return which frames are biphase-mark code: zero crossings one bit or half a bit apart."""
    is_square = np.abs(frames).mean(axis=1) > _MIN_SQUARENESS * np.sqrt(powers)
    is_square &= powers > _SILENCE_POWER
    if is_square.sum() >= _MIN_TIMECODE_FRAMES:
        samples = frames.ravel()
        before = np.flatnonzero(np.diff(samples > 0))
        crossings = before + samples[before] / (samples[before] - samples[before + 1])
        intervals, frame_indices = np.diff(crossings), before[1:] // FRAME_SAMPLES
        counts = np.bincount(frame_indices, minlength=len(frames))
        for period in _BIT_PERIODS:
            whole, half = (
                np.bincount(
                    frame_indices, np.abs(intervals / period - bits) < _BIT_TOLERANCE, len(frames)
                )
                for bits in (1, 0.5)
            )
            is_timecode = is_square & (whole + half >= _MIN_FIT_FRACTION * counts)
            is_timecode &= np.minimum(whole, half) > _MIN_BIT_FRACTION * counts
            if is_timecode.sum() >= _MIN_TIMECODE_FRAMES:
                return is_timecode
    return np.zeros(len(frames), bool)


def _dilate_frames(mask: np.ndarray) -> np.ndarray:
    return np.convolve(mask, np.ones(2 * _EDGE_FRAMES + 1), "same") > 0
