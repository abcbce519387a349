from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.purging import api, views

router = SimpleRouter()
router.register("purges", api.PurgeViewSet, "purge")

urlpatterns = [
    path("films/<int:pk>/purge/", views.purge_movie, name="purge-film"),
    path("files/<int:pk>/purge/", views.purge_file, name="purge-file"),
]
api_urlpatterns = [
    path("files/<int:pk>/purge/", api.FilePurgeView.as_view(), name="file-purge"),
    path("movies/<int:pk>/purge/", api.MoviePurgeView.as_view(), name="movie-purge"),
    *router.urls,
]
