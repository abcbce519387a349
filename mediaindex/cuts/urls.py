from django.urls import path

from mediaindex.cuts import api, views

urlpatterns = [path("films/<int:pk>/cut/", views.show_cut, name="cut")]

api_urlpatterns = [
    path("movies/<int:pk>/cut/", api.CutView.as_view()),
    path("movies/<int:pk>/cut/proposal/", api.ProposalView.as_view()),
    path("movies/<int:pk>/cut/check/", api.CheckView.as_view()),
    path("movies/<int:pk>/cut/discard/", api.DiscardView.as_view()),
]
