"""The page of a user's clips. Its buttons call the API."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mediaindex.accounts.access import get_request_user
from mediaindex.clips import files
from mediaindex.jobs import state
from mediaindex.models.jobs import JobState

PAGE_SIZE = 50


@require_safe
@never_cache
def show_clips(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    clips = files.list_clips(with_removed_movies=user.is_superuser).filter(user=user)
    page = Paginator(clips.order_by("-id"), PAGE_SIZE).get_page(request.GET.get("page"))
    is_waiting = any(clip.job.state == JobState.QUEUED for clip in page)
    context = {
        "page": page,
        "retention_days": files.RETENTION.days,
        "blocked_reason": state.get_blocked_reason() if is_waiting else None,
    }
    return render(request, "mediaindex/clips.html", context)
