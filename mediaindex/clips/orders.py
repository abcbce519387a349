"""Queue clips of a span, of a cut version or of a search's hits."""

from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.core.spans import Span
from mediaindex.catalogue import frames
from mediaindex.cuts.editing import Cut
from mediaindex.jobs import control, lifecycle
from mediaindex.models import Clip, ClipPart, Job, Movie, User
from mediaindex.models.jobs import JobKind
from mediaindex.search import Search

MAX_REEL_HITS = 200
MAX_DURATION_S = 6 * 3600
MAX_UNFINISHED_PER_USER = 20


class ClipOrder(NamedTuple):
    name: str
    parts: Sequence[tuple[Movie, range]]


def plan_span(movie: Movie, span: Span) -> ClipOrder:
    frames.check_span(movie, span, "clip")
    span_frames = frames.to_frames(movie, span)
    name = f"{movie.title} {'–'.join(frames.format_frames(movie, span_frames))}"
    return ClipOrder(name, [(movie, span_frames)])


def plan_cut(cut: Cut) -> ClipOrder:
    return ClipOrder(cut.title, [(cut.movie, kept) for kept in cut.kept])


def plan_reel(search: Search, limit: int | None = None) -> ClipOrder:
    """Plan a reel of all hits or of the top `limit`, best first."""
    hits = list(search.iter_hits(min(limit or MAX_REEL_HITS + 1, MAX_REEL_HITS + 1)))
    if len(hits) > MAX_REEL_HITS:
        raise ValidationError(
            f"A reel holds at most {MAX_REEL_HITS} hits. Narrow the search, or set a limit."
        )
    parts = [(hit.movie, frames.to_frames(hit.movie, Span(hit.start_s, hit.end_s))) for hit in hits]
    return ClipOrder(f"Reel of {len(hits)} {search.query.unit.label}{'s' * (len(hits) > 1)}", parts)


@transaction.atomic
def enqueue_clip(order: ClipOrder, user: User | None, *, burns_timecode: bool) -> Clip:
    spans = [(movie, frames.to_span(movie, part_frames)) for movie, part_frames in order.parts]
    duration_s = sum(span.duration_s for _, span in spans)
    if not spans:
        raise ValidationError("There is nothing to render.")
    if duration_s > MAX_DURATION_S:
        raise ValidationError(f"A clip can be at most {MAX_DURATION_S // 3600} hours long.")
    if user and Job.objects.unfinished().filter(clip__user=user).count() >= MAX_UNFINISHED_PER_USER:
        raise ValidationError(
            f"You have {MAX_UNFINISHED_PER_USER} clips waiting. Try again when one is ready."
        )
    clip = Clip.objects.create(
        job=Job.objects.create(kind=JobKind.CLIP, priority=control.INTERACTIVE_PRIORITY),
        name=order.name,
        user=user,
        burns_timecode=burns_timecode,
        duration_s=duration_s,
    )
    ClipPart.objects.bulk_create(
        ClipPart(clip=clip, movie=movie, **span._asdict()) for movie, span in spans
    )
    transaction.on_commit(lifecycle.dispatch_jobs)
    return clip
