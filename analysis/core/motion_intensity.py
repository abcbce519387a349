"""The scale on which the gate and the heads read motion."""

import numpy as np

# The motion of an ordinary action in grey levels, and the clipping range of the log ratio.
_REFERENCE_LEVEL = 45
_INTENSITY_RANGE = (-2.0, 0.7)


def to_motion_intensity(levels: np.ndarray) -> np.ndarray:
    """Return the clipped log ratio of the motion `levels` to those of an ordinary action."""
    return np.asarray(np.log((levels + 1) / _REFERENCE_LEVEL).clip(*_INTENSITY_RANGE))
