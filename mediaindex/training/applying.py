"""Apply a model version to one movie in one transaction, so readers never see a mix."""

from collections.abc import Iterator, Sequence
from zipfile import BadZipFile

import numpy as np
from django.db import transaction

from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.tracks import get_cell_slice, get_peak
from analysis.decoding.filmstrip import Filmstrip
from analysis.features.record import Features
from analysis.models import scoring
from analysis.models.custom_concept import ConceptHead
from analysis.models.scoring import ScoredSpan
from analysis.shots import Shot
from mediaindex.catalogue import embeddings
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core import storage
from mediaindex.models import ModelVersion, Movie, Result, Segment, Track
from mediaindex.review import scenes
from mediaindex.review.evidence import get_span
from mediaindex.scoring import integrity, registry, results
from mediaindex.scoring.features import (
    FeatureRequirements,
    FeaturesUnavailableError,
    MovieFeatureStore,
)


def apply_version(movie: Movie, version: ModelVersion | None) -> None:
    """Make the result of `version`, with the custom concepts, the movie's current result.

    Shot embeddings from another picture encoder are replaced. If `version` is None, only the custom
    concepts are updated. Nothing is written if production, the custom concepts or the current
    result changed during scoring.
    """
    concept_keys = registry.list_custom_concept_keys()
    custom_concepts = registry.load_custom_concepts()
    stored_results = list(movie.results.defer("loudness_db").select_related("version"))
    if not (current := next((result for result in stored_results if result.is_current), None)):
        return  # the movie was purged
    retained = (
        next((r for r in stored_results if r.version == version), None) if version else current
    )
    change = (
        _StoredResult(movie, retained, custom_concepts)
        if retained
        else _NewResult(movie, version or current.version, custom_concepts)
    )
    embedding_features = _load_features_for_embeddings(movie, version) if version else None
    with transaction.atomic():
        registry.lock_registry()
        lock_movie(movie)
        is_production = version in (None, registry.get_production_version())
        is_unchanged = movie.results.filter(id=current.id, is_current=True).exists()
        has_same_concepts = concept_keys == registry.list_custom_concept_keys()
        if is_production and is_unchanged and has_same_concepts:
            if retained != current:  # retain only the outgoing result for a rollback
                movie.results.exclude(id__in=[r.id for r in (current, retained) if r]).delete()
            change.store()
            if embedding_features:
                embeddings.replace_embeddings(movie, embedding_features)


def _load_features_for_embeddings(movie: Movie, version: ModelVersion) -> Features | None:
    """Return the features of `version`, or None if the shot embeddings are from its encoder."""
    settings = registry.load_version(version).settings
    if not embeddings.has_other_encoder(movie, settings.picture_encoder):
        return None
    return integrity.load_features(MovieFeatureStore(movie), FeatureRequirements(settings))


class _NewResult:
    def __init__(
        self, movie: Movie, version: ModelVersion, custom_concepts: Sequence[ConceptHead]
    ) -> None:
        self._movie, self._version = movie, version
        rows = movie.shots.order_by("number").values_list("start_s", "end_s", "transition")
        shots = [Shot(*row) for row in rows]  # type: ignore[arg-type]
        model = registry.load_version(version)
        self._features = integrity.load_features(
            MovieFeatureStore(movie), FeatureRequirements.from_model(model)
        )
        try:
            with storage.get_path(storage.get_filmstrip_name(movie.checksum)).open("rb") as file:
                self._filmstrip = Filmstrip(file)  # only its timestamps are used
        except (OSError, BadZipFile, NotImplementedError, ValueError) as error:
            message = (
                "its stored files can't be read; `mediaindex verify --repair` makes them again"
            )
            raise FeaturesUnavailableError(message, is_retryable=True) from error
        self._scored = scoring.score_features(model, self._features, shots, custom_concepts)

    def store(self) -> None:
        with_stills = Segment.objects.filter(result__movie=self._movie, still_ms__isnull=False)
        stills_s = [(ms or 0) / 1000 for ms in with_stills.values_list("still_ms", flat=True)]
        chosen_s = [_find_nearest_still(stills_s, segment) for segment in self._scored.segments]
        results.store_result(
            self._movie, self._version, self._features, self._scored, self._filmstrip, chosen_s
        )


def _find_nearest_still(stills_s: list[float], segment: ScoredSpan) -> float | None:
    """Return the stored still in `segment` nearest its peak. A new one would need decoding."""
    inside = (time_s for time_s in stills_s if segment.start_s <= time_s < segment.end_s)
    return min(inside, key=lambda time_s: abs(time_s - segment.peak_s), default=None)


class _StoredResult:
    """An existing result, with its tracks updated to match the custom concepts."""

    def __init__(
        self, movie: Movie, result: Result, custom_concepts: Sequence[ConceptHead]
    ) -> None:
        self._movie, self._result = movie, result
        self._concept_names = {VIOLENCE, *CONCEPTS, *(concept.name for concept in custom_concepts)}
        tracked = set(result.tracks.values_list("concept", flat=True))
        untracked = [concept for concept in custom_concepts if concept.name not in tracked]
        features = self._load_features() if untracked else None
        self._tracks = {
            concept.name: concept.compute_track(features) if features else self._build_empty_track()
            for concept in untracked
        }

    def store(self) -> None:
        result = self._result
        if not result.is_current:
            self._movie.results.filter(is_current=True).update(is_current=False)
            self._movie.results.filter(id=result.id).update(is_current=True)
        result.tracks.exclude(concept__in=self._concept_names).delete()
        tracks = [
            Track(result=result, concept_id=name, peak=get_peak(values), values=values)
            for name, values in self._tracks.items()
        ]
        Track.objects.bulk_create(tracks, ignore_conflicts=True)
        Segment.objects.bulk_update(self._iter_changed_segments(), ["scores"])
        scenes.rebuild_scenes(self._movie)

    def _iter_changed_segments(self) -> Iterator[Segment]:
        for segment in self._result.segments.all():
            scores = {k: v for k, v in segment.scores.items() if k in self._concept_names} | {
                name: get_peak(values[get_cell_slice(get_span(segment), len(values))])
                for name, values in self._tracks.items()
            }
            if scores != segment.scores:
                segment.scores = scores
                yield segment

    def _load_features(self) -> Features | None:
        settings = registry.load_version(self._result.version).settings
        try:
            return integrity.load_features(
                MovieFeatureStore(self._movie), FeatureRequirements(settings)
            )
        except FeaturesUnavailableError:
            registry.check_storage()
            return None

    def _build_empty_track(self) -> np.ndarray:
        return np.full_like(self._result.tracks.get(concept=VIOLENCE).values, np.nan)
