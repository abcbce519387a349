from django.urls import path

from mediaindex.web import health
from mediaindex.web.api import root, schema

urlpatterns = [
    path("healthz", health.check_health),
    path("readyz", health.check_readiness),
    path("metrics", health.MetricsView.as_view()),
]
api_urlpatterns = [
    path("", root.RootView.as_view(), name="root"),
    path("schema/", schema.view, name="schema"),
]
