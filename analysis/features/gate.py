"""Selection of the frames that get each stage of visual encoding."""

import json
import math
from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.motion_intensity import to_motion_intensity
from analysis.features.frame_windows import MeasuredWindow
from analysis.features.recipes import Recipe

_HISTORY_LENGTH = 600
# This many frames pass regardless of the fraction, so a clip is analysed in full.
_MIN_PASSING_COUNT = 10
# Between one and two sampling intervals, so that no two frames in a row are skipped.
_MAX_SKIPPED_GAP_S = 1.5


@cache
def read_gate(file_name: str) -> dict[str, Any]:
    gate: dict[str, Any] = json.loads(Path(__file__).with_name(file_name).read_bytes())
    return gate | {"direction": np.array(gate["direction"])}


def compute_gate_scores(recipe: Recipe, embeddings: np.ndarray) -> np.ndarray:
    """Return the similarity of image `embeddings` to the gate's prompts."""
    return np.asarray(embeddings @ read_gate(recipe.gate_file)["direction"])


class _RankFilter:
    """Ranking among recent values cancels a movie's own look, and bounds its cost."""

    def __init__(self, fraction: float) -> None:
        self._fraction = fraction
        self._recent: deque[float] = deque(maxlen=_HISTORY_LENGTH)

    def admit_value(self, value: float) -> bool:
        """Record `value`, and return whether it is in the top `fraction` of the recent ones."""
        self._recent.append(value)
        max_rank = max(self._fraction * len(self._recent), _MIN_PASSING_COUNT)
        return sum(other > value for other in self._recent) < max_rank


class MotionGate:
    """Before the first stage: skips every other periodic frame, unless it has much motion."""

    def __init__(self, recipe: Recipe) -> None:
        self._ranks, self._admitted_s = _RankFilter(recipe.busy_fraction), -math.inf

    def admit_window(self, measured: MeasuredWindow) -> bool:
        """Call in order, for the frames of one movie."""
        window, is_busy = measured.window, self._ranks.admit_value(measured.motion_level)
        is_due = window.time_s - self._admitted_s > _MAX_SKIPPED_GAP_S
        if is_admitted := is_busy or is_due or not window.is_periodic:
            self._admitted_s = window.time_s
        return is_admitted


class Gate:
    """Before the second stage: passes a frame whose score is over the threshold and ranks high."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._ranks = recipe, _RankFilter(recipe.max_gated_fraction)

    def admit_frame(self, embedding: np.ndarray, motion_level: float) -> bool:
        """Call in order, for the frames of one movie."""
        recipe = self._recipe
        score = float(
            compute_gate_scores(recipe, embedding)
            + recipe.gate_motion_weight * to_motion_intensity(np.array(motion_level))
        )
        return self._ranks.admit_value(score) and score > recipe.gate_threshold
