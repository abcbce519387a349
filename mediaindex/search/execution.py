"""Execute a query: pages, streams and counts of its hits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

from mediaindex.core.cursor import Cursor
from mediaindex.models.search import Unit
from mediaindex.search import hits, omissions
from mediaindex.search.coverage import SearchCoverage, measure_coverage
from mediaindex.search.hits import Hit
from mediaindex.search.query import DEFAULT_LIMIT, Query, RankedRow
from mediaindex.search.query_builder import QueryBuilder
from mediaindex.search.ranking import HitCounts, ScoreRanking, SimilarityRanking

BATCH_SIZE = 1000


@dataclass(frozen=True)
class SearchPage:
    hits: list[Hit]
    next: Cursor | None


class Search:
    """Raises `SetupError` if the query needs an encoder that can't be loaded."""

    def __init__(self, query: Query) -> None:
        self._ranking = _choose_ranking(QueryBuilder(query))
        self._builder = self._ranking.builder
        self.query, self.score_query = self._builder.query, self._builder.score_query

    def get_page(self, after: Cursor | None = None, limit: int = DEFAULT_LIMIT) -> SearchPage:
        rows = self._ranking.get_page(after, limit + 1)
        next_cursor = Cursor(*rows[limit - 1][:2]) if len(rows) > limit else None
        return SearchPage(hits.load_hits(self._builder, rows[:limit]), next_cursor)

    def iter_rows(self, limit: int | None = None) -> Iterator[RankedRow]:
        """Yield the ids of all hits, or of the top `limit`, without loading their details."""
        return self._ranking.iter_rows(limit)

    def iter_hits(self, limit: int | None = None, *, by_movie: bool = False) -> Iterator[Hit]:
        """Yield all hits, or the top `limit`: in rank order, or grouped by movie."""
        rows = self._ranking.iter_rows(limit, by_movie=by_movie)
        for batch in batched(rows, BATCH_SIZE, strict=False):
            yield from hits.load_hits(self._builder, batch)

    @property
    def counts(self) -> HitCounts:
        return self._ranking.counts

    @cached_property
    def coverage(self) -> SearchCoverage:
        return measure_coverage(self._builder)

    def count_omitted(self, limit: int | None = None) -> omissions.OmittedCounts:
        """Count the matches that `iter_hits(limit)` does not yield."""
        return omissions.count_omitted(self._ranking, limit)


def _choose_ranking(builder: QueryBuilder) -> SimilarityRanking | ScoreRanking:
    """Return the query's ranking, but of segments where its violence range gives fewer shots.

    Loosening `min_violence` past the threshold changes the default unit to shots. That alone
    would lose hits where one shot holds several segments, or no shot reaches `min_length`.
    """
    query = builder.query
    if query.by_picture:
        return SimilarityRanking(builder)
    ranking = ScoreRanking(builder)
    if query.chosen_unit or query.by_content or query.unit != Unit.SHOT:
        return ranking
    segments = ScoreRanking(builder.replace_query(chosen_unit=Unit.SEGMENT))
    return segments if segments.count_total().value > ranking.counts.total else ranking
