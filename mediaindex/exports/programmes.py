"""The input of the formats that describe whole movies: their review, rating and cut version."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

from django.db.models import QuerySet

from mediaindex.cuts import editing
from mediaindex.cuts.assessment import CutAssessment, assess_cut
from mediaindex.exports.movie_hits import format_gap_warning, to_single_line
from mediaindex.models import CutVersion, Movie, Rating, Scene, SignOff
from mediaindex.models.review import SceneState, SignOffState
from mediaindex.ratings.rules import RatingScheme
from mediaindex.review import gaps

_BATCH_SIZE = 500


@dataclass(frozen=True)
class Programme:
    movie: Movie
    scenes: list[Scene]
    """In time order, without the rejected ones."""
    latest_sign_off: SignOff | None
    saved_cut: CutVersion | None
    gaps: list[str]
    """Sentences that describe what was not analysed."""
    is_analysed: bool
    """False if no part of it has a violence score."""
    scheme: RatingScheme

    @property
    def sign_off(self) -> SignOff | None:
        """The sign-off, unless it was reopened."""
        latest = self.latest_sign_off
        return latest if latest and latest.state == SignOffState.SIGNED else None

    @property
    def rating(self) -> Rating | None:
        return self.sign_off.rating if self.sign_off else None

    @property
    def status(self) -> str:
        if self.sign_off:
            return "cleared" if self.rating else "signed off, not rated"
        return "reopened" if self.latest_sign_off else "not signed off"

    @cached_property
    def cut(self) -> editing.Cut:
        return editing.choose_cut(self.movie, self.saved_cut, self.scenes)

    @cached_property
    def cut_assessment(self) -> CutAssessment:
        return assess_cut(self.cut, self.scenes, self.latest_sign_off, self.scheme)

    @property
    def cut_notices(self) -> list[str]:
        """One line for the gaps and one for the cut's problems, if there are any."""
        problems = " ".join(self.cut_assessment.problems)
        not_cleared = problems and to_single_line(f"NOT CLEARED: {problems}")
        return list(filter(None, (format_gap_warning(self.gaps), not_cleared)))

    def filter_scenes(self, state: SceneState) -> list[Scene]:
        return [scene for scene in self.scenes if scene.state == state]


def iter_programmes(
    movies: QuerySet[Movie], *, prefetches_paths: bool = True
) -> Iterator[Programme]:
    """Yield the movies by title, with a constant number of queries for each batch."""
    scheme = RatingScheme.load()
    ids = list(movies.order_by("title", "id").values_list("id", flat=True))
    queryset = Movie.objects.prefetch_related("locations" if prefetches_paths else None)
    for batch in batched(ids, _BATCH_SIZE, strict=False):
        yield from _load_programmes(queryset, batch, scheme)


def _load_programmes(
    queryset: QuerySet[Movie], ids: Sequence[int], scheme: RatingScheme
) -> Iterator[Programme]:
    movies = queryset.in_bulk(ids)
    # Read the sign-offs last, so that a change after the scenes were read shows as reopened.
    scenes = defaultdict(list)
    rows = Scene.objects.filter(movie__in=ids).exclude(state=SceneState.REJECTED).defer("scores")
    for scene in rows.select_related("decision", "reviewer").order_by("start_s"):
        if scene.movie_id in movies:
            scene.movie = movies[scene.movie_id]
            scenes[scene.movie_id].append(scene)
    cuts = editing.get_saved_versions().in_bulk(ids)
    sign_offs = SignOff.objects.select_related("reviewer", "rating").in_bulk(ids)
    coverage = gaps.describe_gaps_in_bulk(list(movies.values()))
    for movie_id in filter(coverage.__contains__, ids):
        review = scenes[movie_id], sign_offs.get(movie_id), cuts.get(movie_id)
        yield Programme(movies[movie_id], *review, *coverage[movie_id], scheme)
