"""Read-only admin classes for webhooks and deliveries."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from mediaindex import models
from mediaindex.core.admin.base import ReadOnlyAdmin


@admin.register(models.Webhook)
class WebhookAdmin(ReadOnlyAdmin):
    list_display = ["shown_url", "created_at"]

    def get_fields(self, request: HttpRequest, obj: object = None) -> list[Any]:
        return ["shown_url", "created_at"]  # omit the secret and the URL's password


admin.site.register(
    models.Delivery, ReadOnlyAdmin, list_display=["event", "state", "attempts", "error", "due_at"]
)
