"""Liveness, readiness and Prometheus endpoints."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST
from rest_framework.request import Request
from rest_framework.views import APIView

from mediaindex.core import storage
from mediaindex.core.api.negotiation import IgnoreAcceptNegotiation
from mediaindex.maintenance import metrics
from mediaindex.scoring import registry


@login_not_required
@never_cache
def check_health(request: HttpRequest) -> HttpResponse:
    try:
        registry.get_production_version()
    except Error:
        return _build_response("the database is not available")
    return _build_response(None)


@login_not_required
@never_cache
def check_readiness(request: HttpRequest) -> HttpResponse:
    """Check the database and the storage directory. Unauthenticated, so it gives no details."""
    try:
        weights = storage.get_weights_name(registry.get_production_version().checksum)
    except Error:
        return _build_response("the database is not available")
    return _build_response(
        None if storage.has_file(weights) else "the storage folder is not available"
    )


def _build_response(error_message: str | None) -> HttpResponse:
    return HttpResponse(
        f"{error_message or 'ok'}\n", "text/plain", status=503 if error_message else 200
    )


class MetricsView(APIView):
    """An `APIView`, so that it accepts token authentication."""

    schema = None
    content_negotiation_class = IgnoreAcceptNegotiation

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(metrics.render_metrics(), CONTENT_TYPE_LATEST)
