from django.urls import path

from mediaindex.exports import api, views

urlpatterns = [
    path("export/<slug:format>/", views.download_export, name="search-export"),
    path("films/<int:pk>/export/<slug:format>/", views.download_export, name="film-export"),
]
api_urlpatterns = [
    path("search/export/<slug:kind>/", api.SearchExportView.as_view(), name="search-export"),
    path("movies/<int:pk>/export/<slug:kind>/", api.MovieExportView.as_view(), name="export"),
]
