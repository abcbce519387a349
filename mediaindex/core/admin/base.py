"""Base classes for the Django admin."""

import json
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import FileField, FloatField, Model, QuerySet
from django.http import HttpRequest
from django.utils.functional import cached_property
from pgvector.django import HalfVectorField

from mediaindex.models.fields import Float16ArrayField


class EstimatingPaginator(Paginator):
    """Past `MAX_EXACT_COUNT` rows, use the planner's estimate and cap the page count."""

    MAX_EXACT_COUNT = 10_000
    object_list: QuerySet[Any]

    @cached_property
    def count(self) -> int:
        rows = self.object_list.order_by().values("pk")
        if (row_count := rows[: self.MAX_EXACT_COUNT + 1].count()) <= self.MAX_EXACT_COUNT:
            return row_count
        return max(row_count, int(json.loads(rows.explain(format="json"))[0]["Plan"]["Plan Rows"]))

    @cached_property
    def num_pages(self) -> int:
        return max(1, math.ceil(min(self.count, self.MAX_EXACT_COUNT) / self.per_page))


@cache  # the admin sorts a column by its function's identity
def _make_rounded_column(field: FloatField) -> Callable[[Model], float | None]:
    @admin.display(description=field.verbose_name, ordering=field.name)
    def column(row: Model) -> float | None:
        return None if (value := getattr(row, field.name)) is None else round(value, 3)

    column.__name__ = field.name
    return column


class ReadOnlyAdmin(admin.ModelAdmin):
    """An admin whose fields are read-only, except those in `editable`."""

    editable: tuple[str, ...] = ()
    paginator = EstimatingPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER  # each facet counts the whole table

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        floats = {f.name: f for f in self.opts.concrete_fields if isinstance(f, FloatField)}
        names = super().get_list_display(request)
        return [_make_rounded_column(floats[name]) if name in floats else name for name in names]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        # The admin can't render arrays, and stored files have no URL to link to.
        hidden_types = (Float16ArrayField, HalfVectorField, FileField)
        return [
            field.name for field in self.opts.concrete_fields if not isinstance(field, hidden_types)
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [name for name in self.get_fields(request) if name not in self.editable]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.editable) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
