"""Filter admin lists of movies, scenes and shots by concept and score, using the search index."""

from typing import Any

from django.contrib import admin
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.score_format import format_score
from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.models import Concept, SearchIndexEntry, Slot
from mediaindex.models.search import Unit

_LEVELS_BY_SCORE = {
    f"{tenths / 10}": tenths * SearchIndexEntry.FULL // 10 for tenths in (2, 3, 5, 7, 8, 9)
}


class ConceptListFilter(admin.SimpleListFilter):
    title = parameter_name = "concept"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(Concept.objects.values_list("name", "label"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset  # `ScoredAdmin.get_queryset` applies both filters


class ScoreListFilter(ConceptListFilter):
    title = parameter_name = "score"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(score, f"From {score}") for score in _LEVELS_BY_SCORE]


class ScoredAdmin(ReadOnlyAdmin):
    """The `concept` filter defaults to violence, and the `score` filter to the threshold."""

    unit: Unit

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [ConceptListFilter, ScoreListFilter, *super().get_list_filter(request)]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [*super().get_list_display(request), "score"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        concept, score = request.GET.get("concept"), request.GET.get("score")
        slots = dict(Slot.objects.values_list("concept", "number"))
        entries = SearchIndexEntry.objects.filter(
            unit=self.unit, slot=slots.get(concept or VIOLENCE, -1)
        )
        rows = super().get_queryset(request)
        if concept or score:
            min_level = _LEVELS_BY_SCORE.get(score or "", _LEVELS_BY_SCORE[str(THRESHOLD)])
            rows = rows.filter(pk__in=entries.filter(score__gte=min_level).values("item"))
        row_entries = entries.filter(item=OuterRef("pk"), levels__0__isnull=False)
        return rows.annotate(level=Subquery(row_entries.values(level=F("score"))))

    def score(self, row: Any) -> str:
        return format_score(None if row.level is None else row.level / SearchIndexEntry.FULL)
