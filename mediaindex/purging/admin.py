"""Admin class for purge audit records."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.core.text import to_printable
from mediaindex.libraries import exclusion
from mediaindex.models import Purge


@admin.register(Purge)
class PurgeAdmin(ReadOnlyAdmin):
    list_display = ["title", "list_paths", "by", "created_at", "reason", "readmitted_at"]
    search_fields = ["title", "checksum"]
    actions = ["readmit_purges"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Purge]:
        return super().get_queryset(request).prefetch_related("files")

    @admin.display(description="Paths")
    def list_paths(self, purge: Purge) -> str:
        return ", ".join(to_printable(file.path) for file in purge.files.all())

    @admin.action(description="Let scans index the selected again", permissions=["view"])
    def readmit_purges(self, request: HttpRequest, queryset: QuerySet[Purge]) -> None:
        count = exclusion.mark_readmitted(queryset, request.user.get_username())
        self.message_user(request, f"Readmitted {count} of {queryset.count()}.")
