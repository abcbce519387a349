"""Convert precision-recall curves to coordinates in a 100 by 100 SVG plot."""

from typing import Any, NamedTuple

from analysis.core.concepts import THRESHOLD
from mediaindex.models import Comparison


class SvgCurve(NamedTuple):
    points: str
    at_threshold: tuple[str, str] | None


class ComparisonCurves(NamedTuple):
    candidate: SvgCurve
    production: SvgCurve
    choices: list[dict[str, float]]
    """The candidate's metrics at each threshold. Empty for a curve stored by the first release."""


def build_curves(comparison: Comparison) -> ComparisonCurves | None:
    candidate, production = (
        comparison.figures["violence"],
        comparison.production_figures["violence"],
    )
    if not candidate:
        return None
    # The first release thresholded frames for the curve, without joining them into segments.
    matches_table = {"threshold": THRESHOLD} | candidate["frames"] in candidate["curve"]
    return ComparisonCurves(
        _build_curve(candidate),
        _build_curve(production),
        candidate["curve"] if matches_table else [],
    )


def _build_curve(metrics: dict[str, Any]) -> SvgCurve:
    # Precision is undefined at thresholds without detections.
    coordinates = {
        point["threshold"]: (
            f"{100 * point['recall']:.1f}",
            f"{100 - 100 * point['precision']:.1f}",
        )
        for point in metrics["curve"]
        if point["recall"]
    }
    return SvgCurve(" ".join(map(",".join, coordinates.values())), coordinates.get(THRESHOLD))
