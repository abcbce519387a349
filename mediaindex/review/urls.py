from django.urls import path

from mediaindex.review.api import second_pass
from mediaindex.review.api import views as api
from mediaindex.review.views import movie, worklist

urlpatterns = [
    path("films/<int:pk>/", movie.show_movie, name="film"),
    path("films/<int:pk>/report/", movie.show_report, name="report"),
    path("review/", worklist.show_worklist, name="review"),
    path("review/next/", worklist.open_next_movie, name="review-next"),
]
api_urlpatterns = [
    path("review/", api.WorklistView.as_view(), name="worklist"),
    path("movies/<int:pk>/review/", api.ReviewSummaryView.as_view(), name="review-summary"),
    path("movies/<int:pk>/scenes/", api.SceneListView.as_view(), name="scenes"),
    path("movies/<int:pk>/history/", api.HistoryView.as_view(), name="history"),
    path("movies/<int:pk>/sign-off/", api.SignOffView.as_view(), name="sign-off"),
    path("movies/<int:pk>/rating/", api.RatingProposalView.as_view()),
    path("movies/<int:pk>/second-pass/", second_pass.SecondPassView.as_view()),
    path("stretches/<int:pk>/check/", second_pass.CheckView.as_view()),
    path("recall/", second_pass.RecallView.as_view(), name="recall"),
    path("scenes/<int:pk>/", api.SceneView.as_view()),
    path("scenes/<int:pk>/decide/", api.DecideView.as_view()),
    path("scenes/<int:pk>/withdraw/", api.WithdrawView.as_view()),
    path("changes/<int:pk>/undo/", api.UndoView.as_view()),
]
