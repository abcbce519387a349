"""Rebuild the scenes and search entries that an earlier release derived from decisions."""

import logging

from django.db import transaction

from analysis.core import spans
from analysis.core.spans import Span
from mediaindex.models import Movie, PendingRebuild
from mediaindex.review import scenes
from mediaindex.review.evidence import get_span

logger = logging.getLogger(__name__)


def rebuild_pending_movies() -> None:
    """Rebuild each movie in its own transaction, so that an interrupted upgrade resumes."""
    pending = PendingRebuild.objects.select_related("movie").order_by("movie")
    if movie_count := pending.count():
        logger.info("Rebuilding the scenes of %d reviewed films", movie_count)
    for row in pending.iterator():
        with transaction.atomic():
            scenes.rebuild_scenes(row.movie, _list_edited_segments(row.movie))
            row.delete()


def _list_edited_segments(movie: Movie) -> list[Span]:
    """Return the current segments that overlap a decision made since they were stored."""
    result = movie.results.only("created_at").get(is_current=True)
    decided = [d.span for d in movie.decisions.filter(created_at__gte=result.created_at)]
    return [
        span for span in map(get_span, result.segments.all()) if spans.clip_spans(decided, span)
    ]
