"""Use a search to select what another operation works on."""

from django.core.exceptions import TooManyFieldsSent, ValidationError
from django.db.models import QuerySet
from django.http import QueryDict

from mediaindex.models import Movie
from mediaindex.models.search import Unit
from mediaindex.search import scope
from mediaindex.search.execution import Search
from mediaindex.search.form import SearchForm
from mediaindex.search.query import MOVIE_FILTERS, Query

MAX_QUERY_STRING_LENGTH = 4000
MOVIE_PARAMETERS = (*MOVIE_FILTERS, "year")


def parse_parameters(query_string: str) -> QueryDict:
    """Return the non-empty parameters, without those that select a page."""
    try:
        given = QueryDict(query_string.removeprefix("?"))
    except TooManyFieldsSent:
        raise ValidationError("The search has too many parameters.") from None
    parameters = QueryDict(mutable=True)
    for name, values in given.lists():
        if name not in ("after", "limit") and any(values):
            parameters.setlist(name, list(filter(None, values)))
    return parameters


def select_movie_parameters(parameters: QueryDict) -> QueryDict:
    """Return the non-empty parameters that filter movies."""
    kept = parse_parameters(parameters.urlencode())
    for name in kept.keys() - MOVIE_PARAMETERS:
        del kept[name]
    return kept


def parse_query(query_string: str) -> Query:
    """Return the query of the search page's `query_string`. Raise `ValidationError` if invalid."""
    form = SearchForm(parse_parameters(query_string))
    if not form.is_valid():
        raise ValidationError(
            [
                f"{name}: {errors[0]}" if name in form.fields else str(errors[0])
                for name, errors in form.errors.items()
            ]
        )
    return form.to_query()


def filter_movies(query: Query) -> QuerySet[Movie]:
    """Return the listed movies that pass the query's movie filters."""
    return scope.list_searchable_movies().filter(scope.build_metadata_filter(query))


def select_movies(search: Search, limit: int | None = None) -> QuerySet[Movie]:
    """Return the movies of all hits, or of the top `limit`.

    A search that only filters movies selects every one that passes, with or without a scene,
    unless it asks for segments or shots.
    """
    query = search.query
    if query.has_only_movie_filters and query.chosen_unit in (None, Unit.FILM) and not limit:
        return filter_movies(query)
    ids = {row.movie for row in search.iter_rows(limit)}
    return Movie.objects.filter(scope.is_in_array("id", ids))
