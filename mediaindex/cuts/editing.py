"""Load and save a movie's cut version. Ranges are of frame indices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from analysis.core.spans import Span
from mediaindex.catalogue import frames
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.models import CutVersion, Movie, Rating, Scene, User
from mediaindex.models.review import Action, SceneState

# One more range than this is kept, and an EDL has at most 999 events.
MAX_REMOVALS = 998


@dataclass(frozen=True)
class Cut:
    movie: Movie
    removed: Sequence[range]
    """Sorted and disjoint."""
    target: Rating | None = None
    saved: CutVersion | None = None

    @cached_property
    def kept(self) -> list[range]:
        return frames.subtract_ranges(frames.get_all_frames(self.movie), self.removed)

    @property
    def duration_s(self) -> float:
        return float(sum(map(len, self.kept)) / self.movie.timecode.rate)

    @property
    def revision(self) -> int:
        """The id of the change that saved it, or 0."""
        return self.saved.change_id if self.saved else 0

    @property
    def title(self) -> str:
        return f"{self.movie.title}, cut{f' for {self.target}' if self.target else ''}"


def build_cut(
    movie: Movie,
    spans: Iterable[Span],
    target: Rating | None = None,
    saved: CutVersion | None = None,
) -> Cut:
    removed = frames.merge_ranges(frames.to_frames(movie, span) for span in spans)
    return Cut(movie, removed, target, saved)


def load_cut(movie: Movie) -> Cut:
    return choose_cut(movie, get_saved_versions().filter(movie=movie).first(), movie.scenes.all())


def choose_cut(movie: Movie, saved: CutVersion | None, scenes: Iterable[Scene]) -> Cut:
    """Return the saved cut or, without one, the cut that removes every confirmed scene."""
    if saved:
        return build_cut(movie, (Span(*pair) for pair in saved.removed_spans), saved.rating, saved)
    return build_cut(movie, (s.span for s in scenes if s.state == SceneState.CONFIRMED))


def get_saved_versions() -> QuerySet[CutVersion]:
    return CutVersion.objects.select_related("rating", "change__user")


@transaction.atomic
def save_cut(cut: Cut, revision: int, user: User) -> Cut:
    """Replace the movie's cut. Raise `ConflictError` unless `revision` is the saved one's."""
    movie = cut.movie
    _lock_cut(movie, revision)
    if not cut.kept:
        raise ValidationError("A cut version must keep at least one frame.")
    if len(cut.removed) > MAX_REMOVALS:
        raise ValidationError(f"A cut version can have at most {MAX_REMOVALS} removals.")
    ranges = ", ".join("–".join(frames.format_frames(movie, each)) for each in cut.removed)
    purpose = f" for {cut.target}" if cut.target else ""
    summary = f"Saved a cut version{purpose} that removes {ranges or 'nothing'}"
    saved = CutVersion(
        movie=movie,
        rating=cut.target,
        removed_spans=[frames.to_span(movie, each) for each in cut.removed],
        change=movie.changes.create(action=Action.CUT, user=user, summary=summary),
    )
    saved.save()
    return replace(cut, saved=saved)


@transaction.atomic
def discard_cut(movie: Movie, revision: int, user: User) -> None:
    if not (saved := _lock_cut(movie, revision).saved):
        raise ConflictError("This film has no saved cut version.")
    saved.delete()
    movie.changes.create(action=Action.CUT, user=user, summary="Discarded the cut version")


def _lock_cut(movie: Movie, revision: int) -> Cut:
    lock_movie(movie)
    current = load_cut(movie)
    if current.revision != revision:
        action = f"{current.saved.change.user} saved" if current.saved else "Someone discarded"
        raise ConflictError(
            f"{action} this film's cut version after you loaded it, so yours was not saved."
        )
    return current
