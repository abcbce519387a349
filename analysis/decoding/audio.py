"""Decoded audio as 16 kHz samples."""

from typing import NamedTuple

import av
import numpy as np

from analysis.core.selection import AudioSource

SAMPLE_RATE = 16_000
_SAMPLE_BYTES = 4
_MAX_SAMPLE = 4


class AudioChunk(NamedTuple):
    source: AudioSource
    time_s: float
    samples: np.ndarray
    """(samples, channels)"""


class Resampler:
    """Resamples one stream without mixing its channels. Its rate or layout may change midway."""

    def __init__(self, rate: int = SAMPLE_RATE) -> None:
        self._rate = rate
        self._source: tuple[str, str, int] | None = None

    def __call__(self, frame: av.AudioFrame) -> np.ndarray:
        layout = frame.layout
        source = (frame.format.name, layout.name, frame.sample_rate)
        if source != self._source:
            self._source = source
            self._resampler = av.AudioResampler("flt", layout, self._rate)
        frame.pts = None
        # `to_ndarray` takes longer than the resampling.
        size = layout.nb_channels * _SAMPLE_BYTES
        parts = self._resampler.resample(frame)
        samples = bytearray().join(memoryview(p.planes[0])[: p.samples * size] for p in parts)
        return np.frombuffer(samples, np.float32).reshape(-1, layout.nb_channels)


def get_channel_names(layout: av.AudioLayout) -> list[str | None]:
    """Return each channel's loudspeaker, or None. FFmpeg calls any mono track the centre."""
    names = [channel.name for channel in layout.channels]
    return [None if name == "NONE" or names == ["FC"] else name for name in names]


def sanitize_samples(samples: np.ndarray) -> np.ndarray:
    """Remove NaN and clip: float formats are unbounded, and one NaN would corrupt a window."""
    if np.abs(samples).max(initial=0) <= _MAX_SAMPLE:
        return samples
    return np.nan_to_num(samples).clip(-_MAX_SAMPLE, _MAX_SAMPLE)


def downmix_to_mono(samples: np.ndarray) -> np.ndarray:
    """Return a mono mix, unattenuated by silent channels and with inverted ones flipped."""
    samples = sanitize_samples(samples)
    products = samples.T @ samples
    levels = np.sqrt(products.diagonal())
    loudest = levels.argmax()
    if not levels[loudest]:
        return samples[:, 0]
    signs = np.where(products[loudest] < -0.5 * levels * levels[loudest], -1, 1)
    return np.asarray(samples @ signs * (levels[loudest] / levels.sum()), np.float32)
