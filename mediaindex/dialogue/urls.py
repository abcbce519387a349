from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.dialogue import api

router = SimpleRouter()
router.register("word-lists", api.WordListViewSet, "word-list")

api_urlpatterns = [
    path("movies/<int:pk>/dialogue/", api.DialogueView.as_view(), name="dialogue"),
    path("subtitles/<int:pk>/lines/", api.LinesView.as_view(), name="subtitle-lines"),
    path(
        "subtitles/<int:pk>/export/<slug:name>/",
        api.SubtitlesExportView.as_view(),
        name="subtitle-export",
    ),
    path("lines/<int:pk>/correct/", api.CorrectionView.as_view(), name="line-correction"),
    *router.urls,
]
