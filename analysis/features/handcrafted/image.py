"""The image features of `arf`: oriented gradients and colour names."""

from functools import cache

import numpy as np

SIZE = (120, 72)
_GRID, _ORIENTATIONS = 3, 9
COLOURS = (
    *("black", "blue", "brown", "grey", "green", "orange"),
    *("pink", "purple", "red", "white", "yellow"),
)
_LEVELS = 32


def compute_gradient_histogram(grey: np.ndarray) -> np.ndarray:
    """Return a unit vector of 81 gradient magnitudes, by grid cell and orientation."""
    dy, dx = np.zeros((2, *grey.shape), np.float32)
    dy[1:-1], dx[:, 1:-1] = grey[2:] - grey[:-2], grey[:, 2:] - grey[:, :-2]
    orientation = np.arctan2(dy, dx, dtype=np.float64) / np.pi % 1
    bins = _get_cell_offsets(grey.shape) + (orientation * _ORIENTATIONS).astype(int) % _ORIENTATIONS
    magnitude = np.sqrt(dy**2 + dx**2)
    histogram = np.bincount(bins.ravel(), magnitude.ravel(), _GRID**2 * _ORIENTATIONS)
    return np.asarray(histogram / (np.linalg.norm(histogram) + 1e-5))


def compute_colour_fractions(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = rgb.reshape(-1, 3).T // (256 // _LEVELS)
    return np.bincount(_build_colour_table()[red, green, blue], minlength=len(COLOURS)) / len(red)


@cache
def _get_cell_offsets(shape: tuple[int, int]) -> np.ndarray:
    rows, columns = (np.arange(side) * _GRID // side for side in shape)
    return np.asarray((rows[:, None] * _GRID + columns) * _ORIENTATIONS)


@cache
def _build_colour_table() -> np.ndarray:
    """Return the index in `COLOURS` of each quantised RGB value, by the first matching rule."""
    red, green, blue = rgb = (np.indices((_LEVELS,) * 3) + 0.5) / _LEVELS
    value = rgb.max(axis=0)
    saturation = 1 - rgb.min(axis=0) / value
    hue = np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue)) % 360
    reddish = (hue < 15) | (hue >= 335)
    rules = [
        ("black", value < 0.16),
        ("white", (saturation < 0.15) & (value > 0.85)),
        ("grey", saturation < 0.15),
        ("pink", reddish & (saturation < 0.5) & (value > 0.7)),
        ("brown", reddish & (saturation < 0.6)),
        ("red", reddish),
        ("brown", (hue < 50) & (value < 0.7)),
        ("orange", hue < 45),
        ("yellow", (hue < 70) & (value >= 0.6)),
        ("green", hue < 170),
        ("blue", hue < 260),
        ("purple", (hue < 305) | (value < 0.7)),
    ]
    names = [COLOURS.index(name) for name, _ in rules]
    return np.select([mask for _, mask in rules], names, COLOURS.index("pink"))
