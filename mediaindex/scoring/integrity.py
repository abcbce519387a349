"""Verify stored feature files against their checksums, and record the checksums that are missing.

A file without a checksum may be damaged already, so it gets one only if it satisfies the
extractor's invariants and reproduces the shots and the scores that the database has from it.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from analysis.core.errors import FormatError, ReadError
from analysis.features import invariants
from analysis.features.handcrafted import HANDCRAFTED_KEYS, HandcraftedFeatures
from analysis.features.record import Features
from mediaindex.core.errors import SetupError
from mediaindex.models import FeatureSet, Movie, TrainingFile
from mediaindex.scoring import registry
from mediaindex.scoring.features import (
    FeatureRequirements,
    FeatureStore,
    FeaturesUnavailableError,
    MovieFeatureStore,
    TrainingFileFeatureStore,
)
from mediaindex.subprocesses.stored_features import DamagedFeaturesError

# Tracks are stored as float16, and rounding differs between CPUs.
TRACK_TOLERANCE = {"rtol": 0.002, "atol": 0.005}


def load_features(store: FeatureStore, requirements: FeatureRequirements) -> Features:
    """Return verified features, or raise `FeaturesUnavailableError`."""
    for key in requirements.keys:
        if not store.get_file(key).checksum:
            verify_file(store, key)
    return store.load_features(requirements)


def verify_file(store: FeatureStore, key: str) -> None:
    """Raise `FeaturesUnavailableError` if the file is corrupt. Record a missing checksum."""
    file = store.get_file(key)
    try:
        data = file.read_bytes()
        if not file.checksum:
            if not _check_content(store, key, data):
                raise DamagedFeaturesError.from_path(file.path)
            store.record_checksum(key, hashlib.sha256(data).hexdigest())
    except (FormatError, ReadError) as error:
        raise FeaturesUnavailableError(error, is_retryable=isinstance(error, ReadError)) from error


def is_intact(store: FeatureStore, key: str) -> bool:
    try:
        verify_file(store, key)
    except FeaturesUnavailableError:
        return False
    return True


def record_missing_checksums(heartbeat: Callable[[], None]) -> None:
    for store in chain(
        _find_unverified_movies(), map(TrainingFileFeatureStore, TrainingFile.objects.iterator())
    ):
        for key in sorted(store.keys - store.feature_checksums.keys()):
            heartbeat()
            is_intact(store, key)  # a corrupt file gets no checksum, and `verify` reports it


def _find_unverified_movies() -> Iterator[FeatureStore]:
    movie_ids = FeatureSet.objects.filter(checksum="").values("movie")
    movies = Movie.objects.filter(id__in=movie_ids).prefetch_related("feature_sets")
    return map(MovieFeatureStore, movies.iterator(200))


def _check_content(store: FeatureStore, key: str, data: bytes) -> bool:
    try:
        with np.errstate(all="ignore"):
            return _check_file(store, key, data) and (
                not isinstance(store, MovieFeatureStore) or _check_results(store, key)
            )
    except FormatError, ArithmeticError, LookupError, TypeError, ValueError:
        return False  # a corrupt header can give a field any type or shape


def _check_file(store: FeatureStore, key: str, data: bytes) -> bool:
    if key in HANDCRAFTED_KEYS:
        handcrafted = HandcraftedFeatures.from_bytes(data)
        return handcrafted.key == key and invariants.check_handcrafted(handcrafted)
    features = Features.from_bytes(data)
    if features.settings.key != key or not invariants.check_features(features):
        return False
    if isinstance(store, MovieFeatureStore) and key == store.get_shots_key():
        shots = store.movie.shots.order_by("number").values_list("start_s", "end_s", "transition")
        return list(shots) == features.shots
    return True


def _check_results(store: MovieFeatureStore, key: str) -> bool:
    """Return whether every result that was computed from this file is reproduced from it."""
    for result in store.movie.results.select_related("version"):
        try:
            model = registry.load_version(result.version)
        except SetupError:
            continue
        if key in (
            requirements := FeatureRequirements.from_model(model)
        ).keys and store.has_features(requirements):
            tracks = model.compute_tracks(store.get_loader(requirements)())
            stored = result.tracks.filter(concept__in=list(tracks.values))
            pairs = [(track.values, tracks.values[track.concept_id]) for track in stored]
            pairs.append((result.loudness_db, tracks.loudness_db))
            if not all(np.allclose(*pair, **TRACK_TOLERANCE, equal_nan=True) for pair in pairs):
                return False
    return True
