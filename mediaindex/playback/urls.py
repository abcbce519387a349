from django.urls import path

from mediaindex.playback import api

api_urlpatterns = [
    path("movies/<int:pk>/timeline/", api.TimelineView.as_view(), name="timeline"),
    path("movies/<int:pk>/stills/<int:time_ms>.jpg", api.StillView.as_view(), name="still"),
    path("movies/<int:pk>/playback/", api.PlaybackView.as_view(), name="playback"),
    path("movies/<int:pk>/playback/<int:number>.mp4", api.ChunkView.as_view(), name="chunk"),
    path("movies/<int:pk>/playback/excerpt.mp4", api.ExcerptView.as_view()),
]
