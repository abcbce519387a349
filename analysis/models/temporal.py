"""The temporal stage: from the heads' log-odds, motion, editing and loudness to the tracks.

An output's odds are the sum of its units' odds, and a unit's log-odds are linear in the smoothed
cues, up to a ceiling. Each unit has weights for both modalities together, and for each alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.core.archive import Arrays, get_section
from analysis.core.concepts import VIOLENCE
from analysis.features.record import Features
from analysis.models import cues
from analysis.models.heads import MODALITIES, LogOdds, Modality, sum_odds

VARIANTS: tuple[tuple[Modality, ...], ...] = (MODALITIES, ("video",), ("audio",))
# Up to the first duration a file has no context, and is scored by the heads alone. From the
# second on, it is scored by this stage alone.
_CONTEXT_RAMP_S = (20, 60)
# An excerpt with this many shots is edited film, so this stage can raise its video head's score.
_MIN_EDITED_SHOT_COUNT = 3


class StageInputs(NamedTuple):
    values: np.ndarray
    """(cells, cues * sigmas)"""
    is_analysed: dict[Modality, np.ndarray]


def get_context_weight(duration_s: float) -> float:
    return float(np.interp(duration_s, _CONTEXT_RAMP_S, (0, 1)))


@dataclass(frozen=True)
class TemporalStage:
    cue_names: list[str]
    unit_outputs: list[str]
    """The output that each unit belongs to."""
    weights: Arrays
    """`linear` is (variants, units, inputs), `bias` (variants, units) and `ceiling` (units)."""

    def __call__(
        self, features: Features, log_odds: Mapping[Modality, LogOdds]
    ) -> dict[Modality, LogOdds]:
        """Return each modality's share of every track, as log-odds whose odds sum to the track."""
        shares = {modality: dict(outputs) for modality, outputs in log_odds.items()}
        context = get_context_weight(features.duration_s)
        is_edited = len(features.shots) >= _MIN_EDITED_SHOT_COUNT
        if not (context or is_edited):
            return shares
        inputs = self.build_inputs(features, log_odds)
        if is_edited:
            staged = self.compute_log_odds(inputs.values, VIOLENCE, VARIANTS.index(("video",)))
            shares["video"][VIOLENCE] = np.maximum(log_odds["video"][VIOLENCE], staged)
        has_both = np.all(list(inputs.is_analysed.values()), axis=0)
        for output in dict.fromkeys(self.unit_outputs):
            joint, *alone = (
                self.compute_log_odds(inputs.values, output, variant)
                for variant in range(len(VARIANTS))
            )
            parts = {
                modality: context * staged + (1 - context) * shares[modality][output]
                for modality, staged in zip(MODALITIES, alone, strict=True)
                if output in log_odds[modality]
            }
            heads = sum_odds([shares[modality][output] for modality in parts])
            total = context * joint + (1 - context) * heads
            shift = np.where(has_both, total - sum_odds(list(parts.values())), 0)
            for modality, part in parts.items():
                shares[modality][output] = part + shift
        return shares

    def build_inputs(self, features: Features, log_odds: Mapping[Modality, LogOdds]) -> StageInputs:
        named = cues.extract_cues(features, log_odds, get_section(self.weights, "probe"))
        stacked = cues.stack_cues(named, self.cue_names)
        values = cues.build_inputs(features, stacked, self.weights["centre"], self.weights["scale"])
        return StageInputs(
            values.reshape(len(values), -1),
            {modality: ~np.isnan(named[f"{modality}.scene"]) for modality in MODALITIES},
        )

    def find_units(self, output: str, variant: int) -> np.ndarray:
        """Return the indices of the units of `output` that read a cue in `variant`."""
        is_active = self.weights["linear"][variant].any(axis=1)
        return np.flatnonzero(is_active & (np.array(self.unit_outputs) == output))

    def compute_log_odds(self, values: np.ndarray, output: str, variant: int) -> np.ndarray:
        units = self.find_units(output, variant)
        linear, bias = (self.weights[name][variant, units] for name in ("linear", "bias"))
        return sum_odds(np.minimum(values @ linear.T + bias, self.weights["ceiling"][units]).T)
