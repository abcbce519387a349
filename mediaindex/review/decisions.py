"""Create, amend, withdraw and undo decisions."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.core.spans import Span
from mediaindex.catalogue.frames import check_span
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.models import Change, Decision, Movie, Scene, User
from mediaindex.models.review import Action, Verdict
from mediaindex.review import history, scenes, second_pass


class DecisionEdits(TypedDict, total=False):
    """Omitted fields keep their values."""

    verdict: str
    start_s: float
    end_s: float
    concepts: Sequence[str] | None
    severity: str
    note: str


@transaction.atomic
def save_decision(scene: Scene, revision: int, user: User, **edits: Unpack[DecisionEdits]) -> Scene:
    """Create or amend the scene's decision. Raise `ConflictError` if `revision` is stale.

    Edits that change no field record nothing.
    """
    scene = _lock_scene(scene, revision)
    old = scene.decision
    if not old and "verdict" not in edits:
        raise ValidationError({"verdict": "A scene's first decision needs a verdict."})
    current_fields = (
        {name: getattr(old, name) for name in DecisionEdits.__annotations__} if old else {}
    )
    new = Decision(movie=scene.movie, **current_fields | scene.span._asdict() | edits)
    proposed = old.proposed_span if old else scene.span
    new.proposed_start_s, new.proposed_end_s = proposed or (None, None)
    _normalise_decision(new, scene.span)
    if old and not _list_changed_fields(old, new):
        return scene
    return _record_decision(Action.DECIDE, user, new, old)


@transaction.atomic
def add_scene(movie: Movie, user: User, **edits: Unpack[DecisionEdits]) -> Scene:
    """Add a scene that the model missed."""
    lock_movie(movie)
    decision = Decision(movie=movie, **edits)
    _normalise_decision(decision, None)
    return _record_decision(Action.ADD, user, decision)


@transaction.atomic
def withdraw_decision(scene: Scene, revision: int, user: User) -> None:
    """Deactivate the scene's decision. A scene that the model finds becomes unreviewed again."""
    scene = _lock_scene(scene, revision)
    if not scene.decision:
        raise ConflictError("This scene has no decision to withdraw.")
    summary = f"Withdrew the decision on {_format_decision_span(scene.decision)}"
    _apply_change(scene.movie, Action.WITHDRAW, user, summary, removed=scene.decision)


@transaction.atomic
def undo_change(change: Change, user: User) -> None:
    movie = change.movie
    lock_movie(movie)
    if not history.find_undoable_changes(movie, user).filter(id=change.id).exists():
        raise ConflictError(
            "This change can't be undone: it is not yours, or a later change has superseded it."
        )
    if change.action == Action.SIGN_OFF:
        history.reopen_sign_off(movie, user, "The sign-off was undone.", undoes=change)
    else:
        summary = f"Undid: {change.summary}"
        _apply_change(
            movie, Action.UNDO, user, summary, change.removed, change.added, undoes=change
        )


def _lock_scene(scene: Scene, revision: int) -> Scene:
    lock_movie(scene.movie)
    current = scene.movie.scenes.select_related("decision", "reviewer").filter(id=scene.id).first()
    if not current or current.revision != revision:
        reason = (
            f"{current.reviewer} has decided this scene"
            if current and current.reviewer
            else "It has changed"
        )
        raise ConflictError(f"{reason} since you loaded it, so your change was not saved.")
    return current


def _record_decision(
    action: Action, user: User, new: Decision, old: Decision | None = None
) -> Scene:
    new.reviewer, new.stands = user, False
    new.save()
    _apply_change(new.movie, action, user, _describe_change(action, new, old), new, old)
    return new.movie.scenes.select_related("reviewer", "decision").get(decision=new)


def _normalise_decision(decision: Decision, current: Span | None) -> None:
    decision.start_s, decision.end_s = _align_to_frames(decision.movie, decision.span, current)
    if decision.verdict == Verdict.REJECTED:
        decision.severity = ""


def _align_to_frames(movie: Movie, span: Span, current: Span | None) -> Span:
    """Round each end down to a frame start, unless an end of `current` is in the same frame."""
    timecode = movie.timecode
    check_span(movie, span, "scene")
    if span == current:
        return span
    frames = [timecode.to_frame(edge_s) for edge_s in span]
    if frames[0] == frames[1]:
        raise ValidationError("A scene must be at least one frame long.")
    current_edges_s = {timecode.to_frame(edge_s): edge_s for edge_s in current or ()}
    return Span(*(current_edges_s.get(frame, timecode.to_seconds(frame)) for frame in frames))


def _list_changed_fields(old: Decision, new: Decision) -> list[str]:
    def get_value(decision: Decision, name: str) -> object:
        value = getattr(decision, name)
        return set(value) if isinstance(value, list) else value

    return [
        name
        for name in DecisionEdits.__annotations__
        if get_value(old, name) != get_value(new, name)
    ]


def _apply_change(
    movie: Movie,
    action: Action,
    user: User,
    summary: str,
    added: Decision | None = None,
    removed: Decision | None = None,
    undoes: Change | None = None,
) -> None:
    if removed:
        movie.decisions.filter(id=removed.id).update(stands=False)
    if added:
        _check_no_overlap(added)
        movie.decisions.filter(id=added.id).update(stands=True)
    movie.changes.create(
        action=action, user=user, summary=summary, added=added, removed=removed, undoes=undoes
    )
    history.reopen_sign_off(movie, user, "A decision changed after the sign-off.")
    scenes.rebuild_scenes(movie)
    second_pass.update_totals(movie)


def _check_no_overlap(decision: Decision) -> None:
    """Raise `ConflictError` if `decision` overlaps an active decision."""
    active = decision.movie.decisions.filter(stands=True)
    if other := active.filter(start_s__lt=decision.end_s, end_s__gt=decision.start_s).first():
        raise ConflictError(
            f"This overlaps {_format_decision_span(other)}, which {other.reviewer} marked "
            f"{other.get_verdict_display().lower()}. Move that scene's ends, or withdraw it."
        )


def _describe_change(action: Action, new: Decision, old: Decision | None) -> str:
    verdict = new.get_verdict_display().lower()
    if action == Action.ADD:
        return f"Added {_format_decision_span(new)} as {verdict}"
    if not old or old.verdict != new.verdict:
        summary = f"Marked {_format_decision_span(new)} {verdict}"
    elif old.span != new.span:
        summary = f"Moved {_format_decision_span(old)} to {_format_decision_span(new)}"
    else:
        fields = " and ".join(_list_changed_fields(old, new))
        return f"Set the {fields} of {_format_decision_span(new)}"
    trimmed = " and ".join(_format_span(new.movie, span) for span in new.trimmed_spans)
    return f"{summary}, leaving out {trimmed}" if trimmed else summary


def _format_decision_span(decision: Decision) -> str:
    return _format_span(decision.movie, decision.span)


def _format_span(movie: Movie, span: Span) -> str:
    return "–".join(map(movie.timecode.format_time, span))
