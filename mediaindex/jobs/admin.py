"""Admin classes for jobs, workers and the queue pause."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.jobs import control


@admin.register(models.Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "state", "attempts", "progress", "error"]
    list_filter = ["state", "failure"]
    list_select_related = ["location"]
    actions = ["retry"]

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("mediaindex.change_job")

    @admin.action(description="Try the selected failed jobs again", permissions=["retry"])
    def retry(self, request: HttpRequest, queryset: QuerySet[models.Job]) -> None:
        self.message_user(
            request, f"Jobs that were queued again: {control.retry_jobs(queryset):,}."
        )


admin.site.register(models.Pause, ReadOnlyAdmin, list_display=["by", "created_at"])
admin.site.register(
    models.Worker, ReadOnlyAdmin, list_display=["__str__", "started_at", "seen_at", "problem"]
)
