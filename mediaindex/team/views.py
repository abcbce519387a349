"""The pages of a reviewer's queue, the team's workload, triage and saved searches."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.core.concepts import VIOLENCE
from mediaindex.accounts.access import get_request_user
from mediaindex.core.text import to_printable
from mediaindex.models import Concept, User
from mediaindex.models.review import Severity
from mediaindex.review import worklist
from mediaindex.search import selection
from mediaindex.team import assignments, saved_searches, workload

PAGE_SIZE = 50


@require_safe
@never_cache
def show_queue(request: HttpRequest) -> HttpResponse:
    """Render the queue of the user in the `assignee` parameter, or the user's own."""
    name = request.GET.get("assignee")
    assignee = (
        get_object_or_404(User, username=to_printable(name)) if name else get_request_user(request)
    )
    ids = assignments.list_open_assignments().filter(assignee=assignee).values_list("movie")
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "assignee": assignee,
        "page": page,
        "rows": worklist.load_rows([movie_id for (movie_id,) in page]),
        "tab": "queue" if assignee == request.user else "team",
    }
    return render(request, "mediaindex/team/queue.html", context)


@require_safe
@never_cache
def show_workload(request: HttpRequest) -> HttpResponse:
    totals = workload.sum_workload()
    reviewers = assignments.list_reviewer_names()
    context = {
        "total": totals.total,
        "people": list(totals.people.items()),
        "idle_reviewers": [name for name in reviewers if name not in totals.people],
        "reviewers": reviewers,
        "page": Paginator(list(totals.collections.items()), PAGE_SIZE).get_page(
            request.GET.get("page")
        ),
    }
    return render(request, "mediaindex/team/workload.html", context)


@require_safe
@never_cache
def show_triage(request: HttpRequest) -> HttpResponse:
    """Render the grid, which loads the scenes of the page's search from the API."""
    filters = selection.parse_parameters(request.GET.urlencode())
    for name in ("unit", "review"):
        filters.pop(name, None)
    labels = dict(Concept.objects.exclude(name=VIOLENCE).values_list("name", "label"))
    context = {"filters": filters, "labels": labels, "severities": Severity.choices}
    return render(request, "mediaindex/team/triage.html", context)


@require_safe
@never_cache
def show_searches(request: HttpRequest) -> HttpResponse:
    searches = saved_searches.list_visible(get_request_user(request))
    page = Paginator(searches, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "rows": [(saved, selection.parse_parameters(saved.parameters).lists()) for saved in page],
    }
    return render(request, "mediaindex/team/searches.html", context)


@require_POST
def show_new_hits(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_request_user(request)
    saved = get_object_or_404(saved_searches.list_visible(user), pk=pk)
    return redirect(f"{reverse('search')}?{saved_searches.record_visit(saved, user).urlencode()}")
