"""Rank by the similarity of shot embeddings to a text or to another shot.

A scan of the shots' short codes gives a shortlist, which the full embeddings then rank. Scores are
therefore exact, and filters apply before the shortlist is cut. See docs/search.md.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Exists, FloatField, Func, Min, OuterRef, QuerySet, Subquery
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from analysis.core.feature_settings import Pretrained
from mediaindex.catalogue.embeddings import (
    get_production_encoder,
    get_projection,
    list_embedded_feature_sets,
)
from mediaindex.models import FeatureSet, ShotCode, ShotEmbedding, Slot
from mediaindex.models.search import Unit
from mediaindex.search import embedder
from mediaindex.search.query import Query, RankedRow
from mediaindex.search.query_builder import QueryBuilder
from mediaindex.search.scope import is_in_array, list_searchable_movies

# Shots on the shortlist for each one that is ranked.
SHORTLIST_FACTOR = 4
# MIN over these arrays gives the smallest distance together with its shot id.
_DISTANCE_AND_SHOT = Func(
    "distance", "shot", template="ARRAY[%(expressions)s]", output_field=ArrayField(FloatField())
)
# OFFSET forces a lookup for each shot. Otherwise PostgreSQL hashes every code, on disk.
_SCENE_SHOTS_SQL = """
SELECT shot, item
FROM (SELECT unnest(shots) AS shot, item FROM ({scenes}) entries) scenes,
LATERAL (SELECT distance FROM ({codes}) codes WHERE codes.shot = scenes.shot OFFSET 0) code
ORDER BY distance, shot, item LIMIT %s
"""


class NearestRows(NamedTuple):
    rows: list[RankedRow]
    is_complete: bool
    """Whether `rows` holds every match."""


def list_searchable_embeddings(encoder: Pretrained) -> QuerySet[ShotEmbedding]:
    """Return the embeddings from `encoder` of the shots of all searchable movies."""
    feature_sets = list_embedded_feature_sets(encoder).filter(movie__in=list_searchable_movies())
    return ShotEmbedding.objects.filter(feature_set__in=feature_sets)


class SimilarityQuery:
    def __init__(self, builder: QueryBuilder) -> None:
        self._builder, query = builder, builder.query
        self._unit, self._reference_shot_id = query.unit, query.like or 0
        self._encoder = get_production_encoder()
        rows = list_embedded_feature_sets(self._encoder).filter(builder.scope.build_filter())
        if query.unit == Unit.FILM:
            rows = rows.filter(movie__in=builder.select_violence_entries().values("item"))
        # Keyed by the id of the feature set that has the embeddings.
        self._movie_ids = dict(rows.values_list("id", "movie"))

    def find_leading(self, shot_count: int) -> NearestRows:
        """Return the matches that hold the nearest `shot_count` shots, best first."""
        shortlist, is_complete = self._find_shortlist(shot_count * SHORTLIST_FACTOR)
        if not shortlist:
            return NearestRows([], True)
        embeddings = self._embeddings.filter(is_in_array("shot", dict(shortlist)))
        shots = {row[1]: row for row in embeddings.values_list("distance", "shot", "feature_set")}
        # A shot is missing if its movie was deleted since the shortlist was read.
        ranked: list[Any] = sorted((*shots[id_], item) for id_, item in shortlist if id_ in shots)
        best: dict[int, RankedRow] = {}
        for distance, shot, feature_set, item in ranked if is_complete else ranked[:shot_count]:
            movie = self._movie_ids[feature_set]
            row = (
                RankedRow(-distance, shot, movie, Slot.VIOLENCE)
                if self._unit == Unit.SHOT
                else RankedRow(-distance, item or movie, movie, Slot.VIOLENCE, shot)
            )
            best.setdefault(row.item, row)
        return NearestRows(_sort_rows(best.values()), is_complete)

    def find_nearest(self, limit: int) -> list[RankedRow]:
        """Return the best `limit` matches, or all if there are fewer."""
        if self._unit == Unit.SHOT or not self._movie_ids:
            return self.find_leading(limit).rows[:limit]
        return _sort_rows(map(self._to_ranked, self._rank()[:limit]))

    def iterate_all(self, *, by_movie: bool) -> Iterator[RankedRow]:
        """Stream every match: closest first, or grouped by movie."""
        if not self._movie_ids:
            return iter(())
        rows = self._rank()
        if by_movie:
            rows = rows.order_by("movie" if self._unit == Unit.SEGMENT else "feature_set")
        return map(self._to_ranked, rows.iterator())

    def count_matches(self) -> int:
        """Count what passes the filters and has an embedding, without computing distances."""
        if not self._movie_ids:
            return 0
        if self._unit == Unit.SEGMENT:
            return self._filter_scenes().count()
        if self._unit == Unit.SHOT:
            return self._filter_shots(self._embeddings).count()
        embeddings = ShotEmbedding.objects.filter(feature_set=OuterRef("pk")).exclude(
            shot=self._reference_shot_id
        )
        return FeatureSet.objects.filter(
            is_in_array("id", self._movie_ids), Exists(embeddings)
        ).count()

    @cached_property
    def _query_vector(self) -> np.ndarray:
        return _get_query_vector(self._builder.query, self._encoder)

    @cached_property
    def _embeddings(self) -> QuerySet[Any]:
        return self._annotate_distance(ShotEmbedding.objects.all(), self._query_vector)

    @cached_property
    def _codes(self) -> QuerySet[Any]:
        """The rows that a shortlist is drawn from."""
        if not (projection := get_projection(self._encoder)):
            return self._embeddings
        query_code = projection.project_query(self._query_vector)
        return self._annotate_distance(ShotCode.objects.all(), query_code)

    def _annotate_distance(self, rows: QuerySet[Any], query_vector: np.ndarray) -> QuerySet[Any]:
        others = rows.exclude(shot=self._reference_shot_id)
        return others.annotate(distance=MaxInnerProduct("vector", HalfVector(query_vector)))

    def _find_shortlist(self, size: int) -> tuple[list[tuple[int, int | None]], bool]:
        """Return pairs of a shot and its scene if any, and whether no match is left out."""
        if not self._movie_ids:  # which also skips loading the text encoder
            return [], True
        if self._unit == Unit.SEGMENT:
            pairs = self._find_scene_shots(size)
            return pairs, len(pairs) < size
        codes, builder = self._filter_movies(self._codes), self._builder
        if self._unit == Unit.SHOT and builder.filters_items:
            if builder.query.has_only_exclusions:  # most shots pass, so avoid the join
                nearest = _list_nearest_shots(codes, size)
                entries = builder.select_violence_entries().filter(is_in_array("item", nearest))
                passing = list(entries.values_list("item", flat=True))
                if len(passing) >= size // 2 or len(nearest) < size:
                    return [(shot, None) for shot in passing], len(nearest) < size
            codes = self._filter_shots(self._codes)
        nearest = _list_nearest_shots(codes, size)
        return [(shot, None) for shot in nearest], len(nearest) < size

    def _find_scene_shots(self, size: int) -> list[tuple[int, int | None]]:
        """In SQL, since the ORM can't join on the elements of an array."""
        codes = self._codes.values("shot", "distance")
        scenes = self._builder.select_violence_entries().values("shots", "item")
        scenes = scenes.filter(is_in_array("movie", self._movie_ids.values()))
        try:
            codes_sql, codes_parameters = codes.query.sql_with_params()
            scenes_sql, scenes_parameters = scenes.query.sql_with_params()
        except EmptyResultSet:
            return []
        with connection.cursor() as cursor:
            cursor.execute(
                _SCENE_SHOTS_SQL.format(codes=codes_sql, scenes=scenes_sql),
                [*scenes_parameters, *codes_parameters, size],
            )
            return cursor.fetchall()

    def _rank(self) -> QuerySet[Any]:
        """Return the matches by their full embeddings, closest first, for `_to_ranked`."""
        if self._unit == Unit.SHOT:
            shots = self._filter_shots(self._embeddings).order_by("distance", "shot")
            return shots.values_list("distance", "shot", "feature_set")
        if self._unit == Unit.FILM:
            rows = self._filter_movies(self._embeddings).values_list("feature_set")
            return rows.annotate(best=Min(_DISTANCE_AND_SHOT)).order_by("best")
        scene_embeddings = self._embeddings.filter(is_in_array("shot", OuterRef("shots")))
        best = Subquery(scene_embeddings.values(pair=Func(_DISTANCE_AND_SHOT, function="MIN")))
        scenes = self._filter_scenes().annotate(best=best).order_by("best", "item")
        return scenes.values_list("best", "item", "movie")

    def _to_ranked(self, row: tuple[Any, ...]) -> RankedRow:
        if self._unit == Unit.SHOT:
            distance, shot, feature_set = row
            return RankedRow(-distance, shot, self._movie_ids[feature_set], Slot.VIOLENCE)
        if self._unit == Unit.FILM:
            feature_set, (distance, shot) = row
            item = movie = self._movie_ids[feature_set]
        else:
            (distance, shot), item, movie = row
        return RankedRow(-distance, item, movie, Slot.VIOLENCE, int(shot))

    def _filter_movies(self, shots: QuerySet[Any]) -> QuerySet[Any]:
        return shots.filter(is_in_array("feature_set", self._movie_ids))

    def _filter_shots(self, shots: QuerySet[Any]) -> QuerySet[Any]:
        if not self._builder.filters_items:
            return self._filter_movies(shots)
        first, *others = (part.values("item") for part in self._builder.build_partitions())
        matching = first.union(*others, all=True) if others else first
        return self._filter_movies(shots).filter(shot__in=matching)

    def _filter_scenes(self) -> QuerySet[Any]:
        has_embedding = Exists(self._embeddings.filter(is_in_array("shot", OuterRef("shots"))))
        in_movies = is_in_array("movie", self._movie_ids.values())
        return self._builder.select_violence_entries().filter(in_movies, has_embedding)


def _list_nearest_shots(shots: QuerySet[Any], limit: int) -> list[int]:
    return list(shots.order_by("distance", "shot").values_list("shot", flat=True)[:limit])


def _sort_rows(rows: Iterable[RankedRow]) -> list[RankedRow]:
    return sorted(rows, key=lambda row: (-row.score, row.item))


def _get_query_vector(query: Query, encoder: Pretrained) -> np.ndarray:
    if query.like is None:
        return embedder.embed_text(query.text, encoder)
    return np.array(ShotEmbedding.objects.values_list("vector", flat=True).get(shot=query.like))
