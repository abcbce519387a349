"""Video augmentation: the monochrome, contrast, flicker and grain of a worn print."""

import av
import numpy as np

from analysis.decoding.frames import ScaledFrame

_BLACK_LEVEL, _LUMA_RANGE, _NEUTRAL_CHROMA = 16, 219, 128


class FrameDegrader:
    """Applies one random look to every frame of a movie."""

    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        self._gain = random.uniform(0.15, 0.5) if random.random() < 0.25 else 1
        self._saturation = 0 if self._gain == 1 else self._gain
        self._gamma, self._contrast = random.uniform(0.9, 1.7), random.uniform(1, 1.4)
        self._flicker, self._grain = self._gain * random.uniform(0, (0.06, 0.04))

    def __call__(self, frame: ScaledFrame) -> ScaledFrame:
        offset = self._random.uniform(-self._flicker, self._flicker)
        luma, chroma = np.split(frame.small.to_ndarray(), [frame.small.height])
        grain = self._grain * self._random.standard_normal(luma.shape, np.float32)
        planes = np.vstack([self._map_luma(luma, offset + grain), self._map_chroma(chroma)])
        small = av.VideoFrame.from_ndarray(planes, frame.small.format.name)
        for name in ("colorspace", "color_range", "color_trc"):
            setattr(small, name, getattr(frame.small, name))
        # Downscaling to the signature averages the grain away.
        luma, chroma = np.split(frame.signature, [1])
        signature = np.vstack([self._map_luma(luma, offset), self._map_chroma(chroma)])
        return frame._replace(small=small, signature=signature)

    def _map_luma(self, luma: np.ndarray, offset: float | np.ndarray) -> np.ndarray:
        levels = ((np.arange(256, dtype=np.float32) - _BLACK_LEVEL) / _LUMA_RANGE).clip(0, 1)
        curve = self._gain * (self._contrast * levels**self._gamma).clip(max=1)
        degraded = (curve.astype(np.float32).take(luma) + offset).clip(0, 1)
        return np.asarray(degraded * _LUMA_RANGE + _BLACK_LEVEL + 0.5, np.uint8)

    def _map_chroma(self, chroma: np.ndarray) -> np.ndarray:
        table = (np.arange(256) - _NEUTRAL_CHROMA) * self._saturation + _NEUTRAL_CHROMA
        return table.round().astype(np.uint8).take(chroma)
