"""The Libraries page. Its buttons call the API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from mediaindex.catalogue import restore_pause
from mediaindex.jobs import lifecycle
from mediaindex.libraries import counts, scans
from mediaindex.models import Pause


@require_safe
def show_libraries(request: HttpRequest) -> HttpResponse:
    context = {
        "libraries": counts.get_libraries_with_counts().order_by("takes_uploads", "name"),
        "scanning": scans.get_scanning_library_ids(),
        "is_queue_paused": Pause.objects.exists(),
        "has_worker": lifecycle.get_live_workers().exists(),
        "restore_pauses": restore_pause.get_paused_activities(),
    }
    return render(request, "mediaindex/libraries.html", context)
