"""How much of the catalogue is cleared: signed off with a rating."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Case, Count, F, QuerySet, Sum, When

from mediaindex.models import Movie, Rating
from mediaindex.models.review import SignOffState


class RatingCount(NamedTuple):
    name: str
    movie_count: int


@dataclass
class ClearanceTotals:
    collection: str = ""
    movie_count: int = 0
    duration_s: float = 0.0
    _counts: Counter[tuple[int, str]] = field(default_factory=Counter)

    @property
    def hours(self) -> float:
        return self.duration_s / 3600

    @property
    def ratings(self) -> list[RatingCount]:
        """The cleared movies by rating, by ascending age."""
        return [RatingCount(name, count) for (_, name), count in sorted(self._counts.items())]

    @property
    def cleared_count(self) -> int:
        return self._counts.total()

    @property
    def cleared_fraction(self) -> float:
        return self.cleared_count / max(self.movie_count, 1)

    @property
    def cleared_percent(self) -> int:
        """Rounded down, so that 100 means every movie."""
        return 100 * self.cleared_count // max(self.movie_count, 1)

    def add_group(self, age: int | None, rating: str, movie_count: int, duration_s: float) -> None:
        self.movie_count += movie_count
        self.duration_s += duration_s
        if age is not None:
            self._counts[age, rating] += movie_count


def get_rating(movie: Movie) -> Rating | None:
    """Return the rating that the movie is cleared with. Select `sign_off__rating` for many."""
    sign_off = getattr(movie, "sign_off", None)
    return sign_off.rating if sign_off and sign_off.state == SignOffState.SIGNED else None


def sum_totals(movies: QuerySet[Movie]) -> ClearanceTotals:
    totals = ClearanceTotals()
    for group in _group_by_rating(movies):
        totals.add_group(*group)
    return totals


def sum_totals_by_collection(movies: QuerySet[Movie]) -> list[ClearanceTotals]:
    """Return each collection's totals, by name. Movies in no collection come last."""
    totals = defaultdict[str, ClearanceTotals](ClearanceTotals)
    for collection, *group in _group_by_rating(movies, "collection"):
        totals[collection].collection = collection
        totals[collection].add_group(*group)
    return sorted(totals.values(), key=lambda row: (not row.collection, row.collection.casefold()))


def _group_by_rating(movies: QuerySet[Movie], *fields: str) -> Iterable[tuple]:
    age = Case(When(sign_off__state=SignOffState.SIGNED, then=F("sign_off__rating__min_age")))
    groups = movies.annotate(age=age).values_list(*fields, "age", "sign_off__rating__name")
    return groups.annotate(Count("id"), Sum("duration_s")).order_by()
