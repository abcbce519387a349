"""The movie page and its printable report."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.core.concepts import THRESHOLD, VIOLENCE
from mediaindex.accounts.access import get_movie_or_404, get_request_user
from mediaindex.cuts import editing
from mediaindex.cuts.assessment import assess_cut
from mediaindex.exports.registry import FORMATS
from mediaindex.models import Assignment, Concept
from mediaindex.models.review import SceneState, Severity
from mediaindex.playback import timeline
from mediaindex.playback.api import serialize_playback
from mediaindex.ratings.rules import NOT_CHECKED
from mediaindex.review import second_pass
from mediaindex.review.api import serializers as shapes
from mediaindex.review.summary import ReviewSummary


@require_safe
@never_cache
def show_movie(request: HttpRequest, pk: int) -> HttpResponse:
    movie = get_movie_or_404(request, pk)
    summary = ReviewSummary(movie, get_request_user(request))
    context = build_player_context(request, summary) | {
        "severities": Severity.choices,
        "formats": FORMATS,
        "assignment": Assignment.objects.select_related("assignee").filter(movie=movie).first(),
        "not_checked": NOT_CHECKED,
        "max_note_length": shapes.MAX_NOTE_LENGTH,
        "max_advisory_length": shapes.MAX_ADVISORY_LENGTH,
        "max_reason_length": shapes.MAX_REASON_LENGTH,
    }
    return render(request, "mediaindex/film.html", context)


def build_player_context(request: HttpRequest, summary: ReviewSummary) -> dict[str, Any]:
    """Return what the player and the timeline need, in their templates and in `data.js`."""
    movie = summary.movie
    timeline_data = timeline.serialize_timeline(movie, summary.result)
    for track in timeline_data["tracks"]:
        del track["values"]  # the page reads `thousandths`
    return {
        "movie": movie,
        "summary": summary,
        "concept_tracks": [track for track in timeline_data["tracks"] if track["name"] != VIOLENCE],
        "gaps": [modality for modality, gaps in timeline_data["not_analysed"].items() if gaps],
        "data": {
            "timeline": timeline_data,
            "playback": serialize_playback(movie),
            "sheet": shapes.ReviewSummarySerializer(summary).data,
            "states": dict(SceneState.choices),
            "threshold": THRESHOLD,
            "username": get_request_user(request).get_username(),
        },
    }


@require_safe
def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    movie = get_movie_or_404(request, pk)
    summary = ReviewSummary(movie, get_request_user(request))
    labels = dict(Concept.objects.values_list("name", "label"))
    context: dict[str, Any] = {
        "movie": movie,
        "summary": summary,
        "rows": [
            (
                scene,
                [labels[name] for name in scene.confirmed_concepts or ()],
                [labels[name] for name in scene.suggested_concepts],
            )
            for scene in summary.scenes
            if scene.state != SceneState.REJECTED
        ],
        "totals": [
            (state.label, len(summary.filter_scenes(state)), summary.seconds[state])
            for state in (SceneState.CONFIRMED, SceneState.ACCEPTABLE, SceneState.UNREVIEWED)
        ],
        "rejected": summary.filter_scenes(SceneState.REJECTED),
        "to_review": summary.filter_scenes(SceneState.UNREVIEWED),
        "second_pass": second_pass.describe_progress(movie),
        "not_checked": NOT_CHECKED,
    }
    if (cut := editing.load_cut(movie)).saved:
        assessment = assess_cut(cut, summary.scenes, summary.sign_off, summary.scheme)
        context |= {"cut": cut, "cut_problems": assessment.problems}
    return render(request, "mediaindex/report.html", context)
