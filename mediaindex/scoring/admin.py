"""Model versions, stored features and results."""

from django.contrib import admin

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin


@admin.register(models.FeatureSet)
class FeatureSetAdmin(ReadOnlyAdmin):
    list_display = ["settings_key", "movie", "size_bytes", "created_at"]


@admin.register(models.Concept)
class ConceptAdmin(ReadOnlyAdmin):
    editable = ("label",)
    list_display = ["name", "label"]


@admin.register(models.ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin):
    list_display = ["name", "kind", "stage", "created_at"]
    list_filter = ["stage"]


@admin.register(models.Result)
class ResultAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "movie", "version", "is_current", "violence"]
    list_filter = ["is_current", "version"]


@admin.register(models.Track)
class TrackAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "result__movie", "result__version", "peak"]
    list_filter = ["concept"]
    list_select_related = ["result__movie", "result__version"]


@admin.register(models.Segment)
class SegmentAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "result__movie", "end_s", "violence"]
    list_select_related = ["result__movie"]


@admin.register(models.ShotScore)
class ShotScoreAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "shot__movie", "shot", "violence"]
    list_select_related = ["shot__movie"]
