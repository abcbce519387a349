"""A movie's change history. A row lock serialises changes, so ids are in commit order."""

from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from mediaindex.models import Change, Movie, SignOff, User
from mediaindex.models.review import Action, SignOffState
from mediaindex.review import events


def reopen_sign_off(
    movie: Movie, user: User | None, reason: str, undoes: Change | None = None
) -> None:
    """Mark the movie's sign-off as reopened, if it is signed off."""
    signed = SignOff.objects.filter(movie=movie, state=SignOffState.SIGNED)
    if signed.update(state=SignOffState.REOPENED, reopened_because=reason):
        summary = f"Reopened. {reason}"
        movie.changes.create(action=Action.REOPEN, user=user, summary=summary, undoes=undoes)
        events.enqueue_reopen_event(movie, user, reason)


def find_undoable_changes(movie: Movie, user: User) -> QuerySet[Change]:
    """Return the changes of `user` that can be undone now, latest first.

    The decision that a change added must still be active, and the span of the one that it removed
    must not overlap another active decision.
    """
    later_changes = movie.changes.filter(id__gt=OuterRef("id")).exclude(action=Action.CUT)
    overlapping = movie.decisions.filter(
        stands=True,
        start_s__lt=OuterRef("removed__end_s"),
        end_s__gt=OuterRef("removed__start_s"),
    ).exclude(id=Coalesce(OuterRef("added"), 0, output_field=BigIntegerField()))
    return (
        movie.changes.filter(Q(added=None) | Q(added__stands=True), user=user, undone_by=None)
        .exclude(action__in=[Action.UNDO, Action.REOPEN, Action.CUT])
        .exclude(Exists(overlapping))
        .exclude(Exists(later_changes), action=Action.SIGN_OFF)
        .order_by("-id")
    )
