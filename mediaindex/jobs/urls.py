from django.urls import path

from mediaindex.jobs import views
from mediaindex.jobs.api import QueueViewSet

urlpatterns = [
    path("queue/", views.show_queue, name="queue"),
]
api_urlpatterns = [
    path("queue/", QueueViewSet.as_view({"get": "show"}), name="queue"),
    path("queue/pause/", QueueViewSet.as_view({"post": "pause"}), name="queue-pause"),
    path("queue/resume/", QueueViewSet.as_view({"post": "resume"}), name="queue-resume"),
    path("queue/retry/", QueueViewSet.as_view({"post": "retry"}), name="queue-retry"),
]
