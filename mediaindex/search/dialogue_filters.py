"""Conditions on the search index from a query's dialogue and word lists."""

import json
from collections.abc import Collection, Iterable
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import (
    BooleanField,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull

from mediaindex.dialogue import matching
from mediaindex.models import Line, Scene, Subtitles
from mediaindex.models.dialogue import WordList
from mediaindex.models.search import Unit
from mediaindex.search.query import ConceptFilter, Query
from mediaindex.search.scope import MovieScope

# By the number of matching lines, a search does the least work if it:
# up to this many, looks up the entry of each line's item;
_MAX_LOOKED_UP = 20_000
# up to this many, reads the entries in ranking order against a hash table of those items;
_MAX_HASHED = 100_000
# and otherwise reads them in ranking order and looks up each one's lines.

_LINE_COLUMNS = {Unit.SHOT: "shot", Unit.FILM: "movie"}
_OVERLAPS_OUTER = Q(
    movie=OuterRef("movie"), start_s__lt=OuterRef("end_s"), end_s__gt=OuterRef("start_s")
)


class DialogueFilters:
    """A query names a word list wherever it could name a concept."""

    def __init__(self, query: Query, scope: MovieScope, concepts: Collection[str]) -> None:
        self._query, self._scope = query, scope
        names = {each.concept for each in (*query.all_of, *query.any_of, *query.none_of)}
        names = names.union(query.not_analysed).difference(concepts)
        self.word_lists = {each.name: each for each in WordList.objects.filter(name__in=names)}
        """Those that the query names."""
        self._required = [
            *([matching.match_query(query.dialogue)] if query.dialogue else ()),
            *self._select_conditions(query.all_of),
        ]
        self._alternatives = self._select_conditions(query.any_of)

    @property
    def is_used(self) -> bool:
        return bool(self._required or self.word_lists)

    @property
    def line_filter(self) -> Q:
        """The condition on the lines that a hit quotes. It is empty if there can be none."""
        return reduce(or_, (*self._required, *self._alternatives), Q())

    @cached_property
    def any_filter(self) -> Q:
        """The condition that one of the word lists in `any_of` marks the item, if there are any."""
        return self._has_line(reduce(or_, self._alternatives)) if self._alternatives else Q()

    def build_filter(self) -> Q:
        """Return every condition but `any_filter`."""
        conditions = list(map(self._has_line, self._required))
        if excluded := self._select_conditions(self._query.none_of):
            conditions.append(~self._has_line(reduce(or_, excluded)))
        for name, word_list in self.word_lists.items():
            is_checked = Q(movie__in=list_checked_subtitles(word_list).values("movie"))
            if name in dict(self._query.none_of):
                conditions.append(is_checked)
            if name in self._query.not_analysed:
                conditions.append(~is_checked)
        return reduce(and_, conditions, Q())

    def _select_conditions(self, filters: Iterable[ConceptFilter]) -> list[Q]:
        word_lists = (self.word_lists[name] for name, _ in filters if name in self.word_lists)
        return list(map(matching.match_word_list, word_lists))

    def _has_line(self, condition: Q) -> Q:
        """Each form leaves PostgreSQL one plan, since it misjudges how soon a ranking ends."""
        lines = Line.objects.filter(condition, self._scope.build_filter())
        unit = self._query.unit
        # A similarity ranking tests every entry.
        if not self._query.by_picture and _estimate_count(lines) > _MAX_HASHED:
            return Q(IsNull(Subquery(_select_entry_lines(lines, unit)[:1]), False))
        ids = _aggregate_item_ids(lines, unit)
        if ids.count(",") < _MAX_LOOKED_UP:
            return Q(RawSQL("item = ANY(%s::bigint[])", [ids], BooleanField()))
        return Q(RawSQL("(item IN (SELECT unnest(%s::bigint[]))) IS TRUE", [ids], BooleanField()))


def _select_entry_lines(lines: QuerySet[Line], unit: Unit) -> QuerySet[Any]:
    """Return a subquery that has a row if the outer query's entry has one of `lines`."""
    if unit != Unit.SEGMENT:
        return lines.filter(**{_LINE_COLUMNS[unit]: OuterRef("item")}).values("id")
    first_line = Subquery(lines.filter(_OVERLAPS_OUTER).values("id")[:1])
    return Scene.objects.filter(IsNull(first_line, False), id=OuterRef("item")).values("id")


def _aggregate_item_ids(lines: QuerySet[Line], unit: Unit) -> str:
    """Return the items that have one of `lines` as an SQL array, which costs Python nothing."""
    if unit == Unit.SEGMENT:
        scenes = ArraySubquery(Scene.objects.filter(_OVERLAPS_OUTER).order_by().values("id"))
        items = lines.values_list(Func(scenes, function="unnest", output_field=IntegerField()))
    else:
        items = lines.values_list(_LINE_COLUMNS[unit])
    ids = ArraySubquery(items.distinct() if unit == Unit.FILM else items)
    first_row = Line.objects.values_list(Cast(ids, TextField()), flat=True)[:1]  # any row serves
    return next(iter(first_row), None) or "{}"  # NULL if Django knows that `lines` is empty


def list_checked_subtitles(word_list: WordList) -> QuerySet[Subtitles]:
    """Return those that hold all of a movie's dialogue, in a language that `word_list` is for."""
    return Subtitles.objects.filter_covering().filter(matching.match_language(word_list))


def _estimate_count(lines: QuerySet[Line]) -> int:
    """PostgreSQL's statistics have the frequency of each common word."""
    plan = lines.values("id").explain(format="json")
    return json.loads(plan)[0]["Plan"]["Plan Rows"] if plan else 0
