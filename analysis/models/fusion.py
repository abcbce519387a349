"""`fusion`: linear heads on video and audio embeddings, combined by a temporal stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from analysis.core.archive import Arrays, get_section, join_sections
from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.feature_settings import FeatureSettings
from analysis.core.tracks import apply_sigmoid
from analysis.features.record import Features
from analysis.models.base import Model, Prediction
from analysis.models.context import apply_context_rule
from analysis.models.heads import (
    MODALITIES,
    LogOdds,
    Modality,
    ModalityHead,
    ModalityScores,
    combine_modalities,
)
from analysis.models.stored_names import STORED_MODALITIES, from_stored_names, to_stored_names
from analysis.models.temporal import TemporalStage

type HeadScores = Mapping[Modality, ModalityScores]


class Fusion(Model):
    """`weights` and `details` use the stored names. The heads use those of the code."""

    kind: ClassVar[str] = "fusion"

    @classmethod
    def from_heads(
        cls,
        name: str,
        settings: FeatureSettings,
        heads: Sequence[ModalityHead],
        details: dict[str, Any],
    ) -> Self:
        """Return a version that can predict once `with_stage` has completed it."""
        outputs = {STORED_MODALITIES[head.modality]: head.outputs for head in heads}
        return cls(
            name, settings, CONCEPTS, _to_stored_weights(heads), details | {"heads": outputs}
        )

    def get_head(self, modality: Modality) -> ModalityHead:
        section = STORED_MODALITIES[modality]
        weights = from_stored_names(get_section(self.weights, section))
        return ModalityHead(modality, tuple(self.details["heads"][section]), weights)

    def get_stage(self) -> TemporalStage | None:
        """Return None for a version of release 0.1, which has a fixed context rule instead."""
        if not (layout := self.details.get("temporal")):
            return None
        return TemporalStage(layout["cues"], layout["units"], get_section(self.weights, "temporal"))

    def with_heads(self, heads: Sequence[ModalityHead]) -> Self:
        """Return a copy with the weights of `heads`, which must have this version's outputs."""
        return replace(self, weights=self.weights | _to_stored_weights(heads))

    def with_stage(self, stage: TemporalStage) -> Self:
        layout = {"cues": stage.cue_names, "units": stage.unit_outputs}
        weights = self.weights | join_sections({"temporal": stage.weights})
        return replace(self, weights=weights, details=self.details | {"temporal": layout})

    def score_heads(self, features: Features) -> HeadScores:
        return {modality: self.get_head(modality).score(features) for modality in MODALITIES}

    def compute_log_odds(self, features: Features, scores: HeadScores) -> list[LogOdds]:
        """Return each modality's share of the tracks: their odds sum to a track's."""
        if not (stage := self.get_stage()):
            corrected = [each.apply_correction(each.log_odds) for each in scores.values()]
            return apply_context_rule(get_section(self.weights, "context"), corrected)
        shares = stage(features, get_head_log_odds(scores))
        return [each.apply_correction(shares[modality]) for modality, each in scores.items()]

    def predict(self, features: Features) -> Prediction:
        log_odds = self.compute_log_odds(features, self.score_heads(features))
        values = {name: combine_modalities(log_odds, name) for name in (VIOLENCE, *self.concepts)}
        video, audio = (apply_sigmoid(each[VIOLENCE]) for each in log_odds)
        return Prediction(values, video, audio)


def get_head_log_odds(scores: HeadScores) -> dict[Modality, LogOdds]:
    return {modality: each.log_odds for modality, each in scores.items()}


def _to_stored_weights(heads: Sequence[ModalityHead]) -> Arrays:
    return join_sections(
        {STORED_MODALITIES[head.modality]: to_stored_names(head.weights) for head in heads}
    )
