"""The pages of films and collections. Their controls call the API."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mediaindex.catalogue import editing
from mediaindex.exports.registry import FORMATS
from mediaindex.models import Movie
from mediaindex.review import clearance
from mediaindex.search import SearchForm, scope, selection
from mediaindex.search.views import panel
from mediaindex.team.assignments import list_reviewer_names

PAGE_SIZE = 50
_ORDERS: dict[str, tuple[str, Any]] = {
    "title": ("By title", "title"),
    "newest": ("Newest first", "-id"),
    "year": ("By year", F("year").desc(nulls_last=True)),
    "longest": ("Longest first", "-duration_s"),
    "due": ("By due date", F("assignment__due_on").asc(nulls_last=True)),
}


@require_safe
@never_cache
def show_movies(request: HttpRequest) -> HttpResponse:
    movies, context = _filter_movies(request)
    totals = clearance.sum_totals(movies)
    _, order = _ORDERS.get(request.GET.get("order", ""), _ORDERS["title"])
    paginator = Paginator(movies.order_by(order, "id").values_list("id", flat=True), PAGE_SIZE)
    paginator.count = totals.movie_count  # saves a query
    page = paginator.get_page(request.GET.get("page"))
    rows = Movie.objects.select_related("sign_off__rating", "cut__rating", "assignment__assignee")
    column = request.GET.get("column", "")
    context |= {
        "totals": totals,
        "page": page,
        "orders": [(value, label) for value, (label, _) in _ORDERS.items()],
        "column": column if column in context["columns"] else "",
        "rows": [
            (movie, editing.get_revision(movie), movie.details.get(column, ""))
            for movie in rows.filter(id__in=list(page)).order_by(order, "id")
        ],
        "formats": {name: each for name, each in FORMATS.items() if each.group != "Scenes"},
    }
    return _render_page(request, "films", context)


@require_safe
@never_cache
def show_collections(request: HttpRequest) -> HttpResponse:
    movies, context = _filter_movies(request)
    collections = clearance.sum_totals_by_collection(movies)
    context["page"] = Paginator(collections, PAGE_SIZE).get_page(request.GET.get("page"))
    return _render_page(request, "collections", context)


def _filter_movies(request: HttpRequest) -> tuple[QuerySet[Movie], dict[str, Any]]:
    """Apply a search's movie filters. The form's `column` and `value` become its `detail`."""
    parameters = selection.select_movie_parameters(request.GET)
    if (column := request.GET.get("column")) and (value := request.GET.get("value")):
        parameters.appendlist("detail", f"{column}={value}")
    form = SearchForm(parameters)
    movies = selection.filter_movies(form.to_query()) if form.is_valid() else Movie.objects.none()
    return movies, {
        "form": form,
        "filters": parameters,
        "ratings": panel.list_rating_choices(form),
        "reviewers": list_reviewer_names(),
        "columns": scope.list_detail_columns(scope.list_searchable_movies()),
    }


def _render_page(request: HttpRequest, name: str, context: dict[str, Any]) -> HttpResponse:
    status = 400 if context["form"].errors else 200
    return render(request, f"mediaindex/catalogue/{name}.html", context, status=status)
