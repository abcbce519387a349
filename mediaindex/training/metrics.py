"""Format a comparison's metrics as table rows."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

from analysis.core.concepts import LABELS
from mediaindex.models import Comparison

_CLASSIFICATION_METRICS = {"precision": "Precision", "recall": "Recall", "f_score": "F-score"}
_VIOLENCE_METRIC_PATHS = {
    "Average precision": ("average_precision",),
    "MAP@100": ("map_at_100",),
    **{
        f"{label} by {unit}": (f"{unit}s", key)
        for unit in ("frame", "shot")
        for key, label in _CLASSIFICATION_METRICS.items()
    },
    "False alarms per hour": ("false_alarms_per_hour",),
    "Share analysed": ("share_analysed",),
}


class MetricRow(NamedTuple):
    label: str
    candidate: str
    production: str
    change: str
    tone: str
    """CSS class: `success` if the candidate is better, `danger` if it is worse."""


def list_metric_rows(comparison: Comparison) -> list[MetricRow]:
    return [
        *list_violence_rows(comparison),
        *list_concept_rows(comparison, "average_precision", ": AP"),
    ]


def list_violence_rows(comparison: Comparison) -> list[MetricRow]:
    rows = {label: ("violence", *path) for label, path in _VIOLENCE_METRIC_PATHS.items()}
    return list(_build_rows(comparison, rows))


def list_concept_rows(
    comparison: Comparison, metric: str, label_suffix: str = ""
) -> list[MetricRow]:
    rows = {label + label_suffix: ("concepts", name, metric) for name, label in LABELS.items()}
    return list(_build_rows(comparison, rows))


def _build_rows(
    comparison: Comparison, paths: Mapping[str, tuple[str, ...]]
) -> Iterator[MetricRow]:
    for label, path in paths.items():
        candidate, production = (
            _get_metric(metrics, path)
            for metrics in (comparison.figures, comparison.production_figures)
        )
        if candidate is None and production is None:
            continue
        is_error_rate = path[-1] == "false_alarms_per_hour"
        digits, change, tone = 1 if is_error_rate else 3, "", ""
        difference = 0 if candidate is None or production is None else candidate - production
        if difference := round(difference, digits):
            change = f"{difference:+.{digits}f}"
            tone = "success" if (difference > 0) != is_error_rate else "danger"
        placeholder = "not analysed" if path[0] == "concepts" else "none found"
        candidate_text, production_text = (
            placeholder if value is None else f"{value:.{digits}f}"
            for value in (candidate, production)
        )
        yield MetricRow(label, candidate_text, production_text, change, tone)


def _get_metric(metrics: Any, path: tuple[str, ...]) -> float | None:
    return reduce(lambda part, key: part.get(key) if part else None, path, metrics)
