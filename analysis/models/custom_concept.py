"""The head of a custom concept. It reads stored embeddings, and belongs to no model version."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np

from analysis.core import archive
from analysis.core.concepts import THRESHOLD
from analysis.core.feature_settings import SIGLIP2, Pretrained
from analysis.core.tracks import apply_sigmoid, count_cells, rescale_to_threshold
from analysis.features.record import Features
from analysis.models import grid
from analysis.models.fusion import Fusion
from analysis.models.margins import compute_prompt_margins
from analysis.models.stored_names import from_stored_names, to_stored_names

# The prompt margin, in nats, at which the score is 0.5.
_MARGIN_THRESHOLD, _MARGIN_SLOPE = 4.0, 0.7
# An example shot adds to the logit above this cosine similarity, after mean centring.
_SIMILARITY_THRESHOLD, _SIMILARITY_SLOPE = 0.25, 8.0
# A negative prompt this similar to a positive one is a synonym, and is dropped.
_SYNONYM_COSINE = 0.9
# A suggested threshold requires at least this margin, so that an absent concept gets few hits.
_MIN_SUGGESTED_MARGIN = 1.0


@dataclass(frozen=True)
class ConceptHead:
    name: str
    weights: archive.Arrays = field(repr=False)
    threshold: float = THRESHOLD
    """The raw score that is rescaled to 0.5."""
    encoder: Pretrained = SIGLIP2
    """The image encoder whose embedding space `weights` are in."""

    @classmethod
    def from_descriptions(
        cls, name: str, descriptions: np.ndarray, examples: np.ndarray, starter: Fusion
    ) -> Self:
        """Build a head from text embeddings `descriptions` and shot embeddings `examples`."""
        starter_weights = starter.get_head("video").weights
        negatives = starter_weights["prompt_embeddings"][
            starter_weights["negative_prompts"].all(axis=0)
        ]
        negatives = negatives[(negatives @ descriptions.T).max(axis=1) < _SYNONYM_COSINE]
        centre = starter_weights["input_mean"][: descriptions.shape[1]]
        is_positive = np.arange(len(descriptions) + len(negatives))[None] < len(descriptions)
        weights = {
            "prompt_embeddings": np.vstack([descriptions, negatives]),
            "positive_prompts": is_positive / is_positive.sum(),
            "negative_prompts": ~is_positive / len(negatives),
            "input_mean": centre,
            "examples": _normalise_centred(examples.reshape(-1, len(centre)), centre),
        }
        weights = {key: array.astype(np.float32) for key, array in weights.items()}
        return cls(name, weights, encoder=starter.settings.picture_encoder)

    def score_embeddings(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the score of each frame or shot embedding, as shown in a preview."""
        return rescale_to_threshold(
            apply_sigmoid(self._compute_log_odds(embeddings)), self.threshold
        )

    def suggest_threshold(self, top_embeddings: np.ndarray) -> float:
        """Return a threshold midway, in log odds, between the best and the last of the top shots.

        Margins differ by several nats between descriptions, so no fixed threshold suits them all.
        """
        log_odds = self._compute_log_odds(top_embeddings)
        if not len(log_odds):
            return THRESHOLD
        floor = _MARGIN_SLOPE * (_MIN_SUGGESTED_MARGIN - _MARGIN_THRESHOLD)
        midpoint = np.clip((log_odds.max() + log_odds.min()) / 2, floor, 0)
        return round(float(apply_sigmoid(midpoint)), 2)

    def add_examples(self, other: Self) -> Self:
        """Return this head with the examples of `other` too. Both must have the same encoder."""
        examples = np.vstack([other.weights["examples"], self.weights["examples"]])
        return replace(self, weights=self.weights | {"examples": examples})

    @property
    def example_count(self) -> int:
        return len(self.weights["examples"])

    def compute_track(self, features: Features) -> np.ndarray:
        """Return the concept's track: NaN, for not analysed, if the encoders differ."""
        if features.settings.picture_encoder != self.encoder:
            return np.full(count_cells(features.duration_s), np.nan, np.float32)
        cells = grid.from_frames(features, self._compute_log_odds(features.video.values)[:, None])
        return rescale_to_threshold(apply_sigmoid(cells[:, 0]), self.threshold)

    def to_bytes(self) -> bytes:
        header = {"name": self.name, "threshold": self.threshold, "encoder": asdict(self.encoder)}
        return archive.pack_archive("concept", header, to_stored_names(self.weights))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with archive.unpack_archive("concept", data) as (header, weights):
            # The first release had only SigLIP 2, and stored no encoder.
            encoder = Pretrained(**header["encoder"]) if "encoder" in header else SIGLIP2
            return cls(header["name"], from_stored_names(weights), header["threshold"], encoder)

    def _compute_log_odds(self, embeddings: np.ndarray) -> np.ndarray:
        weights = self.weights
        vectors = embeddings.astype(np.float32).reshape(-1, len(weights["input_mean"]))
        similarity = _normalise_centred(vectors, weights["input_mean"]) @ weights["examples"].T
        prompt_logits = _MARGIN_SLOPE * (
            compute_prompt_margins(weights, vectors)[:, 0] - _MARGIN_THRESHOLD
        )
        return prompt_logits + _SIMILARITY_SLOPE * (
            similarity.max(axis=1, initial=_SIMILARITY_THRESHOLD) - _SIMILARITY_THRESHOLD
        )


def _normalise_centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return (vectors - centre) / np.linalg.norm(vectors - centre, axis=1, keepdims=True)
