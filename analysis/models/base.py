"""The base class of all model kinds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from analysis.core import archive
from analysis.core.concepts import CONCEPTS, THRESHOLD, VIOLENCE
from analysis.core.feature_settings import FeatureSettings
from analysis.core.spans import Span
from analysis.core.tracks import Tracks, rescale_to_threshold
from analysis.features.record import Features
from analysis.models import grid, segments
from analysis.shots import Shot

# Long enough to identify a movie within a library.
CHECKSUM_PREFIX_LENGTH = 12


class Prediction(NamedTuple):
    """Raw scores from 0 to 1 per cell, before threshold rescaling. NaN means not analysed."""

    values: dict[str, np.ndarray]
    video: np.ndarray
    audio: np.ndarray
    """`video` and `audio` are the violence scores of one modality alone."""


@dataclass(frozen=True)
class Model(ABC):
    kind: ClassVar[str]
    handcrafted_key: ClassVar[str | None] = None
    """The key of the handcrafted features that this kind requires, if any."""

    name: str
    settings: FeatureSettings
    """The feature settings that movies are indexed with under this version."""
    concepts: tuple[str, ...]
    """The concepts that it can score."""
    weights: archive.Arrays = field(repr=False)
    details: dict[str, Any] = field(repr=False)
    """Kind-specific metadata for scoring and retraining."""
    evaluation: dict[str, Any] = field(default_factory=dict, repr=False)
    thresholds: dict[str, float] = field(default_factory=dict)
    """By track, the raw score that is rescaled to 0.5. The default is 0.5."""
    trained_on: frozenset[str] = field(default=frozenset(), repr=False)
    """The checksum prefixes of the movies that it, or a version it derives from, was trained on."""

    @abstractmethod
    def predict(self, features: Features) -> Prediction: ...

    def compute_tracks(self, features: Features) -> Tracks:
        """Return the tracks of violence and every concept, with thresholds rescaled to 0.5."""
        return self.map_scores(self.predict(features), features)

    def map_scores(self, scores: Prediction, features: Features) -> Tracks:
        values, video, audio = scores
        unknown = np.full_like(values[VIOLENCE], np.nan)

        def apply_threshold(name: str, scores: np.ndarray) -> np.ndarray:
            return rescale_to_threshold(scores, self.thresholds.get(name, THRESHOLD))

        return Tracks(
            {
                name: apply_threshold(name, values.get(name, unknown))
                for name in (VIOLENCE, *CONCEPTS)
            },
            apply_threshold(VIOLENCE, video),
            apply_threshold(VIOLENCE, audio),
            grid.get_loudness_db(features),
        )

    def find_segments(
        self, track: np.ndarray, duration_s: float, shots: Sequence[Shot]
    ) -> list[Span]:
        """Return the segments of the violence `track`, by this version's rules."""
        rules = segments.Segmentation(**self.details.get("segmentation", {}))
        return segments.find_segments(track, duration_s, rules, [shot.start_s for shot in shots])

    def has_seen(self, checksum: str) -> bool:
        return checksum[:CHECKSUM_PREFIX_LENGTH] in self.trained_on

    def with_threshold(self, concept: str, score: float) -> Self:
        """Return an unevaluated copy in which this version's displayed `score` becomes 0.5."""
        old = self.thresholds.get(concept, THRESHOLD)
        odds = old / (1 - old) * score / (1 - score)
        thresholds = self.thresholds | {concept: odds / (1 + odds)}
        return replace(self, thresholds=thresholds, evaluation={})

    def to_bytes(self) -> bytes:
        header = asdict(self) | {"kind": self.kind, "trained_on": sorted(self.trained_on)}
        del header["weights"]
        return archive.pack_archive("model", header, self.weights)
