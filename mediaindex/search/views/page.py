"""The search page and its downloads."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from mediaindex.clips.orders import MAX_REEL_HITS
from mediaindex.core.errors import SetupError
from mediaindex.exports.registry import FORMATS
from mediaindex.jobs import state
from mediaindex.models import Movie, Shot
from mediaindex.search import Search, SearchForm, coverage, scope
from mediaindex.search.selection import select_movie_parameters
from mediaindex.search.views import panel
from mediaindex.team.assignments import list_reviewer_names


@require_safe
def show_search(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    if not form.is_valid():
        return render_page(request, form, status=400)
    try:
        search = Search(form.to_query())
    except SetupError as error:
        return render_unavailable(request, form, error)
    return render_page(request, form, search)


@require_safe
def show_activity(request: HttpRequest) -> HttpResponse:
    """Render only the indexing notice, which the page polls while files are waiting."""
    waiting, _ = coverage.count_unindexed_files()
    return render(
        request, "mediaindex/_activity.html", _build_activity_context(waiting) | {"polled": True}
    )


def render_unavailable(request: HttpRequest, form: SearchForm, error: SetupError) -> HttpResponse:
    form.add_error("text", str(error))
    return render_page(request, form, status=503)


def render_page(
    request: HttpRequest, form: SearchForm, search: Search | None = None, status: int = 200
) -> HttpResponse:
    context: dict[str, Any] = {
        "form": form,
        "asked": form.data,
        "concepts": panel.list_concept_rows(form, search.counts if search else None),
        "hidden_parameters": panel.get_hidden_parameters(form),
        "states": panel.list_state_choices(form),
        "severities": panel.list_severity_choices(form),
        "ratings": panel.list_rating_choices(form),
        "details": form["detail"].data or [""],
        "reviewers": list_reviewer_names(),
        "max_reel_hits": MAX_REEL_HITS,
        "valid_parameters": panel.remove_invalid_parameters(form),
    }
    if search:
        context |= _build_results_context(form, search)
        context["movie_filters"] = select_movie_parameters(request.GET)
        context["like_url"] = panel.build_similar_url(request.GET)
    return render(request, "mediaindex/search.html", context, status=status)


def _build_results_context(form: SearchForm, search: Search) -> dict[str, Any]:
    query, page = search.query, search.get_page(*form.get_paging())
    omitted = search.count_omitted()
    return _build_activity_context(search.coverage.waiting) | {
        "query": query,
        "page": page,
        "counts": search.counts,
        "omitted": omitted,
        "omissions": panel.list_omission_links(form, omitted),
        "order": panel.describe_order(search.score_query, form.labels),
        "units": panel.get_unit_parameters(query),
        "formats": FORMATS,
        "gaps": [gap for gap in search.coverage.list_gaps(form.labels) if gap.kind != "waiting"],
        "has_movies": bool(page.hits) or scope.list_searchable_movies().exists(),
        "film": query.film and Movie.objects.get(id=query.film),
        "like": query.like and Shot.objects.select_related("movie").get(id=query.like),
    }


def _build_activity_context(waiting: int) -> dict[str, Any]:
    if not waiting:
        return {"waiting": 0}
    return {
        "waiting": waiting,
        "running": state.get_running_jobs(),
        "blocked_reason": state.get_blocked_reason(),
    }
