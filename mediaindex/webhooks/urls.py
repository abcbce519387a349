from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.webhooks import api, views

router = SimpleRouter()
router.register("webhooks", api.WebhookViewSet, "webhook")

urlpatterns = [
    path("libraries/webhooks/", views.show_webhooks, name="webhooks"),
]
api_urlpatterns = [
    *router.urls,
]
