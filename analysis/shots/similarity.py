"""Similarity of two frames by block matching, invariant to motion and lighting."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft2, next_fast_len, rfft2

_BLOCK_SHAPE = (9, 8)
_SEARCH_RADIUS = (5, 8)
# Contrast below this many grey levels is noise.
_NOISE_LEVELS = 2.0
# These sum an area over a block's rows, or columns, at each shift.
_ROWS, _COLUMNS = (
    np.tri(2 * radius + 1, side + 2 * radius, side - 1)
    - np.tri(2 * radius + 1, side + 2 * radius, -1)
    for side, radius in zip(_BLOCK_SHAPE, _SEARCH_RADIUS, strict=True)
)


def is_pan(a: np.ndarray, b: np.ndarray, radius: int = 3) -> bool:
    """Return whether a global translation of `a` makes it much more similar to `b`."""
    inner = a[0, radius:-radius, radius:-radius]
    distances = np.abs(sliding_window_view(b[0], inner.shape) - inner).sum(axis=(2, 3))
    return bool(distances.min() < 0.8 * distances[radius, radius])


def measure_mismatch(a: np.ndarray, b: np.ndarray) -> float:
    """Return 1 minus the mean correlation of the blocks of `a` with their best matches in `b`.

    It is near 0 for two signatures of one scene, and above about 0.3 for unrelated ones.
    """
    (height, width), (radius_y, radius_x) = _BLOCK_SHAPE, _SEARCH_RADIUS
    luma = a[0].astype(np.float32)
    padded = np.pad(
        b[0].astype(np.float32), ((radius_y, radius_y), (radius_x, radius_x)), mode="edge"
    )
    blocks = sliding_window_view(luma, _BLOCK_SHAPE)[::height, ::width].reshape(-1, *_BLOCK_SHAPE)
    areas = sliding_window_view(padded, (height + 2 * radius_y, width + 2 * radius_x))[
        ::height, ::width
    ]
    areas = areas.reshape(len(blocks), *areas.shape[2:])

    blocks = blocks - blocks.mean(axis=(1, 2), keepdims=True)
    detail = np.linalg.norm(blocks, axis=(1, 2))
    # Cross-correlate all blocks at all shifts by FFT.
    size = [next_fast_len(side, real=True) for side in areas.shape[1:]]
    products = irfft2(rfft2(areas, size) * rfft2(blocks, size).conj(), size)
    sums, squares = (_ROWS @ power @ _COLUMNS.T for power in (areas, areas**2))  # in float64
    variations = (squares - sums**2 / (height * width)).clip(min=0)
    epsilon = _NOISE_LEVELS**2 * height * width / 16
    best = (
        products[:, : 2 * radius_y + 1, : 2 * radius_x + 1] / np.sqrt(variations + epsilon)
    ).max((1, 2))
    correlation = best / np.maximum(detail, 1e-6)
    # Flat blocks (sky, black bars) get no weight, and the cap keeps one edge from dominating.
    weights = np.clip(detail / np.sqrt(height * width) - _NOISE_LEVELS / 2, 0, 5 * _NOISE_LEVELS)
    return float(1 - correlation @ weights / weights.sum()) if weights.any() else 0.5
