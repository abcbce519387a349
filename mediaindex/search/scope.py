"""Filter movies by a query's metadata parameters."""

from collections.abc import Iterable
from typing import Any

from django.db.models import BooleanField, Exists, F, Func, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, Left, Lower
from django.db.models.lookups import Contains, Exact

from mediaindex.models import Movie, SignOff
from mediaindex.models.catalogue import has_location
from mediaindex.models.dialogue import Fold
from mediaindex.models.review import SignOffState
from mediaindex.search.query import NO_RATING, Query

_INDEXED_PREFIX_LENGTH = 500  # characters; a B-tree entry's size is limited


def list_searchable_movies() -> QuerySet[Movie]:
    return Movie.objects.listed()


def list_collections(limit: int) -> list[str]:
    movies = list_searchable_movies().exclude(collection="").order_by("collection")
    return list(movies.values_list("collection", flat=True).distinct()[:limit])


def list_detail_columns(movies: QuerySet[Movie]) -> list[str]:
    """Return the names of the imported columns that any of `movies` has."""
    column = Func("details", function="jsonb_object_keys", output_field=TextField())
    return sorted(movies.order_by().values_list(column, flat=True).distinct(), key=str.casefold)


class MovieScope:
    """The movies in a query's scope as literal ids, which lets PostgreSQL choose an index."""

    def __init__(self, query: Query) -> None:
        metadata_filter = build_metadata_filter(query)
        self.is_narrowed = bool(metadata_filter)
        condition = metadata_filter & has_location() if metadata_filter else ~has_location()
        self._ids = list(Movie.objects.filter(condition).values_list("id", flat=True))

    def build_filter(self, field: str = "movie") -> Q:
        if not (self._ids or self.is_narrowed):
            return Q()
        condition = Q(is_in_array(field, self._ids))
        return condition if self.is_narrowed else ~condition


def is_in_array(field: str, ids: Iterable[int] | OuterRef) -> Func:
    """Return `field = ANY(ids)`. Faster than `__in`, which binds one parameter per id."""
    array = ids if isinstance(ids, OuterRef) else Value("{" + ",".join(map(str, ids)) + "}")
    template, joiner = "(%(expressions)s::bigint[]))", " = ANY("
    return Func(F(field), array, template=template, arg_joiner=joiner, output_field=BooleanField())


def build_metadata_filter(query: Query) -> Q:
    """Return the query's conditions on `Movie` fields."""
    exact: dict[str, Any] = {
        "id": query.film,
        "year__gte": query.min_year,
        "year__lte": query.max_year,
    }
    condition = Q(**{lookup: value for lookup, value in exact.items() if value is not None})
    for word in query.title.split():
        condition &= Q(Contains(Fold("title"), Fold(Value(word))))
    for field, text in (("identifier", query.identifier), ("collection", query.collection)):
        if text:
            condition &= Q(
                Exact(
                    *(Left(Fold(side), _INDEXED_PREFIX_LENGTH) for side in (F(field), Value(text)))
                )
            )
    if query.signed_off is not None:
        signed = Q(sign_off__state=SignOffState.SIGNED)
        condition &= signed if query.signed_off else ~signed
    if query.assignee:
        condition &= Q(assignment__assignee__username=query.assignee)
    if query.assigned is not None:
        condition &= Q(assignment__isnull=not query.assigned)
    for column, value in query.detail:
        cell = Func("details", Value(column), function="jsonb_extract_path_text")
        cell_text = Coalesce(cell, Value(""), output_field=TextField())
        condition &= Q(Exact(Fold(cell_text), Fold(Value(value))))
    return condition & _build_rating_filter(query.rating)


def _build_rating_filter(names: tuple[str, ...]) -> Q:
    """A reopened movie has no rating until it is signed off again."""
    if not names:
        return Q()
    rated = SignOff.objects.filter(movie=OuterRef("pk"), state=SignOffState.SIGNED)
    rated = rated.exclude(rating=None).alias(name=Lower("rating__name"))
    condition = Q(Exists(rated.filter(name__in=[Lower(Value(name)) for name in names])))
    return condition | ~Q(Exists(rated)) if NO_RATING in names else condition
