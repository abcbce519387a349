"""Shot embeddings. A movie has one set, from the picture encoder of its current result.

Vectors of different encoders are not comparable, so queries use only those of production's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from analysis.core.feature_settings import Pretrained
from analysis.features.projection import Projection, load_projections
from analysis.features.record import Features
from analysis.shots import Shot
from mediaindex.catalogue.weights import load_cached_model
from mediaindex.core import vectors
from mediaindex.models import FeatureSet, ModelVersion, Movie, ShotCode, ShotEmbedding
from mediaindex.models.registry import Stage


def get_production_encoder() -> Pretrained:
    """Return production's picture encoder. Raise `SetupError` if its weights are unreadable."""
    versions = ModelVersion.objects.values_list("name", "checksum")
    return load_cached_model(*versions.get(stage=Stage.PRODUCTION)).settings.picture_encoder


def get_encoder_name(encoder: Pretrained) -> str:
    """Return the value of `FeatureSet.picture_encoder`."""
    return f"{encoder.name}@{encoder.revision}"


def get_projection(encoder: Pretrained) -> Projection | None:
    """Return None if `encoder`'s embeddings have no codes."""
    return load_projections().get(get_encoder_name(encoder))


def list_embedded_feature_sets(encoder: Pretrained) -> QuerySet[FeatureSet]:
    """Return the feature sets of `encoder` that have shot embeddings: at most one per movie."""
    has_embeddings = Exists(ShotEmbedding.objects.filter(feature_set=OuterRef("pk")))
    return FeatureSet.objects.filter(has_embeddings, picture_encoder=get_encoder_name(encoder))


def has_other_encoder(movie: Movie, encoder: Pretrained) -> bool:
    """Return whether the movie has shot embeddings that are not from `encoder`."""
    other_sets = movie.feature_sets.exclude(picture_encoder=get_encoder_name(encoder))
    return other_sets.filter(embeddings__isnull=False).exists()


def replace_embeddings(movie: Movie, features: Features) -> None:
    """Average the frame embeddings in `features` over the movie's stored shots, and store them.

    Call in a transaction, after the `FeatureSet` of `features` is created.
    """
    feature_set = movie.feature_sets.get(settings_key=features.settings.key)
    rows = movie.shots.order_by("number").values_list("id", *Shot._fields)
    shots_by_id = {shot_id: Shot(*fields) for shot_id, *fields in rows}
    averages = replace(features, shots=list(shots_by_id.values())).compute_shot_embeddings()
    by_shot = {id_: row for id_, row in zip(shots_by_id, averages, strict=True) if row is not None}
    for model in (ShotEmbedding, ShotCode):
        model.objects.filter(feature_set__movie=movie).delete()
    if by_shot:
        keys = [(shot_id, feature_set.id) for shot_id in by_shot]
        store_embeddings(keys, np.array([*by_shot.values()]), features.settings.picture_encoder)


def store_embeddings(
    keys: Sequence[tuple[int, int]], embeddings: np.ndarray, encoder: Pretrained
) -> None:
    """Insert `embeddings` and their codes. Each of `keys` is a shot id and a feature set id."""
    vectors.copy_vectors(ShotEmbedding._meta.db_table, keys, embeddings)
    if projection := get_projection(encoder):
        codes = projection.compress_embeddings(embeddings)
        vectors.copy_vectors(ShotCode._meta.db_table, keys, codes)
