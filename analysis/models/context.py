"""The fixed context rule of the `fusion` versions of release 0.1, which have no temporal stage.

It lowers isolated violence scores, and raises those inside a violent scene.
"""

from collections.abc import Sequence

import numpy as np

from analysis.core.archive import Arrays
from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.models.heads import LogOdds, combine_modalities


def apply_context_rule(weights: Arrays, log_odds: Sequence[LogOdds]) -> list[LogOdds]:
    violence, gunshots = (combine_modalities(log_odds, name) for name in (VIOLENCE, "gunshots"))
    shift = compute_context_shift(weights, violence, gunshots)
    return [each | {VIOLENCE: each[VIOLENCE] + shift} for each in log_odds]


def compute_context_shift(
    weights: Arrays, violence: np.ndarray, gunshots: np.ndarray
) -> np.ndarray:
    """Return each cell's shift in log-odds. A cell with a gunshot is never lowered."""
    from scipy.ndimage import convolve1d  # Slow to import, and most commands never score.

    evidence = np.nan_to_num(violence - weights["neutral"])
    kernel = weights["kernel"]
    sides = np.array([convolve1d(evidence, k, mode="constant") for k in (kernel, kernel[::-1])])
    # A positive shift needs evidence on both sides, or adjacent scenes would merge.
    shift = np.minimum(sides.sum(axis=0), 2 * sides.min(axis=0).clip(min=0))
    shift = shift.clip(*weights["limits"])
    shift = np.where(gunshots >= THRESHOLD, shift.clip(min=0), shift)
    return np.asarray(shift * np.minimum(len(violence) / weights["full_cells"], 1))
