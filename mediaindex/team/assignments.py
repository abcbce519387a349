"""Assign movies to reviewers, and list each reviewer's queue."""

from datetime import date
from typing import NamedTuple, TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from mediaindex.models import Assignment, Movie, Role, User
from mediaindex.models.catalogue import has_location, is_hidden
from mediaindex.models.review import SignOffState
from mediaindex.models.visibility import restrict_libraries
from mediaindex.search.scope import is_in_array


class AssignmentCounts(NamedTuple):
    assigned: int
    skipped: int
    """Movies that stay with another assignee."""


class DueDate(TypedDict, total=False):
    """If it is omitted, existing assignments keep theirs."""

    due_on: date | None


def list_reviewer_names() -> list[str]:
    reviewers = User.objects.filter(is_active=True, role__in=(Role.REVIEWER, Role.ADMIN))
    return list(reviewers.order_by("username").values_list("username", flat=True))


@transaction.atomic
def assign_movies(
    movies: QuerySet[Movie], assignee: User, by: str, *, reassign: bool, **due: Unpack[DueDate]
) -> AssignmentCounts:
    """Assign `movies`. Those of another assignee are skipped, unless `reassign` is set."""
    if not (assignee.is_active and assignee.can_review):
        raise ValidationError({"assignee": f"{assignee} is not an active reviewer or admin."})
    ids = list(movies.order_by("id").values_list("id", flat=True))
    with restrict_libraries(assignee.get_library_groups):
        hidden_count = Movie.objects.filter(is_in_array("id", ids), is_hidden()).count()
    if hidden_count:
        message = f"{hidden_count:,} of these films are in libraries that {assignee} can't see."
        raise ValidationError({"assignee": message})
    Assignment.objects.bulk_create(
        (Assignment(movie_id=movie_id, assignee=assignee, by=by) for movie_id in ids),
        batch_size=5000,
        ignore_conflicts=True,
    )
    rows = Assignment.objects.filter(is_in_array("movie", ids))
    if not reassign:
        rows = rows.filter(assignee=assignee)
    assigned_count = rows.update(assignee=assignee, by=by, assigned_at=Now(), **due)
    return AssignmentCounts(assigned_count, len(ids) - assigned_count)


def unassign_movies(movies: QuerySet[Movie]) -> int:
    return Assignment.objects.filter(movie__in=movies).delete()[0]


def list_open_assignments() -> QuerySet[Assignment]:
    """Return the assignments of listed movies that are not signed off, earliest due date first."""
    listed = Assignment.objects.filter(has_location("movie"))
    unsigned = listed.exclude(movie__sign_off__state=SignOffState.SIGNED)
    return unsigned.order_by(F("due_on").asc(nulls_last=True), "movie")
