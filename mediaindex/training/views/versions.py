"""Admin-only pages for model versions and labels. Their buttons call the API."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from analysis.core.spans import Span
from mediaindex.accounts.access import require_admin
from mediaindex.catalogue import stills
from mediaindex.jobs import state
from mediaindex.models import Comparison, ModelVersion, Movie, Promotion, TrainingSnapshot
from mediaindex.models.jobs import JobState
from mediaindex.models.registry import Stage
from mediaindex.review.recall import estimate_recall
from mediaindex.scoring import registry
from mediaindex.training import comparisons, metrics, promotion, rescoring, runs
from mediaindex.training.labels import statistics
from mediaindex.training.views import curves

MAX_LISTED_ROWS = 20


@require_safe
@require_admin
def show_versions(request: HttpRequest) -> HttpResponse:
    status, unfinished = rescoring.get_status(), list(runs.list_unfinished_runs())
    latest = runs.list_runs().first()
    context = {
        "state": status,
        "failures": status.holdouts[:MAX_LISTED_ROWS],
        "versions": _list_versions(),
        "recall": estimate_recall(),
        "runs": unfinished,
        "failed": latest if latest and latest.job.state == JobState.FAILED else None,
        "blocked_reason": state.get_blocked_reason() if unfinished or status.behind else None,
        "to_undo": promotion.get_undoable_promotion(),
        "log": Promotion.objects.select_related("version", "replaced").order_by("-id")[
            :MAX_LISTED_ROWS
        ],
    }
    return render(request, "mediaindex/models/versions.html", context)


def _list_versions() -> list[tuple[ModelVersion, dict[str, Any] | None]]:
    """Pair each version with its latest metrics on this installation's labels, or None."""
    latest = {}
    for comparison in Comparison.objects.defer("disagreements").order_by("created_at"):
        latest[comparison.production_id] = comparison.production_figures
        latest[comparison.version_id] = comparison.figures
    return [
        # The starter's bundled evaluation is from other data, and has no `needs` key.
        (
            version,
            latest.get(version.id, version.evaluation if "needs" in version.evaluation else None),
        )
        for version in ModelVersion.objects.order_by("-id")
    ]


@require_safe
@require_admin
def show_version(request: HttpRequest, name: str) -> HttpResponse:
    version = get_object_or_404(ModelVersion, name=name)
    comparison, version_runs = (
        comparisons.find_evaluation(version),
        runs.list_runs().filter(name=name),
    )
    unfinished = list(runs.list_unfinished_runs().filter(name=name))
    latest = version_runs.first()
    skipped = {title: reason for run in version_runs[:2] for title, reason in run.left_out.items()}
    context: dict[str, Any] = {
        "version": version,
        "is_production": version.stage == Stage.PRODUCTION,
        "production": registry.get_production_version(),
        "model": registry.load_version(version),
        "snapshot": TrainingSnapshot.objects.defer("films").filter(version=version).first(),
        "preview": promotion.preview_promotion(version),
        "runs": unfinished,
        "failed": latest if latest and latest.job.state == JobState.FAILED else None,
        "blocked_reason": state.get_blocked_reason() if unfinished else None,
        "skipped": list(skipped.items())[:MAX_LISTED_ROWS],
        "skipped_count": len(skipped),
        "comparison": comparison,
    }
    if comparison:
        metric_labels = {"average_precision": "Average precision", "f_score": "F-score"}
        context |= {
            "violence": metrics.list_violence_rows(comparison),
            "concepts": list(
                zip(
                    *(metrics.list_concept_rows(comparison, metric) for metric in metric_labels),
                    strict=True,
                )
            ),
            "measures": metric_labels.values(),
            "curves": curves.build_curves(comparison),
            "disagreements": [] if context["is_production"] else _list_disagreements(comparison),
        }
    return render(request, "mediaindex/models/version.html", context)


@require_safe
@require_admin
def show_labels(request: HttpRequest) -> HttpResponse:
    label_counts = statistics.count_labels()
    context = {
        "label_counts": label_counts,
        "sources": statistics.list_sources().order_by("-id"),
        "blocked_reason": state.get_blocked_reason() if label_counts["unread"] else None,
    }
    return render(request, "mediaindex/models/labels.html", context)


def _list_disagreements(comparison: Comparison) -> list[dict[str, Any]]:
    checksums = [scene["checksum"] for scene in comparison.disagreements]
    movies, scenes = Movie.objects.in_bulk(checksums, field_name="checksum"), []
    for scene in comparison.disagreements:
        span, movie = Span(scene["start_s"], scene["end_s"]), movies.get(scene["checksum"])
        scenes.append(
            scene
            | {
                "movie": movie,
                "name": scene["title"].rpartition("/")[2],
                "length_s": span.duration_s,
                "timecode": movie.timecode.format_time(span.start_s)
                if movie
                else f"{span.start_s:g} s",
                "still_ms": movie and stills.choose_for_span_ms(movie, span),
            }
        )
    return scenes
