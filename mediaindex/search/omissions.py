"""Counts of the matches that a search does not list, and the parameters that list them."""

from dataclasses import dataclass
from typing import NamedTuple

from mediaindex.models.search import Unit
from mediaindex.search import ranking
from mediaindex.search.query import ALL_STATES
from mediaindex.search.ranking import ScoreRanking, SimilarityRanking, Total


class Omission(NamedTuple):
    message: str
    parameter: str
    value: str
    """Setting `parameter` to `value` lists what `message` counts."""


@dataclass(frozen=True)
class OmittedCounts:
    unit: Unit
    rejected: Total
    cut_off: Total
    """Matches past the cutoff of a similarity ranking."""
    over_limit: Total
    """Matches past the caller's `limit`."""
    shots: Total
    """If segments are listed for a query whose default is shots: the shots that match."""

    def as_json(self) -> dict[str, int | bool]:
        totals = {"rejected": self.rejected, "cut_off": self.cut_off, "shots": self.shots}
        exact = all(total.exact for total in totals.values())
        return {name: total.value for name, total in totals.items()} | {"exact": exact}

    def list_omissions(self) -> list[Omission]:
        noun = self.unit.label
        candidates = [
            (self.rejected, noun, "marked not violent {is} hidden", "review", ALL_STATES),
            (
                self.cut_off,
                noun,
                f"beyond the closest {ranking.EXACT_COUNT_LIMIT:,} {{is}} cut off",
                "cutoff",
                "no",
            ),
            (self.over_limit, noun, "beyond the limit {is} cut off", "limit", "N"),
            (
                self.shots,
                "shot",
                "{match}, but only segments (violent scenes) are listed",
                "unit",
                "shot",
            ),
        ]
        return [
            Omission(_format_message(total, noun, predicate), parameter, value)
            for total, noun, predicate, parameter, value in candidates
            if total.value
        ]


def count_omitted(ranked: SimilarityRanking | ScoreRanking, limit: int | None) -> OmittedCounts:
    builder, query = ranked.builder, ranked.builder.query
    rejected = cut_off = over_limit = shots = Total()
    if query.hidden_state:
        # Rejections are few and have their own index, so counting is faster than sampling.
        hidden_parts = builder.replace_query(review=(query.hidden_state,)).build_partitions()
        rejected = Total(sum(part.count() for part in hidden_parts))
    if (query.unit, query.default_unit) == (Unit.SEGMENT, Unit.SHOT):
        shot_builder = builder.replace_query(chosen_unit=Unit.SHOT)
        shots = ScoreRanking(shot_builder).count_total()
    if limit:
        over_limit = _subtract_listed(ranked.count_total(exact_up_to=limit), limit)
    elif isinstance(ranked, SimilarityRanking) and query.has_cutoff:
        cut_off = _subtract_listed(ranked.count_total(), ranking.EXACT_COUNT_LIMIT)
    return OmittedCounts(query.unit, rejected, cut_off, over_limit, shots)


def _subtract_listed(total: Total, listed_count: int) -> Total:
    return total._replace(value=max(0, total.value - listed_count))


def _format_message(total: Total, noun: str, predicate: str) -> str:
    if total.value == 1:
        return f"1 {noun} {predicate.format_map({'is': 'is', 'match': 'matches'})}."
    prefix = "" if total.exact else "About "
    return (
        f"{prefix}{total.value:,} {noun}s {predicate.format_map({'is': 'are', 'match': 'match'})}."
    )
