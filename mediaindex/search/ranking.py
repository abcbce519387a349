"""Order, page and count the matches of a query."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from analysis.core.concepts import VIOLENCE
from mediaindex.core.cursor import Cursor
from mediaindex.models import SearchIndexEntry, Slot
from mediaindex.search.entries import THRESHOLD_LEVEL
from mediaindex.search.query import RankedRow
from mediaindex.search.query_builder import QueryBuilder
from mediaindex.search.scope import is_in_array
from mediaindex.search.similarity import SimilarityQuery

# Counts above this are estimated. It is also the cutoff of a similarity ranking.
EXACT_COUNT_LIMIT = 1000
# Without a cutoff, a similarity ranking's depth is multiplied by this until it covers the page.
_DEPTH_FACTOR = 8
# A similarity ranking counts its matches up to about this many, and estimates more.
_MAX_COUNTED_EMBEDDINGS = 20_000
_BEST_FIRST = ("-score", "item")
_COLUMNS = ("score", "item", "movie", "slot")

type Levels = Sequence[int | None]


class Total(NamedTuple):
    value: int = 0
    exact: bool = True


@dataclass(frozen=True)
class HitCounts:
    total: int
    concepts: dict[str, int]
    """For each concept, the number of matches at or above the threshold."""
    exact: bool


class ScoreRanking:
    """Ranks by score, with an ordered index scan that stops at the limit."""

    def __init__(self, builder: QueryBuilder) -> None:
        self.builder = builder
        self._partitions = builder.build_partitions()

    def get_page(self, after: Cursor | None, limit: int) -> list[RankedRow]:
        rows = _slice_after(map(_to_ranked_row, self._top_rows), after, limit)
        if len(rows) == limit or len(self._top_rows) <= EXACT_COUNT_LIMIT:
            return rows
        partitions = self._partitions
        if after:
            score = round(after.score * SearchIndexEntry.FULL)
            after_cursor = Q(score__lt=score) | Q(item__gt=after.id)
            partitions = [
                partition.filter(after_cursor, score__lte=score) for partition in partitions
            ]
        return [
            _to_ranked_row(row)
            for row in _merge_partitions(partitions, _COLUMNS, _BEST_FIRST, limit)
        ]

    def iter_rows(self, limit: int | None = None, *, by_movie: bool = False) -> Iterator[RankedRow]:
        """Stream the matches from one database snapshot, through a server-side cursor."""
        order = ("movie",) if by_movie and limit is None else _BEST_FIRST
        rows = map(
            _to_ranked_row, _merge_partitions(self._partitions, _COLUMNS, order, limit).iterator()
        )
        return iter(sorted(rows, key=lambda row: row.movie)) if by_movie and limit else rows

    def count_total(self, exact_up_to: int = 0) -> Total:
        """Count the matches; estimate above both `EXACT_COUNT_LIMIT` and `exact_up_to`."""
        max_count = max(EXACT_COUNT_LIMIT, exact_up_to)
        known_count = _merge_partitions(
            self._partitions, ("score", "item"), _BEST_FIRST, max_count + 1
        ).count()
        if known_count <= max_count:
            return Total(known_count)
        sample, fraction = self._draw_sample()
        return Total(max(_round_estimate(len(sample) / fraction), known_count), exact=False)

    @cached_property
    def counts(self) -> HitCounts:
        slots = self.builder.slots
        top_counts = _count_concepts((row[-1] for row in self._top_rows), slots)
        if len(self._top_rows) <= EXACT_COUNT_LIMIT:
            return HitCounts(len(self._top_rows), top_counts, exact=True)
        sample, fraction = self._draw_sample("levels")
        sample_counts = _count_concepts((levels for _, levels in sample), slots)
        total = _round_estimate(max(len(sample) / fraction, len(self._top_rows)))
        concepts = {
            name: min(total, _round_estimate(max(sample_counts[name] / fraction, top_counts[name])))
            for name in sample_counts
        }
        return HitCounts(total, concepts, exact=False)

    def _draw_sample(self, *columns: str) -> tuple[list[tuple[Any, ...]], float]:
        """Return rows of `sample_key` and `columns`, and the sampled fraction of the matches."""
        # `sample_key` is uniform in [0, 1), so the largest one read is the sampled fraction.
        sampled = [partition.filter(sample_key__isnull=False) for partition in self._partitions]
        sample = list(
            _merge_partitions(sampled, ("sample_key", *columns), ("sample_key",), EXACT_COUNT_LIMIT)
        )
        is_truncated = len(sample) == EXACT_COUNT_LIMIT
        return sample, sample[-1][0] if is_truncated else SearchIndexEntry.SAMPLED

    @cached_property
    def _top_rows(self) -> list[tuple[Any, ...]]:
        return list(
            _merge_partitions(
                self._partitions, (*_COLUMNS, "levels"), _BEST_FIRST, EXACT_COUNT_LIMIT + 1
            )
        )


class SimilarityRanking:
    """Ranks by embedding similarity. Every shot has one, so the ranking has a cutoff by default."""

    def __init__(self, builder: QueryBuilder) -> None:
        self.builder = builder
        self._has_cutoff = builder.query.has_cutoff
        self._similarity = SimilarityQuery(builder)
        self._leading = self._similarity.find_leading(EXACT_COUNT_LIMIT)

    def count_total(self, exact_up_to: int = 0) -> Total:
        """Count every match, including those past the cutoff. Estimate only a large number."""
        if self._leading.is_complete:
            return Total(len(self._leading.rows))
        estimate = self._estimated_total
        if estimate.value > max(_MAX_COUNTED_EMBEDDINGS, 2 * exact_up_to):
            return estimate
        return Total(self._match_count)

    def get_page(self, after: Cursor | None, limit: int) -> list[RankedRow]:
        depth = EXACT_COUNT_LIMIT
        if len(rows := _slice_after(self._leading.rows[:depth], after, limit)) == limit:
            return rows
        while True:
            best = self._find_nearest(depth)
            rows = _slice_after(best, after, limit)
            if len(rows) == limit or len(best) < depth or self._has_cutoff:
                return rows
            depth *= _DEPTH_FACTOR

    def iter_rows(self, limit: int | None = None, *, by_movie: bool = False) -> Iterator[RankedRow]:
        if limit is None and not self._has_cutoff:
            return self._similarity.iterate_all(by_movie=by_movie)
        rows = self._find_nearest(limit or EXACT_COUNT_LIMIT)
        return iter(sorted(rows, key=lambda row: row.movie) if by_movie else rows)

    @cached_property
    def counts(self) -> HitCounts:
        items = [row.item for row in self._leading.rows[:EXACT_COUNT_LIMIT]]
        total = self.count_total().value
        listed_count = min(total, EXACT_COUNT_LIMIT) if self._has_cutoff else total
        if len(items) < listed_count == total:  # every match is listed, so ignore their order
            counts = ScoreRanking(self.builder).counts
            return HitCounts(total, counts.concepts, counts.exact and counts.total == total)
        entries = SearchIndexEntry.objects.filter(
            is_in_array("item", items), unit=self.builder.query.unit, slot=Slot.VIOLENCE
        )
        concepts = _count_concepts(entries.values_list("levels", flat=True), self.builder.slots)
        if len(items) >= listed_count:
            return HitCounts(len(items), concepts, exact=True)
        factor = listed_count / len(items)
        estimates = {name: _round_estimate(count * factor) for name, count in concepts.items()}
        return HitCounts(listed_count, estimates, exact=False)

    @cached_property
    def _estimated_total(self) -> Total:
        return ScoreRanking(self.builder).count_total()

    @cached_property
    def _match_count(self) -> int:
        return self._similarity.count_matches()

    def _find_nearest(self, limit: int) -> list[RankedRow]:
        if self._leading.is_complete or len(self._leading.rows) >= limit:
            return self._leading.rows[:limit]
        return self._similarity.find_nearest(limit)


def _merge_partitions(
    partitions: list[QuerySet[SearchIndexEntry]],
    columns: Sequence[str],
    order: Sequence[str],
    limit: int | None,
) -> QuerySet[Any]:
    first, *others = (
        partition.values_list(*columns).order_by(*order)[:limit] for partition in partitions
    )
    return first.union(*others, all=True).order_by(*order)[:limit] if others else first


def _slice_after(rows: Iterable[RankedRow], after: Cursor | None, limit: int) -> list[RankedRow]:
    return list(islice((row for row in rows if not after or row.is_after(after)), limit))


def _to_ranked_row(row: tuple[Any, ...]) -> RankedRow:
    return RankedRow(row[0] / SearchIndexEntry.FULL, *row[1:4])


def _count_concepts(matches: Iterable[Levels], slots: dict[str, int]) -> dict[str, int]:
    counts = [0] * (max(slots.values(), default=0) + 1)
    for levels in matches:
        for slot, level in enumerate(levels[: len(counts)]):
            if level and abs(level) >= THRESHOLD_LEVEL:
                counts[slot] += 1
    return {name: counts[slot] for name, slot in slots.items() if name != VIOLENCE}


def _round_estimate(count: float) -> int:
    """Round to two significant digits, the precision that the sample supports."""
    return int(round(count, 1 - math.floor(math.log10(count)))) if count >= 1 else 0
