"""Tone mapping of PQ and HLG images to SDR.

FFmpeg's scaler can do this too, but takes seconds to initialise for each movie.
"""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc
from PIL import Image, ImageFilter

_WHITE_NITS = 203
_KNEE = 0.7
_TABLE_SIZE = 49
_BT2020_LUMA = np.array((0.2627, 0.6780, 0.0593))
_BT2020_TO_BT709 = np.array(
    ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))
)


def is_hdr(transfer: int) -> bool:
    """Return whether `transfer`, a frame's `color_trc`, is PQ or HLG."""
    return transfer in _EOTFS


def convert_to_sdr(image: Image.Image, transfer: int) -> Image.Image:
    """Return `image`, tone-mapped if `transfer` is PQ or HLG."""
    return image.filter(_build_lookup_table(transfer)) if is_hdr(transfer) else image


def _decode_pq(signal: np.ndarray) -> np.ndarray:
    root = signal ** (32 / 2523)
    ratio = (root - 107 / 128).clip(min=0) / (2413 / 128 - 2392 / 128 * root)
    return 10_000 * ratio ** (8192 / 1305)


def _decode_hlg(signal: np.ndarray) -> np.ndarray:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, upper)
    return 1000 * scene * (scene @ _BT2020_LUMA)[..., None] ** 0.2


_EOTFS = {int(ColorTrc.SMPTE2084): _decode_pq, int(ColorTrc.ARIB_STD_B67): _decode_hlg}


@cache
def _build_lookup_table(transfer: int) -> ImageFilter.Color3DLUT:
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, _TABLE_SIZE)] * 3, indexing="ij")
    nits = _EOTFS[transfer](np.stack((red, green, blue), axis=-1))
    light = (nits @ _BT2020_TO_BT709.T / _WHITE_NITS).clip(min=0)
    # Compress the highlights above the knee, preserving their hue.
    peak = light.max(axis=-1, keepdims=True).clip(min=_KNEE)
    rolled = 1 - (1 - _KNEE) ** 2 / (peak - 2 * _KNEE + 1)
    return ImageFilter.Color3DLUT(_TABLE_SIZE, (light * rolled / peak) ** (1 / 2.4))
