"""Cropping and resizing of images for the visual encoders."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

_BLACK_LEVEL = 20
# Downscaling blurs a black bar into the image, and a dark edge distorts the embedding.
_BAR_MARGIN_PIXELS = 2
# The crop covers these quantiles of the motion, enlarged by the scale, with a minimum size.
_MOTION_QUANTILES, _CROP_SCALE, _MIN_CROP_FRACTION = (0.1, 0.9), 1.6, 0.45


def resize_images(images: Iterable[Image.Image], size: tuple[int, int]) -> np.ndarray:
    """Crop black bars and resize to `size`, ignoring the aspect ratio as in encoder training."""
    extent = (each.crop(_find_active_area(each)) for each in images)
    return np.stack([np.asarray(each.resize(size, Image.Resampling.BICUBIC)) for each in extent])


def crop_to_motion(frames: Sequence[Image.Image]) -> list[Image.Image]:
    """Crop `frames` to the square with the most motion, which enlarges small subjects."""
    active_area = _find_active_area(frames[len(frames) // 2])
    frames = [frame.crop(active_area) for frame in frames]
    grey = np.array([np.asarray(frame.convert("L")) for frame in frames], np.float32)
    motion = gaussian_filter(np.abs(np.diff(grey, axis=0)).mean(axis=0), 3) ** 2
    motion = (motion - np.median(motion)).clip(min=1e-6)  # subtract grain and camera shake
    cumulative = (motion.sum(axis=axis).cumsum() / motion.sum() for axis in (0, 1))
    quantiles = np.array([np.searchsorted(profile, _MOTION_QUANTILES) for profile in cumulative])
    extent = np.array(frames[0].size)
    side = max(_CROP_SCALE * np.ptp(quantiles, axis=1).max(), _MIN_CROP_FRACTION * extent.min())
    sides = np.minimum(side, extent)
    corner = (quantiles.mean(axis=1) - sides / 2).clip(0, extent - sides)
    return [frame.crop((*corner, *corner + sides)) for frame in frames]


def _find_active_area(image: Image.Image) -> tuple[int, int, int, int]:
    """Return the box inside a letterbox or pillarbox: equal black margins on opposite sides."""
    is_bright = np.asarray(image.convert("L")) > _BLACK_LEVEL
    left, top = (_measure_bar_width(is_bright.mean(axis=axis) > 0.02) for axis in (0, 1))
    return left, top, image.width - left, image.height - top


def _measure_bar_width(is_bright: np.ndarray) -> int:
    width = min(int(is_bright.argmax()), int(is_bright[::-1].argmax()))
    return min(width + _BAR_MARGIN_PIXELS, int(len(is_bright) * 0.35)) if width else 0
