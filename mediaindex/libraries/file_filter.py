"""The file filter shared by the Files page and the API."""

from typing import Any

from django.db.models import F, Q, QuerySet
from django_filters import CharFilter, ChoiceFilter, ModelChoiceFilter
from django_filters.rest_framework import FilterSet

from mediaindex.models import Library, Location, Movie, Status
from mediaindex.models.catalogue import LocationQuerySet
from mediaindex.models.jobs import Failure
from mediaindex.search import Query, scope


def get_files() -> QuerySet[Any]:
    """Return all files, with their `index_job` and its `failure` and `progress`."""
    files = Location.objects.with_status().select_related("index_job")
    return files.annotate(failure=F("index_job__failure"), progress=F("index_job__progress"))


class FileFilter(FilterSet):
    status = ChoiceFilter(choices=Status.choices)
    failure = ChoiceFilter(choices=Failure.choices, help_text="Why it failed.")
    missing = ChoiceFilter(
        method="filter_by_missing", choices=[("true", "true"), ("false", "false")]
    )
    library = ModelChoiceFilter(queryset=Library.objects.order_by("name"))
    path = CharFilter(method="filter_by_path", max_length=2000, help_text="Part of the path.")
    text = CharFilter(
        method="filter_by_text",
        max_length=2000,
        help_text="Part of the path, words in the film's title, or its identifier.",
    )

    def filter_by_missing(
        self, locations: LocationQuerySet, name: str, value: str
    ) -> LocationQuerySet:
        return locations.filter(missing_since__isnull=value == "false")

    def filter_by_path(self, locations: LocationQuerySet, name: str, text: str) -> LocationQuerySet:
        return locations.named_like(text)

    def filter_by_text(self, locations: LocationQuerySet, name: str, text: str) -> LocationQuerySet:
        described = scope.build_metadata_filter(Query(title=text)) | scope.build_metadata_filter(
            Query(identifier=text)
        )
        by_path = Location.objects.named_like(text)
        return locations.filter(Q(movie__in=Movie.objects.filter(described)) | Q(id__in=by_path))
