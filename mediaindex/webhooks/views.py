"""The webhooks page. Its buttons call the API."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from mediaindex.accounts.access import get_request_user
from mediaindex.catalogue import restore_pause
from mediaindex.jobs import lifecycle
from mediaindex.models import Delivery
from mediaindex.models.webhooks import Event
from mediaindex.webhooks import delivery

MAX_LISTED_DELIVERIES = 20


@require_safe
def show_webhooks(request: HttpRequest) -> HttpResponse:
    if not get_request_user(request).is_superuser:
        raise PermissionDenied
    latest = Delivery.objects.select_related("webhook").order_by("-id")[:MAX_LISTED_DELIVERIES]
    context = {
        "webhooks": delivery.get_webhooks_with_counts(),
        "events": Event.choices,
        "deliveries": latest,
        "has_worker": lifecycle.get_live_workers().exists(),
        "restore_pauses": restore_pause.get_paused_activities(),
    }
    return render(request, "mediaindex/webhooks.html", context)
