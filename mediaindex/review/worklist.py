"""The review queue: movies by review stage."""

from collections import Counter
from typing import NamedTuple

from django.db import models
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Value

from mediaindex.core.cursor import Cursor
from mediaindex.models import Movie, Scene, SignOff
from mediaindex.models.catalogue import has_location
from mediaindex.models.review import SceneState, SignOffState


class ReviewStage(models.TextChoices):
    TO_REVIEW = "to_review", "To review"
    TO_SIGN = "to_sign", "Ready to sign off"
    SIGNED = "signed", "Signed off"


class WorklistRow(NamedTuple):
    movie: Movie
    scene: Scene | None
    """The top-ranked unreviewed scene or, if there is none, the top-ranked violent one."""
    to_review: int
    violent: int
    sign_off: SignOff | None


class WorklistPage(NamedTuple):
    rows: list[WorklistRow]
    next: Cursor | None


def get_page(stage: str, limit: int, after: Cursor | None = None) -> WorklistPage:
    """Return one page: by descending scene rank for `TO_REVIEW`, otherwise newest movie first."""
    cursors = [Cursor(*key) for key in _list_sort_keys(stage, after)[: limit + 1]]
    rows = load_rows([cursor.id for cursor in cursors[:limit]])
    return WorklistPage(rows, cursors[limit - 1] if len(cursors) > limit else None)


def load_rows(ids: list[int]) -> list[WorklistRow]:
    """Return a row for each movie id, in a constant number of queries."""
    movies = Movie.objects.select_related("assignment__assignee").in_bulk(ids)
    signed = SignOff.objects.select_related("reviewer", "version", "rating").defer(
        "version__evaluation"
    )
    sign_offs = signed.in_bulk(ids)
    scenes = Scene.objects.filter(movie__in=ids).exclude(state=SceneState.REJECTED)
    unreviewed = Q(state=SceneState.UNREVIEWED)
    to_review, violent = (
        _count_by_movie(scenes.filter(condition)) for condition in (unreviewed, ~unreviewed)
    )
    candidates = scenes.alias(is_decided=~unreviewed).order_by("movie", "is_decided", "-rank", "id")
    top_scenes = {s.movie_id: s for s in candidates.distinct("movie")}
    return [
        WorklistRow(
            movies[movie_id],
            top_scenes.get(movie_id),
            to_review[movie_id],
            violent[movie_id],
            sign_offs.get(movie_id),
        )
        for movie_id in ids
        if movie_id in movies
    ]


def _count_by_movie(scenes: QuerySet[Scene]) -> Counter[int]:
    return Counter(dict(scenes.values_list("movie").annotate(Count("id"))))


def _list_sort_keys(stage: str, after: Cursor | None) -> QuerySet:
    unreviewed = Scene.objects.filter(state=SceneState.UNREVIEWED)
    if stage == ReviewStage.TO_REVIEW:
        # Select each movie's top-ranked scene, so that the scene rank index provides the order.
        rank = OuterRef("rank")
        ranks_higher = Q(rank__gt=rank) | Q(rank=rank, id__gt=OuterRef("id"))
        top_scenes = unreviewed.exclude(
            Exists(unreviewed.filter(ranks_higher, movie=OuterRef("movie")))
        )
        top_scenes = top_scenes.filter(has_location("movie"))
        if after:
            top_scenes = top_scenes.filter(rank__lte=after.score)
            top_scenes = top_scenes.exclude(rank=after.score, movie__lte=after.id)
        return top_scenes.order_by("-rank", "movie").values_list("rank", "movie")

    signed = Exists(SignOff.objects.filter(movie=OuterRef("id"), state=SignOffState.SIGNED))
    reviewed = ~Exists(unreviewed.filter(movie=OuterRef("id")))
    movies = Movie.objects.listed().filter(
        signed if stage == ReviewStage.SIGNED else ~signed & reviewed
    )
    if after:
        movies = movies.filter(id__lt=after.id)
    return movies.order_by("-id").values_list(Value(0), "id")
