from django.urls import path

from mediaindex.search import api
from mediaindex.search.views import page

urlpatterns = [
    path("", page.show_search, name="search"),
    path("activity/", page.show_activity, name="activity"),
]
api_urlpatterns = [
    path("search/", api.SearchView.as_view(), name="search"),
    path("search/collections/", api.CollectionsView.as_view(), name="collections"),
]
