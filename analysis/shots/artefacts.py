"""Artefacts that hide a cut or imitate one: flicker, blended fields, grain and underexposure.

Each is estimated from the nearby frames, so clean, well-exposed video is left as it is.
`planes` are downsampled signatures: int16, (frames, 3, height, width).
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import (
    correlate1d,
    gaussian_filter1d,
    maximum_filter1d,
    median_filter,
    percentile_filter,
)

from analysis.decoding.differences import get_exposure

_WINDOW_FRAMES, _SLOW_FRAMES = 25, 5
# Flicker's amplitude is at most `_FLICKER_FACTOR` times this percentile, within the window, of
# each frame's difference from the mean of its two neighbours.
_FLICKER_FACTOR, _FLICKER_PERCENTILE = 5, 70
_MIN_BLEND_STEP_RATIO, _MAX_BLEND_RESIDUAL = 1.4, 0.25


def remove_flicker(planes: np.ndarray) -> None:
    """Steady the mean and the contrast of each plane, in place."""
    for plane in planes.swapaxes(0, 1):
        mean = plane.mean(axis=(1, 2), dtype=np.float32)
        detail = plane - mean[:, None, None]
        contrast = np.sqrt(np.square(detail).mean(axis=(1, 2)))
        offset, gain = _estimate_flicker(mean), np.exp(_estimate_flicker(np.log1p(contrast)))
        chosen = np.abs(offset) + np.abs(gain - 1) * contrast > 0.5  # less is lost in rounding
        corrected = detail[chosen] / gain[chosen, None, None] + (mean - offset)[chosen, None, None]
        plane[chosen] = np.rint(corrected)


def _estimate_flicker(levels: np.ndarray) -> np.ndarray:
    """Return each frame's deviation from a trend that keeps the steps of cuts and fades."""
    # Levels that alternate pass one of these medians and are inverted by the other.
    medians = [median_filter(levels, size) for size in (_WINDOW_FRAMES, _WINDOW_FRAMES - 2)]
    changes = np.abs(correlate1d(levels, (-0.5, 1, -0.5), mode="mirror"))  # nil in a fade or a pan
    limit = _FLICKER_FACTOR * percentile_filter(changes, _FLICKER_PERCENTILE, _WINDOW_FRAMES)
    deviation = (levels - np.mean(medians, axis=0)).clip(-limit, limit)
    # What is slow in it is not flicker: the medians cut off the bottom of a fade through black.
    return np.asarray(deviation - gaussian_filter1d(deviation, _SLOW_FRAMES))


def find_blends(planes: np.ndarray, steps: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the index of each lone frame that mixes its two neighbours, and of the closer one.

    A cut between two fields makes such a frame, and so does a change of frame rate by blending.
    `steps` are the distances between consecutive frames.
    """
    padded = np.pad(steps, 1)
    outer = np.maximum(padded[:-3], padded[3:])
    inner = np.minimum(steps[:-1], steps[1:])
    for index in (np.flatnonzero(inner > _MIN_BLEND_STEP_RATIO * outer + 0.5) + 1).tolist():
        before, middle, after = planes[index - 1 : index + 2]
        weight = steps[index - 1] / (steps[index - 1] + steps[index])
        residual = middle - before - weight * (after - before)
        if np.abs(residual).sum() < _MAX_BLEND_RESIDUAL * np.abs(after - before).sum():
            yield index, index + 1 if weight > 0.5 else index - 1


def estimate_grain(steps: np.ndarray, double_steps: np.ndarray) -> np.ndarray:
    """Return the part of each of `steps` that is noise, from the distances over two frames.

    Motion adds to the distance with each frame, and noise doesn't.
    """
    one, two = (
        median_filter(each, _WINDOW_FRAMES) for each in (steps, np.append(double_steps, steps[-1]))
    )
    return np.sqrt((2 * one**2 - two**2).clip(0, one**2))


def estimate_exposure(luma: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Return the factor, up to 1, by which thresholds in grey levels shrink at each frame.

    It follows the widest luma range nearby, so that the end of a fade doesn't count as dark. It is
    at least `grain`, so that noise in a black frame isn't mistaken for detail.
    """
    exposure = get_exposure(maximum_filter1d(np.ptp(luma, axis=(1, 2)), _WINDOW_FRAMES))
    return np.maximum(exposure, np.append(grain, grain[-1]).clip(max=1))
