"""Derive a movie's scenes from its current segments and its active decisions."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.forms import model_to_dict

from analysis.core import spans
from analysis.core.concepts import THRESHOLD
from analysis.core.spans import Span
from mediaindex.catalogue.movies import lock_movie
from mediaindex.models import Decision, Movie, Scene
from mediaindex.models.review import SceneState, Verdict
from mediaindex.review import history
from mediaindex.review.evidence import SceneScorer, get_span
from mediaindex.search import entries

# Segment boundaries differ between model versions. A newly flagged part that extends a decision by
# at most this, and is at most half of its segment, creates no scene.
OVERHANG_S = 2.0


@transaction.atomic
def rebuild_scenes(movie: Movie, flagged_before: Iterable[Span] = ()) -> None:
    """Update the scenes after a result or a decision changed. Surviving scenes keep their ids.

    Time in `flagged_before`, or in a stored scene, is never dropped as an overhang.
    """
    lock_movie(movie)
    scorer = SceneScorer(movie)
    stored = list(movie.scenes.select_related("decision"))
    decisions = list(movie.decisions.filter(stands=True))
    settled = _list_settled_spans(decisions)
    previous = [
        *flagged_before,
        *(scene.span for scene in stored),
        *_list_settled_spans(scene.decision for scene in stored if scene.decision),
    ]
    undecided = [
        scene
        for segment in scorer.segments
        for scene in _find_undecided_parts(get_span(segment), settled, previous, scorer)
    ]
    _write_scenes(
        stored, [*(_build_decided_scene(decision, scorer) for decision in decisions), *undecided]
    )
    if undecided:
        first = movie.timecode.format_time(undecided[0].start_s)
        history.reopen_sign_off(movie, None, f"A scene at {first} needs review.")
    entries.refresh_entries(movie)


def _build_decided_scene(decision: Decision, scorer: SceneScorer) -> Scene:
    scene = scorer.build_scene(decision.span)
    scene.decision, scene.state = decision, decision.verdict
    scene.severity, scene.note = decision.severity, decision.note
    scene.reviewer_id, scene.reviewed_at = decision.reviewer_id, decision.created_at
    if decision.concepts is not None:
        scene.concepts = decision.concepts
    if decision.verdict != Verdict.REJECTED:
        scene.rank = max(scene.rank, THRESHOLD)
    return scene


def _list_settled_spans(decisions: Iterable[Decision]) -> list[Span]:
    return [span for decision in decisions for span in (decision.span, *decision.trimmed_spans)]


def _find_undecided_parts(
    segment: Span, settled: list[Span], previous: list[Span], scorer: SceneScorer
) -> Iterator[Scene]:
    """Yield an unreviewed scene for each part of `segment` that lies outside `settled`."""
    for part in spans.find_gaps(settled, segment):
        scene = scorer.build_scene(part)
        scene.state = SceneState.UNREVIEWED
        is_overhang = part.duration_s <= min(OVERHANG_S, segment.duration_s / 2)
        needs_review = spans.clip_spans(previous, part) or (
            scene.rank >= THRESHOLD and not is_overhang
        )
        # Decisions are frame-aligned and segments are not, so a part may contain no frame.
        if part == segment or (needs_review and scene.timecode_in != scene.timecode_out):
            yield scene


def _write_scenes(stored_scenes: list[Scene], new_scenes: list[Scene]) -> None:
    stored = {scene.span: scene for scene in stored_scenes}
    pairs = [(scene, stored.pop(scene.span, None)) for scene in new_scenes]
    for index, (scene, old) in enumerate(pairs):
        if old is None and stored:
            nearest = max(stored, key=lambda span: spans.get_overlap_s(span, scene.span))
            if spans.get_overlap_s(nearest, scene.span):
                pairs[index] = scene, stored.pop(nearest)

    changed = []
    for scene, old in pairs:
        if old:
            has_changed = (scene.span, scene.decision_id) != (old.span, old.decision_id)
            scene.id, scene.revision = old.id, old.revision + has_changed
        if not old or model_to_dict(scene) != model_to_dict(old):
            changed.append(scene)
    Scene.objects.filter(id__in=[s.id for s in (*stored.values(), *changed) if s.id]).delete()
    Scene.objects.bulk_create(changed)
