"""List the unreviewed scenes of many movies, and decide or undo a batch as a whole."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction

from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.cursor import Cursor
from mediaindex.core.errors import ConflictError
from mediaindex.models import Change, Movie, Scene, User
from mediaindex.models.catalogue import has_location
from mediaindex.models.review import SceneState
from mediaindex.review import decisions
from mediaindex.search import Query, Search, Unit

MAX_BATCH_SIZE = 100


class TriagePage(NamedTuple):
    scenes: list[Scene]
    next: Cursor | None
    total: int
    is_total_exact: bool


def get_page(query: Query, after: Cursor | None, limit: int) -> TriagePage:
    """Return the unreviewed scenes that match `query`, best first."""
    search = Search(replace(query, chosen_unit=Unit.SEGMENT, review=(SceneState.UNREVIEWED,)))
    page = search.get_page(after, limit)
    unreviewed = Scene.objects.filter(state=SceneState.UNREVIEWED).select_related("movie")
    scenes = unreviewed.in_bulk([hit.id for hit in page.hits])
    ranked = [scenes[hit.id] for hit in page.hits if hit.id in scenes]
    return TriagePage(ranked, page.next, search.counts.total, search.counts.exact)


@transaction.atomic
def decide_scenes(
    revisions: Mapping[int, int], user: User, verdict: str, severity: str = ""
) -> list[Change]:
    """Decide every scene in `revisions`, which is by id, or none, with `ConflictError`."""
    listed = Scene.objects.filter(has_location("movie"), id__in=revisions)
    _lock_movies(scene.movie for scene in listed.select_related("movie"))
    scenes = list(listed.select_related("movie", "reviewer").order_by("movie", "start_s"))
    if len(scenes) < len(revisions):
        raise ConflictError("One of these scenes no longer exists, so none was decided.")
    for scene in scenes:
        if scene.revision != revisions[scene.id] or scene.decision_id:
            cause = f"{scene.reviewer} has decided" if scene.reviewer else "There is a change to"
            raise ConflictError(
                f"{cause} {scene.movie.title} at {scene.timecode_in}, so none was decided."
            )
    decided = [
        decisions.save_decision(scene, scene.revision, user, verdict=verdict, severity=severity)
        for scene in scenes
    ]
    return list(Change.objects.filter(added__in=[scene.decision for scene in decided]))


@transaction.atomic
def undo_changes(change_ids: Sequence[int], user: User) -> None:
    """Undo every change, or raise `ConflictError` and undo none."""
    listed = Change.objects.filter(has_location("movie"), id__in=change_ids)
    changes = list(listed.select_related("movie").order_by("-id"))
    if len(changes) < len(set(change_ids)):
        raise ConflictError("One of these changes no longer exists, so none was undone.")
    _lock_movies(change.movie for change in changes)
    for change in changes:
        try:
            decisions.undo_change(change, user)
        except ConflictError as error:
            raise ConflictError(f"Nothing was undone. {change.movie.title}: {error}") from error


def _lock_movies(movies: Iterable[Movie]) -> None:
    """Lock in id order, so that two batches can't deadlock."""
    for movie in sorted(set(movies), key=lambda movie: movie.id):
        lock_movie(movie)
