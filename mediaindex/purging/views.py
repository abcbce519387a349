"""The page on which an admin confirms a purge."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from mediaindex.accounts.access import get_request_user, require_admin
from mediaindex.core.errors import ConflictError, SetupError
from mediaindex.models import Location, Movie
from mediaindex.purging import erasure
from mediaindex.purging.targets import PurgeTarget


@require_http_methods(["GET", "HEAD", "POST"])
@require_admin
def purge_movie(request: HttpRequest, pk: int) -> HttpResponse:
    movie = Movie.objects.filter(pk=pk).first()
    return _confirm_purge(request, PurgeTarget.from_movie(movie) if movie else None)


@require_http_methods(["GET", "HEAD", "POST"])
@require_admin
def purge_file(request: HttpRequest, pk: int) -> HttpResponse:
    location = Location.objects.filter(pk=pk).first()
    return _confirm_purge(request, PurgeTarget.from_location(location) if location else None)


def _confirm_purge(request: HttpRequest, target: PurgeTarget | None) -> HttpResponse:
    if request.method != "POST":
        if target is None:
            raise Http404
        context = {"target": target, "max_reason_length": erasure.MAX_REASON_LENGTH}
        return render(request, "mediaindex/purge.html", context)
    if target is None:  # a duplicate submission, or a concurrent purge
        messages.info(request, "It is no longer in the catalogue.")
        return redirect("files")
    try:
        erasure.purge_target(target, str(get_request_user(request)), request.POST.get("reason", ""))
    except (ConflictError, SetupError) as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{target.title} was purged.")
    return redirect("files")
