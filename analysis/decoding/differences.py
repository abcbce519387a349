"""Comparison of frame signatures, shared by frame skipping, sampling and shot detection."""

import numpy as np

# A cut's step is at least this fraction of the frame's contrast plus this many grey levels.
MIN_CUT_FRACTION, MIN_CONTRAST_LEVELS = 0.12, 10
_FULL_RANGE, _MIN_EXPOSURE = 100, 0.1


def measure_step(a: np.ndarray, b: np.ndarray) -> float:
    """Estimate the distance between two signatures, in units of the smallest possible cut."""
    a, b = a[:, ::2, ::2], b[:, ::2, ::2]  # Subsampling overestimates the distance, which is safe.
    distance = np.abs(np.subtract(a, b, dtype=np.int16)).sum() / a[0].size
    scale = b[0].std(dtype=np.float32) + MIN_CONTRAST_LEVELS * get_exposure(np.ptp(b[0]))
    return float(distance / (MIN_CUT_FRACTION * scale))


def downsample_signatures(signatures: np.ndarray) -> np.ndarray:
    """Return `signatures` at half size, which attenuates grain and camera shake."""
    wide = signatures.astype(np.int16)
    rows = wide[..., ::2, :] + wide[..., 1::2, :]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) >> 2)


def get_exposure(luma_range: np.ndarray) -> np.ndarray:
    """Return the factor, up to 1, that scales thresholds in grey levels for a dark frame."""
    return np.minimum(np.maximum(luma_range / _FULL_RANGE, _MIN_EXPOSURE), 1)
