from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.catalogue import api, views

router = SimpleRouter()
router.register("movies", api.MovieViewSet, "movie")

urlpatterns = [
    path("catalogue/", views.show_movies, name="catalogue"),
    path("catalogue/collections/", views.show_collections, name="collections"),
]

api_urlpatterns = [
    path("collections/", api.CollectionListView.as_view(), name="collection-list"),
    path("collections/rename/", api.CollectionRenameView.as_view(), name="collection-rename"),
    *router.urls,
]
