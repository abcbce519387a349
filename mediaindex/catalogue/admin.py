"""Admin classes for movies, their files and their results."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.core.admin.revisions import RevisionForm
from mediaindex.core.text import to_printable
from mediaindex.models.catalogue import has_location
from mediaindex.search import Query, Unit, scope
from mediaindex.search.admin import ScoredAdmin


class RemovedFilter(admin.SimpleListFilter):
    title, parameter_name = "files", "removed"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("true", "Removed: held by no file")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield from ({**default, "display": "In the catalogue"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(~has_location() if self.value() else has_location())


@admin.register(models.Movie)
class MovieAdmin(ScoredAdmin):
    unit = Unit.FILM
    form = RevisionForm
    editable = ("title", "identifier", "collection", "year")
    list_display = [
        *("title", "identifier", "collection", "year", "kind", "duration_s", "problem"),
        "render_purge_link",
    ]
    list_filter = [RemovedFilter, "kind"]
    search_fields = ["title"]
    search_help_text = "Words in the title, or a whole identifier or checksum."

    @admin.display(description="")
    def render_purge_link(self, movie: models.Movie) -> str:
        return format_html('<a href="{}">Purge</a>', reverse("purge-film", args=[movie.id]))

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return [(None, {"fields": [*self.get_fields(request, obj), "revision"]})]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if term := to_printable(search_term.strip()):
            condition = scope.build_metadata_filter(
                Query(title=term)
            ) | scope.build_metadata_filter(Query(identifier=term))
            queryset = queryset.filter(condition | Q(checksum=term))
        return queryset, False


@admin.register(models.Shot)
class ShotAdmin(ScoredAdmin):
    unit = Unit.SHOT
    list_display = ["__str__", "movie", "start_s", "end_s", "transition"]


@admin.register(models.ShotEmbedding, models.ShotCode)
class ShotEmbeddingAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "shot", "shot__movie"]
    list_select_related = ["shot__movie"]


@admin.register(models.Subtitles)
class SubtitlesAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "movie", "language", "line_count", "format_path", "problem"]
    list_filter = [("problem", admin.EmptyFieldListFilter), "is_transcript"]

    @admin.display(description="file")
    def format_path(self, subtitles: models.Subtitles) -> str:
        return to_printable(subtitles.path or "")
