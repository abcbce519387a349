"""Translate a query's filters to conditions on the search index."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from mediaindex.models import Scene, SearchIndexEntry, Slot
from mediaindex.models.search import Unit
from mediaindex.search.dialogue_filters import DialogueFilters
from mediaindex.search.item_filters import build_item_filter
from mediaindex.search.query import ConceptFilter, Query
from mediaindex.search.scope import MovieScope, is_in_array

# The slot of a concept without scores. It is past the end of every `levels` array.
_UNUSED_SLOT = 32_000
# PostgreSQL misestimates the selectivity of these filters, but not that of a list of ids.
_MAX_INLINED_BY_LENGTH = 10_000
_MAX_INLINED_MOVIES = 500


class QueryBuilder:
    def __init__(
        self, query: Query, scope: MovieScope | None = None, slots: dict[str, int] | None = None
    ) -> None:
        self.query = query
        self.scope = scope or MovieScope(query)
        self.slots: dict[str, int] = slots or dict(Slot.objects.values_list("concept", "number"))
        self.dialogue = DialogueFilters(query, self.scope, self.slots)
        self.score_query = _remove_concepts(query, self.dialogue.word_lists)
        """`query` without its word lists."""

    def replace_query(self, **changes: Any) -> QueryBuilder:
        """Return a builder for a modified query. `changes` must not alter the movie filters."""
        return QueryBuilder(replace(self.query, **changes), self.scope, self.slots)

    def build_partitions(self) -> list[QuerySet[SearchIndexEntry]]:
        """Return disjoint querysets that cover the matches, each entry under its ranking slot."""
        query = self.score_query
        if query.all_of:
            return [self._select_concept_entries(query.all_of[0])]
        if not query.any_of:
            return [self.select_violence_entries()]
        partitions = [
            self._select_concept_entries(
                concept_filter, *self._format_strongest_conditions(concept_filter)
            )
            for concept_filter in query.any_of
        ]
        if self.dialogue.any_filter:  # what only a word list matches has no score to rank by
            partitions.append(self.select_violence_entries().exclude(self._any_concept_filter))
        return partitions

    def select_violence_entries(self) -> QuerySet[SearchIndexEntry]:
        """Return every match's entry in the violence slot."""
        rows = self._select_matching().filter(
            slot=Slot.VIOLENCE, score__range=self._get_violence_range()
        )
        return rows.filter(self._build_candidate_movie_filter())

    @property
    def filters_items(self) -> bool:
        """Whether any filter other than the movie scope applies."""
        return bool(self._level_conditions or self._column_filter)

    def build_not_analysed_filter(self, concept: str) -> Q:
        return _combine_conditions([self._format_not_analysed_condition(concept)])

    def _select_concept_entries(
        self, concept_filter: ConceptFilter, *extra_conditions: str
    ) -> QuerySet[SearchIndexEntry]:
        slot = self.slots.get(concept_filter.concept, _UNUSED_SLOT)
        return self._select_matching(*extra_conditions).filter(
            slot=slot, score__gte=_to_min_level(concept_filter.score)
        )

    def _select_matching(self, *extra_conditions: str) -> QuerySet[SearchIndexEntry]:
        level_filter = _combine_conditions([*self._level_conditions, *extra_conditions])
        return SearchIndexEntry.objects.filter(
            self.scope.build_filter(), self._column_filter, level_filter, unit=self.query.unit
        )

    @cached_property
    def _level_conditions(self) -> list[str]:
        """SQL conditions on `levels`. Only integers are interpolated."""
        query, violence = self.score_query, f"levels[{Slot.VIOLENCE + 1}]"
        # Reversed, because the first concept's own entries always satisfy its condition.
        conditions = [
            self._format_min_score_condition(concept_filter)
            for concept_filter in reversed(query.all_of)
        ]
        if query.any_of and not self.dialogue.any_filter:
            conditions.append(self._format_any_condition())
        low, high = self._get_violence_range()
        if query.min_violence is not None:
            conditions.append(f"abs({violence}) >= {low}")
        if query.max_violence is not None:
            conditions.append(f"{violence} BETWEEN 0 AND {high}")
        for concept, score in query.none_of:
            conditions.append(
                f"{self._format_level(concept)} BETWEEN 0 AND {_to_min_level(score) - 1}"
            )
        return conditions + [
            self._format_not_analysed_condition(concept) for concept in query.not_analysed
        ]

    @cached_property
    def _column_filter(self) -> Q:
        query = self.query
        condition = self._build_length_filter() & self.dialogue.build_filter()
        if self.dialogue.any_filter:
            condition &= self._any_concept_filter | self.dialogue.any_filter
        condition &= build_item_filter(query)
        if query.states and query.unit == Unit.FILM:
            condition &= Q(item__in=Scene.objects.filter(state__in=query.states).values("movie"))
        elif query.states:
            condition &= Q(state__in=query.states)
        return condition & ~Q(state=query.hidden_state) if query.hidden_state else condition

    @property
    def _any_concept_filter(self) -> Q:
        return _combine_conditions([self._format_any_condition()] * bool(self.score_query.any_of))

    def _build_length_filter(self) -> Q:
        query = self.query
        bounds = {"length_s__gte": query.min_length, "length_s__lte": query.max_length}
        length_filter = Q(
            **{lookup: value for lookup, value in bounds.items() if value is not None}
        )
        if not length_filter or query.unit != Unit.SHOT:
            return length_filter
        shots = SearchIndexEntry.objects.filter(
            length_filter, unit=Unit.SHOT, slot=Slot.VIOLENCE
        ).order_by("length_s")
        return (
            _try_inline_ids(shots.values_list("item", flat=True), _MAX_INLINED_BY_LENGTH)
            or length_filter
        )

    def _build_candidate_movie_filter(self) -> Q:
        """Restrict shots to the few movies that can match `none_of` and `not_analysed`."""
        query = self.score_query
        conditions = [
            f"{self._format_level(concept_filter.concept)} IS NOT NULL"
            for concept_filter in query.none_of
        ]
        conditions += map(self._format_not_analysed_condition, query.not_analysed)
        if not conditions or query.unit != Unit.SHOT:
            return Q()
        movies = SearchIndexEntry.objects.filter(
            _combine_conditions(conditions), unit=Unit.FILM, slot=Slot.VIOLENCE
        )
        return (
            _try_inline_ids(movies.values_list("item", flat=True), _MAX_INLINED_MOVIES, "movie")
            or Q()
        )

    def _format_strongest_conditions(self, concept_filter: ConceptFilter) -> Iterator[str]:
        """Yield conditions that no other `any_of` concept scores higher. The first wins a tie."""
        own_index = self.score_query.any_of.index(concept_filter)
        for index, other in enumerate(self.score_query.any_of):
            if index != own_index:
                operator = ">=" if index < own_index else ">"
                stronger = f"abs({self._format_level(other.concept)}) {operator} score"
                yield f"({stronger} AND {self._format_min_score_condition(other)}) IS NOT TRUE"

    def _format_any_condition(self) -> str:
        return " OR ".join(map(self._format_min_score_condition, self.score_query.any_of))

    def _format_min_score_condition(self, concept_filter: ConceptFilter) -> str:
        concept, min_score = concept_filter
        return f"abs({self._format_level(concept)}) >= {_to_min_level(min_score)}"

    def _format_not_analysed_condition(self, concept: str) -> str:
        """Return the condition that `concept` is unscored in whole or in part."""
        return f"coalesce({self._format_level(concept)}, -1) < 0"

    def _format_level(self, concept: str) -> str:
        return f"levels[{self.slots.get(concept, _UNUSED_SLOT) + 1}]"

    def _get_violence_range(self) -> tuple[int, int]:
        low, high = self.query.min_violence, self.query.max_violence
        return _to_min_level(low or 0), SearchIndexEntry.FULL if high is None else -_to_min_level(
            -high
        )


def _remove_concepts(query: Query, names: Collection[str]) -> Query:
    return replace(
        query,
        all_of=tuple(each for each in query.all_of if each.concept not in names),
        any_of=tuple(each for each in query.any_of if each.concept not in names),
        none_of=tuple(each for each in query.none_of if each.concept not in names),
        not_analysed=tuple(name for name in query.not_analysed if name not in names),
    )


def _combine_conditions(conditions: Iterable[str]) -> Q:
    # PostgreSQL has no statistics for array elements, so it would expect almost no rows and sort
    # the whole table. For COALESCE it assumes a selectivity of 0.5.
    joined = " AND ".join(f"({condition})" for condition in conditions)
    return Q(RawSQL(f"coalesce({joined}, false)", (), BooleanField())) if joined else Q()


def _try_inline_ids(items: QuerySet[Any], max_count: int, field: str = "item") -> Q | None:
    ids = list(items[: max_count + 1])
    return Q(is_in_array(field, ids)) if len(ids) <= max_count else None


def _to_min_level(score: float) -> int:
    """Return the lowest integer level that is at least `score`."""
    return math.ceil(round(score * SearchIndexEntry.FULL, 6))
