from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.team import views
from mediaindex.team.api import assignments, searches, triage

router = SimpleRouter()
router.register("searches", searches.SavedSearchViewSet, "search")

urlpatterns = [
    path("review/queue/", views.show_queue, name="own-queue"),
    path("review/team/", views.show_workload, name="workload"),
    path("review/triage/", views.show_triage, name="triage"),
    path("searches/", views.show_searches, name="searches"),
    path("searches/<int:pk>/new/", views.show_new_hits, name="new-hits"),
]

api_urlpatterns = [
    path("assignments/", assignments.AssignmentListView.as_view(), name="assignment-list"),
    path("assignments/remove/", assignments.UnassignView.as_view(), name="unassign"),
    path("reviewers/", assignments.ReviewerListView.as_view(), name="reviewers"),
    path("workload/", assignments.WorkloadView.as_view(), name="workload"),
    path("triage/", triage.TriageView.as_view(), name="triage"),
    path("triage/decide/", triage.DecideBatchView.as_view()),
    path("triage/undo/", triage.UndoBatchView.as_view()),
    *router.urls,
]
