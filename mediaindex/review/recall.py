"""Estimate each model version's recall, by time, from the completed second passes.

Violence in flagged time and in the watched stretches is known. In the remaining time it is
estimated from the random stretches, weighted by the time that each movie's sample stands for. The
interval is Clopper-Pearson's at Kish's effective sample size, which stays valid with no miss found.
"""

from typing import Any, NamedTuple

from django.db.models import Count, F, FloatField, Q, Sum

from mediaindex.models import SecondPass

CONFIDENCE = 0.95


class RecallEstimate(NamedTuple):
    model: str
    movie_count: int
    sample_count: int
    found_s: float
    missed_s: float
    """The unflagged violence that reviewers found, wherever they found it."""
    recall: float | None
    low: float | None
    high: float | None
    """These three are None while no violence is known."""


def estimate_recall() -> list[RecallEstimate]:
    """Return an estimate for each version that has a completed pass, newest first."""
    is_sampled = Q(sample_count__gt=0)

    def sum_sampled(expression: Any) -> Sum:
        return Sum(expression, filter=is_sampled, default=0.0, output_field=FloatField())

    unsampled = F("unsampled_s")
    rows = (
        SecondPass.objects.filter(is_complete=True)
        .values("version", model=F("version__name"))
        .annotate(
            movies=Count("id"),
            samples=Sum("sample_count"),
            found=Sum("found_s"),
            missed=Sum("missed_s"),
            incidental=Sum("incidental_s"),
            unsampled=sum_sampled(unsampled),
            weighted_fractions=sum_sampled(unsampled * F("sample_fraction")),
            squared_weights=sum_sampled(unsampled * unsampled / F("sample_count")),
        )
        .order_by("-version")
    )
    return [_build_estimate(dict(row)) for row in rows]


def _build_estimate(row: dict[str, Any]) -> RecallEstimate:
    found_s, unsampled_s = row["found"], row["unsampled"]
    fractions = (0.0, 0.0, 0.0)
    if unsampled_s:
        fraction = min(1.0, row["weighted_fractions"] / unsampled_s)
        fractions = (
            fraction,
            *_compute_interval(fraction, unsampled_s**2 / row["squared_weights"]),
        )

    def compute_recall(violent_fraction: float) -> float | None:
        # The unsampled time holds at least the violence that reviewers came across in it.
        unseen_s = max(violent_fraction * unsampled_s, row["incidental"])
        total_s = found_s + row["missed"] + unseen_s
        return found_s / total_s if found_s + row["missed"] + row["incidental"] else None

    recall, high, low = map(compute_recall, fractions)
    counts = row["model"], row["movies"], row["samples"]
    return RecallEstimate(*counts, found_s, row["missed"] + row["incidental"], recall, low, high)


def _compute_interval(fraction: float, sample_size: float) -> tuple[float, float]:
    from scipy.special import betaincinv  # slow to import, and only this page needs it

    tail, positives = (1 - CONFIDENCE) / 2, fraction * sample_size
    negatives = sample_size - positives
    low = betaincinv(positives, negatives + 1, tail) if positives > 0 else 0.0
    high = betaincinv(positives + 1, negatives, 1 - tail) if negatives > 0 else 1.0
    return float(low), float(high)
