"""Which libraries the current request may see.

The default managers of `Library`, `Location` and `Job` filter by `IsLibraryVisible`. A movie is
listed only through a `Location`, so that one condition also hides its scenes, stills and counts.
Workers and commands run outside a request, and see everything.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.core.exceptions import FullResultSet
from django.db import models

type GetGroups = Callable[[], Sequence[str] | None]
"""Returns the viewer's group names, or None if every library is visible."""

_get_groups: ContextVar[GetGroups] = ContextVar("get_groups", default=lambda: None)


@contextmanager
def restrict_libraries(get_groups: GetGroups) -> Iterator[None]:
    """`get_groups` is called for each query, since the API authenticates only inside its views."""
    token = _get_groups.set(get_groups)
    try:
        yield
    finally:
        _get_groups.reset(token)


@contextmanager
def allow_all_libraries() -> Iterator[None]:
    """For work on shared state, whose outcome must not depend on who caused it."""
    with restrict_libraries(lambda: None):
        yield


class IsLibraryVisible(models.Func):
    """Takes a library's id, which may be null. The viewer is read when the query is compiled."""

    output_field = models.BooleanField()
    _HIDDEN_IDS = (
        "SELECT id FROM mediaindex_library WHERE groups <> '{}' AND NOT groups && %s::text[]"
    )
    _CONDITION = "coalesce({column} NOT IN ({hidden_ids}), true)"

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        if (groups := _get_groups.get()()) is None:
            raise FullResultSet
        column, params = compiler.compile(self.get_source_expressions()[0])
        sql = self._CONDITION.format(column=column, hidden_ids=self._HIDDEN_IDS)
        return sql, (*params, list(groups))


class IsLocationVisible(IsLibraryVisible):
    """Takes a location's id, which may be null."""

    _CONDITION = (
        "NOT EXISTS (SELECT FROM mediaindex_location hidden "
        "WHERE hidden.id = {column} AND hidden.library_id IN ({hidden_ids}))"
    )


class VisibleManager(models.Manager[Any]):
    """Filters by the model's `VISIBILITY`."""

    def get_queryset(self) -> Any:
        return super().get_queryset().filter(self.model.VISIBILITY)
