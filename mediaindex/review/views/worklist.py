"""The review queue page."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mediaindex.accounts.access import get_request_user
from mediaindex.review import worklist
from mediaindex.review.api.serializers import WorklistQuerySerializer
from mediaindex.team.assignments import list_open_assignments

_NEXT_CANDIDATE_COUNT = 100


@require_safe
@never_cache
def show_worklist(request: HttpRequest) -> HttpResponse:
    query = WorklistQuerySerializer(data=request.GET)
    if not query.is_valid():
        raise Http404
    context = {
        "page": worklist.get_page(**query.validated_data),
        "stage": query.validated_data["stage"],
        "stages": worklist.ReviewStage.choices,
    }
    return render(request, "mediaindex/review.html", context)


@require_safe
@never_cache
def open_next_movie(request: HttpRequest) -> HttpResponse:
    """Redirect to the user's next assigned movie, or else to the worst one that nobody else has.

    The movie in the `from` parameter is skipped.
    """
    user = get_request_user(request)
    own = list_open_assignments().filter(assignee=user).values_list("movie", flat=True)[:2]
    rows = worklist.get_page(worklist.ReviewStage.TO_REVIEW, limit=_NEXT_CANDIDATE_COUNT).rows
    unassigned = [row.movie.id for row in rows if not hasattr(row.movie, "assignment")]
    for movie_id in (*own, *unassigned):
        if str(movie_id) != request.GET.get("from"):
            return redirect("film", movie_id)
    return redirect("review")
