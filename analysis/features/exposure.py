"""Exposure correction, so that a dark transfer is embedded like a normal one."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

_PEAK_PERCENTILE, _TARGET_LEVEL = 99.5, 200


def compute_gain(peak_luma: float, max_gain: float) -> float:
    """Return the gain, from 1 to `max_gain`, that brings `peak_luma` to the target level."""
    return min(max(_TARGET_LEVEL / max(peak_luma, 1), 1), max_gain)


def correct_exposure(frames: Sequence[Image.Image], max_gain: float) -> list[Image.Image]:
    """Return the RGB `frames`, all amplified by the gain of the middle one."""
    if max_gain == 1:
        return list(frames)
    luma = np.asarray(frames[len(frames) // 2].convert("L"))
    gain = compute_gain(float(np.percentile(luma, _PEAK_PERCENTILE)), max_gain)
    table = (np.arange(256) * gain).clip(max=255).round().astype(int).tolist()
    return [frame.point(table * 3) for frame in frames]
