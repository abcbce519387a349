"""Draw a movie's second pass, record its checks, and keep its totals up to date."""

import math
import random
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from analysis.core import spans
from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import get_cell_centres_s
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.models import Movie, SecondPass, Stretch, User
from mediaindex.models.review import SceneState, Verdict
from mediaindex.models.second_pass import StretchKind
from mediaindex.review.evidence import get_span

STRETCH_S = 8.0
MIN_STRETCH_S = 1.0
# Each kind has one stretch for this much running time, within the limits.
SECONDS_PER_STRETCH = 600
MIN_STRETCHES, MAX_STRETCHES = 4, 12
# A score this close to a scene or a stretch belongs to it, and starts no other stretch.
_PEAK_MARGIN_S = 2.0


def find_current_pass(movie: Movie) -> SecondPass | None:
    """Return the pass for the version of the movie's current result."""
    return _select_current_pass(movie).first()


def list_stretches(movie: Movie) -> QuerySet[Stretch]:
    """Return the stretches of the current pass, in time order."""
    stretches = Stretch.objects.filter(second_pass__in=_select_current_pass(movie))
    return stretches.select_related("checked_by")


def describe_progress(movie: Movie) -> str:
    """Return a sentence for the history and the report, or "" if there is no pass."""
    is_checked = [stretch.checked_at is not None for stretch in list_stretches(movie)]
    if not is_checked:
        return ""
    return f"Second pass: {sum(is_checked)} of {len(is_checked)} unflagged stretches were watched."


@transaction.atomic
def start_pass(movie: Movie, rng: random.Random | None = None) -> SecondPass:
    """Draw the pass, or return the existing one: drawing again would bias the recall."""
    lock_movie(movie)
    if existing := find_current_pass(movie):
        return existing
    scenes = list(movie.scenes.all())
    if unreviewed_count := sum(scene.state == SceneState.UNREVIEWED for scene in scenes):
        raise ConflictError(f"Every scene needs a verdict first; {unreviewed_count} to go.")
    result = movie.results.defer("loudness_db").get(is_current=True)
    flagged = spans.merge_spans(map(get_span, result.segments.all()))
    unseen = spans.find_gaps([*flagged, *(s.span for s in scenes)], Span(0.0, movie.duration_s))

    count = min(
        max(math.ceil(movie.duration_s / SECONDS_PER_STRETCH), MIN_STRETCHES), MAX_STRETCHES
    )
    highest = _choose_highest(result.tracks.get(concept=VIOLENCE).values, unseen, count)
    population = spans.subtract_spans(unseen, highest)
    windows = [window for span in population for window in _split_span(span)]
    sample = (rng or random.SystemRandom()).sample(windows, min(count, len(windows)))

    second_pass = movie.second_passes.create(
        version_id=result.version_id, flagged_spans=flagged, population_spans=population
    )
    Stretch.objects.bulk_create(
        Stretch(second_pass=second_pass, kind=kind, **span._asdict())
        for kind, chosen in ((StretchKind.HIGHEST, highest), (StretchKind.RANDOM, sample))
        for span in chosen
    )
    update_totals(movie)
    return second_pass


@transaction.atomic
def check_stretch(stretch: Stretch, user: User, *, is_checked: bool = True) -> None:
    """Record that `user` watched `stretch` and added any violence in it, or take that back."""
    movie = stretch.second_pass.movie
    lock_movie(movie)
    stretch.refresh_from_db()
    if stretch.checked_by not in (None, user):
        raise ConflictError(f"{stretch.checked_by} has already watched this stretch.")
    stretch.checked_by, stretch.checked_at = (user, timezone.now()) if is_checked else (None, None)
    stretch.save()
    update_totals(movie)


def update_totals(movie: Movie) -> None:
    """Recompute the totals of the movie's passes. Call this with the movie locked."""
    if not (second_passes := list(movie.second_passes.prefetch_related("stretches"))):
        return
    decisions = movie.decisions.filter(stands=True).exclude(verdict=Verdict.REJECTED)
    violent = [decision.span for decision in decisions]
    for second_pass in second_passes:
        stretches = second_pass.stretches.all()
        sample = [stretch.span for stretch in stretches if stretch.kind == StretchKind.RANDOM]
        flagged = [Span(*pair) for pair in second_pass.flagged_spans]
        population = (Span(*pair) for pair in second_pass.population_spans)
        unsampled = spans.subtract_spans(population, sample)

        second_pass.is_complete = all(stretch.checked_at for stretch in stretches)
        second_pass.found_s = _sum_overlap_s(violent, flagged)
        second_pass.missed_s = _sum_length_s(spans.subtract_spans(violent, [*flagged, *unsampled]))
        second_pass.incidental_s = _sum_overlap_s(violent, unsampled)
        second_pass.unsampled_s = _sum_length_s(unsampled)
        second_pass.sample_count = len(sample)
        second_pass.sample_fraction = _sum_overlap_s(violent, sample) / (_sum_length_s(sample) or 1)
        second_pass.save()


def _select_current_pass(movie: Movie) -> QuerySet[SecondPass]:
    version = movie.results.filter(is_current=True).values("version")
    return movie.second_passes.filter(version__in=version)


def _choose_highest(scores: np.ndarray, unseen: list[Span], count: int) -> list[Span]:
    """Return up to `count` disjoint stretches of `unseen`, each around a peak of `scores`."""
    centres_s, chosen = get_cell_centres_s(len(scores)), list[Span]()
    while len(chosen) < count:
        peaks = []
        for gap in spans.subtract_spans(unseen, chosen):
            is_inside = abs(centres_s - sum(gap) / 2) <= gap.duration_s / 2 - _PEAK_MARGIN_S
            if len(cells := np.flatnonzero(is_inside & ~np.isnan(scores))):
                cell = cells[scores[cells].argmax()]
                peaks.append((scores[cell], float(centres_s[cell]), gap))
        if not peaks:
            break
        _, peak_s, gap = max(peaks)
        chosen += spans.clip_spans([Span(peak_s - STRETCH_S / 2, peak_s + STRETCH_S / 2)], gap)
    return chosen


def _split_span(span: Span) -> Iterator[Span]:
    """Yield equal windows of at most `STRETCH_S`, or none if `span` is too short to watch."""
    if span.duration_s >= MIN_STRETCH_S:
        edges_s = np.linspace(*span, math.ceil(span.duration_s / STRETCH_S) + 1).tolist()
        yield from (Span(*pair) for pair in pairwise(edges_s))


def _sum_length_s(parts: Iterable[Span]) -> float:
    return sum(span.duration_s for span in parts)


def _sum_overlap_s(first: list[Span], second: list[Span]) -> float:
    return _sum_length_s(part for span in second for part in spans.clip_spans(first, span))
