"""Scoring of a movie's stored features with a model version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import Tracks, find_peak_time_s, get_cell_slice, get_peak
from analysis.features.record import Features
from analysis.models import Model
from analysis.models.custom_concept import ConceptHead
from analysis.shots import Shot


@dataclass(frozen=True)
class ScoredSpan:
    """A span and its peak scores. None means not analysed."""

    start_s: float
    end_s: float
    peak_s: float
    """The time of the highest violence score."""
    violence: float | None
    concepts: dict[str, float | None]
    picture: float | None
    sound: float | None
    """`picture` and `sound` are the violence scores of one modality, named as the API's fields."""

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)


@dataclass(frozen=True)
class ScoringResult:
    tracks: Tracks
    violence: float | None
    concepts: dict[str, float | None]
    shots: list[ScoredSpan]
    segments: list[ScoredSpan]


def score_features(
    model: Model,
    features: Features,
    shots: Sequence[Shot] | None = None,
    custom_concepts: Sequence[ConceptHead] = (),
) -> ScoringResult:
    """Pass `shots` to score other shots than those that came with `features`."""
    tracks = model.compute_tracks(features)
    tracks = replace(
        tracks, values=tracks.values | {c.name: c.compute_track(features) for c in custom_concepts}
    )
    whole = _score_span(tracks, Span(0.0, features.duration_s))
    shots = shots or features.shots
    segments = model.find_segments(tracks.values[VIOLENCE], features.duration_s, shots)
    return ScoringResult(
        tracks,
        whole.violence,
        whole.concepts,
        [_score_span(tracks, Span(shot.start_s, shot.end_s)) for shot in shots],
        [_score_span(tracks, segment) for segment in segments],
    )


def _score_span(tracks: Tracks, span: Span) -> ScoredSpan:
    violence = tracks.values[VIOLENCE]
    cells = get_cell_slice(span, len(violence))
    peaks = {name: get_peak(values[cells]) for name, values in tracks.values.items()}
    return ScoredSpan(
        *span,
        find_peak_time_s(violence, span),
        peaks.pop(VIOLENCE),
        peaks,
        get_peak(tracks.video[cells]),
        get_peak(tracks.audio[cells]),
    )
