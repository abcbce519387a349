"""The page on which a cut version is edited and previewed."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mediaindex.accounts.access import get_movie_or_404
from mediaindex.cuts import editing, proposal
from mediaindex.cuts.description import describe_cut
from mediaindex.exports.registry import FORMATS
from mediaindex.models import Rating
from mediaindex.review.summary import ReviewSummary
from mediaindex.review.views.movie import build_player_context


@require_safe
@never_cache
def show_cut(request: HttpRequest, pk: int) -> HttpResponse:
    movie = get_movie_or_404(request, pk)
    context: dict[str, Any] = build_player_context(request, ReviewSummary(movie)) | {
        "cut": describe_cut(editing.load_cut(movie)),
        "ratings": Rating.objects.all(),
        "formats": {name: each for name, each in FORMATS.items() if each.group == "Cut version"},
        "handle_s": proposal.DEFAULT_HANDLE_S,
        "max_handle_s": proposal.MAX_HANDLE_S,
        "snap_distance_s": proposal.SNAP_DISTANCE_S,
    }
    context["data"]["states"]["removed"] = "Removed"
    return render(request, "mediaindex/cut.html", context)
