"""The immutable description of a search."""

from dataclasses import dataclass
from typing import NamedTuple

from analysis.core.concepts import THRESHOLD, VIOLENCE
from mediaindex.core.cursor import Cursor
from mediaindex.models.review import SceneState
from mediaindex.models.search import Unit

DEFAULT_LIMIT = 50
MAX_LIMIT = 1000
# The `review` value that matches every hit, including rejected ones and those outside any scene.
ALL_STATES = "all"
# The `rating` value that matches the movies that are not signed off with a rating.
NO_RATING = "none"
MOVIE_FILTERS = (
    *("film", "title", "identifier", "collection", "min_year", "max_year", "signed_off"),
    *("rating", "assignee", "assigned", "detail"),
)


class DetailFilter(NamedTuple):
    """An imported column's whole value. An empty `value` matches the movies that have none."""

    column: str
    value: str


class ConceptFilter(NamedTuple):
    concept: str
    score: float = THRESHOLD


class RankedRow(NamedTuple):
    """A match's sort key and ids, before its details are loaded."""

    score: float
    item: int
    movie: int
    slot: int
    """The slot of the entry whose still is displayed, unless `shot` is set."""
    shot: int | None = None
    """In a similarity ranking of scenes or movies, the nearest shot."""

    def is_after(self, cursor: Cursor) -> bool:
        return (-self.score, self.item) > (-cursor.score, cursor.id)


@dataclass(frozen=True)
class Query:
    text: str = ""
    like: int | None = None
    dialogue: str = ""
    all_of: tuple[ConceptFilter, ...] = ()
    any_of: tuple[ConceptFilter, ...] = ()
    none_of: tuple[ConceptFilter, ...] = ()
    not_analysed: tuple[str, ...] = ()
    min_violence: float | None = None
    max_violence: float | None = None
    min_length: float | None = None
    max_length: float | None = None
    review: tuple[str, ...] = ()
    severity: tuple[str, ...] = ()
    saved: int | None = None
    since: int = 0
    """With `saved`, only the hits that this saved search found after generation `since`."""
    film: int | None = None
    title: str = ""
    identifier: str = ""
    collection: str = ""
    min_year: int | None = None
    max_year: int | None = None
    signed_off: bool | None = None
    rating: tuple[str, ...] = ()
    """Lower-case names, or `NO_RATING`."""
    assignee: str = ""
    assigned: bool | None = None
    detail: tuple[DetailFilter, ...] = ()
    chosen_unit: Unit | None = None
    has_cutoff: bool = True
    """Whether a similarity ranking ends after `ranking.EXACT_COUNT_LIMIT` matches."""

    @property
    def by_picture(self) -> bool:
        return bool(self.text) or self.like is not None

    @property
    def by_content(self) -> bool:
        """Whether it has an image, dialogue or concept criterion, which needs no violence."""
        return bool(self.by_picture or self.dialogue or self.all_of or self.any_of)

    @property
    def default_unit(self) -> Unit:
        """Segments exist only where violence passes the threshold; other queries need shots."""
        is_bounded = self.min_violence is not None or self.max_violence is not None
        includes_low_scores = is_bounded and (self.min_violence or 0) < THRESHOLD
        return Unit.SHOT if self.by_content or includes_low_scores else Unit.SEGMENT

    @property
    def unit(self) -> Unit:
        return self.chosen_unit or self.default_unit

    @property
    def states(self) -> tuple[str, ...]:
        """The review states to filter by. Empty means no filter."""
        return () if ALL_STATES in self.review else self.review

    @property
    def has_only_exclusions(self) -> bool:
        """Whether no filter requires a minimum score, dialogue or a review state."""
        by_review = self.states or self.severity or self.saved
        return not (self.all_of or self.any_of or self.min_violence or self.dialogue or by_review)

    @property
    def has_only_movie_filters(self) -> bool:
        """Whether it has no criterion on what a movie contains."""
        ignored = (*MOVIE_FILTERS, "chosen_unit", "has_cutoff")
        return self == Query(**{name: getattr(self, name) for name in ignored})

    @property
    def hidden_state(self) -> str | None:
        """The state to exclude by default: `rejected`, if the query searches for violence."""
        by_violence = self.min_violence or not self.by_content
        is_hidden = by_violence and not self.review and self.unit != Unit.FILM
        return SceneState.REJECTED.value if is_hidden else None

    @property
    def concepts(self) -> list[str]:
        """The concepts whose scores decide what matches."""
        names = [
            concept_filter.concept for concept_filter in (*self.all_of, *self.any_of, *self.none_of)
        ]
        is_bounded = self.min_violence is not None or self.max_violence is not None
        if is_bounded or not (names or self.by_picture or self.dialogue):
            names.append(VIOLENCE)
        return list(dict.fromkeys(names))
