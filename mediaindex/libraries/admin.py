"""Admin classes for files, libraries, uploads and spreadsheet rows."""

from django.contrib import admin

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin


@admin.register(models.Location)
class LocationAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "movie", "size_bytes", "missing_since"]
    list_select_related = ["movie"]


admin.site.register(models.Description, ReadOnlyAdmin, list_display=["key", "values"])
admin.site.register(
    models.Library, ReadOnlyAdmin, list_display=["name", "state", "scanned_at", "problem"]
)
admin.site.register(
    models.Upload,
    ReadOnlyAdmin,
    list_display=["name", "size_bytes", "received_bytes", "touched_at"],
)
