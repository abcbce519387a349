"""Admin classes for scenes, decisions and sign-offs."""

from django.contrib import admin

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.models.search import Unit
from mediaindex.search.admin import ScoredAdmin


@admin.register(models.Scene)
class SceneAdmin(ScoredAdmin):
    unit = Unit.SEGMENT
    list_display = ["__str__", "movie", "state", "severity", "reviewer"]
    list_filter = ["state"]
    list_select_related = ["movie", "reviewer"]


@admin.register(models.Decision)
class DecisionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "movie", "reviewer", "stands", "created_at"]
    list_filter = ["verdict", "stands"]


@admin.register(models.Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ["summary", "movie", "user", "created_at"]
    list_filter = ["action"]
    list_select_related = ["movie", "user"]


@admin.register(models.SignOff)
class SignOffAdmin(ReadOnlyAdmin):
    list_display = ["movie", "state", "reviewer", "signed_at"]
    list_filter = ["state"]
