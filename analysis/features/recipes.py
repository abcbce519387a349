"""The extraction parameters of each `FeatureSettings.recipe`.

They determine stored values, so a released recipe never changes. Add another instead.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    busy_fraction: float
    """The fraction of the recent frames, by motion, that are embedded at the full rate."""
    gate_file: str
    """Holds a direction in the image encoder's space, and the prompts that it was summed from."""
    gate_threshold: float
    """The gate score above which a frame may get the second stage."""
    follow_threshold: float
    """The gate score, without motion, above which the next optional frame is encoded."""
    gate_motion_weight: float
    """The gate score's weight on the logarithm of a frame's motion."""
    max_gated_fraction: float
    """The second stage is limited to this fraction of the recent frames, by gate score."""
    encodes_full_size: bool
    """Whether the second stage replaces the image embedding with a full-size one."""
    max_exposure_gain: float
    removes_flicker: bool
    """Whether motion ignores a change in the whole frame's brightness."""


RECIPES = {
    4: Recipe(
        busy_fraction=1,
        gate_file="gate-4.json",
        gate_threshold=0.06,
        follow_threshold=0.05,
        gate_motion_weight=0,
        max_gated_fraction=1,
        encodes_full_size=True,
        max_exposure_gain=1,
        removes_flicker=False,
    ),
    5: Recipe(
        busy_fraction=0.25,
        gate_file="gate-5.json",
        gate_threshold=0.05,
        follow_threshold=0.05,
        gate_motion_weight=0.014,
        max_gated_fraction=0.15,
        encodes_full_size=False,
        max_exposure_gain=6,
        removes_flicker=True,
    ),
}
