"""Summarise a movie's review, and sign it off."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.core.text import to_printable
from mediaindex.models import Change, Movie, Rating, Result, Scene, SignOff, User
from mediaindex.models.review import Action, SceneState, SignOffState
from mediaindex.ratings.rules import RatingProposal, RatingScheme, list_violent_scenes
from mediaindex.review import events, gaps, history, second_pass

_RECENT_CHANGE_COUNT = 50


@dataclass
class ReviewSummary:
    """A movie's review state for `user`. The cached properties query on first access."""

    movie: Movie
    user: User | None = None

    def __post_init__(self) -> None:
        # Query the history first, so that `revision` is never newer than the other data.
        latest_first = self.movie.changes.select_related("user", "added", "removed").order_by("-id")
        changes = list(latest_first[: _RECENT_CHANGE_COUNT + 1])
        self.recent_changes = changes[:_RECENT_CHANGE_COUNT]
        self.has_earlier_changes = len(changes) > _RECENT_CHANGE_COUNT
        current = self.movie.results.select_related("version").filter(is_current=True)
        self.result: Result = current.defer("loudness_db", "version__evaluation").get()
        self.revision = (
            f"{self.result.id}.{self.recent_changes[0].id if self.recent_changes else 0}"
        )

    @cached_property
    def scenes(self) -> list[Scene]:
        return list(self.movie.scenes.select_related("reviewer", "decision").order_by("start_s"))

    @cached_property
    def sign_off(self) -> SignOff | None:
        sign_offs = SignOff.objects.select_related("reviewer", "version", "rating").defer(
            "version__evaluation"
        )
        return sign_offs.filter(movie=self.movie).first()

    @cached_property
    def not_analysed(self) -> list[str]:
        return gaps.describe_gaps(self.movie, self.result)

    @cached_property
    def undoable(self) -> Change | None:
        if not self.user:
            return None
        return history.find_undoable_changes(self.movie, self.user).select_related("user").first()

    @cached_property
    def scheme(self) -> RatingScheme:
        return RatingScheme.load()

    @cached_property
    def proposal(self) -> RatingProposal:
        proposal = self.scheme.propose_rating(list_violent_scenes(self.scenes))
        if count := len(self.filter_scenes(SceneState.ACCEPTABLE)):
            subject = "1 scene is" if count == 1 else f"{count} scenes are"
            proposal.reasons.append(f"{subject} marked acceptable, and not counted.")
        if count := len(self.filter_scenes(SceneState.UNREVIEWED)):
            subject = "1 scene has" if count == 1 else f"{count} scenes have"
            proposal.warnings.append(f"{subject} no verdict yet.")
        return proposal

    @property
    def seconds(self) -> dict[str, float]:
        return {
            state.value: round(sum(scene.span.duration_s for scene in self.filter_scenes(state)), 3)
            for state in SceneState
        }

    def filter_scenes(self, state: SceneState) -> list[Scene]:
        return [scene for scene in self.scenes if scene.state == state]


@transaction.atomic
def sign_off(
    movie: Movie,
    revision: str,
    user: User,
    rating: Rating | None = None,
    advisory: str = "",
    override_reason: str = "",
) -> None:
    """Sign `movie` off. Raise `ConflictError` if `revision` is stale or a scene is unreviewed.

    Without `rating` it stays unrated: a proposal is never recorded as the reviewer's choice. A
    signed movie can be signed again with another rating or advisory.
    """
    lock_movie(movie)
    summary = ReviewSummary(movie, user)
    if summary.revision != revision:
        raise ConflictError("The film's review has changed since you loaded it. Look again.")
    if unreviewed_count := len(summary.filter_scenes(SceneState.UNREVIEWED)):
        raise ConflictError(f"Every scene needs a verdict first; {unreviewed_count} to go.")
    previous, advisory = summary.sign_off, to_printable(advisory)
    is_new_rating = (
        previous and rating and (previous.rating, previous.advisory) != (rating, advisory)
    )
    if previous and previous.state == SignOffState.SIGNED and not is_new_rating:
        raise ConflictError(f"{previous.reviewer} has already signed this film off.")

    row = SignOff(
        movie=movie,
        state=SignOffState.SIGNED,
        reviewer=user,
        signed_at=timezone.now(),
        version=summary.result.version,
        not_analysed=summary.not_analysed,
        rating=rating,
        advisory=advisory,
        proposed_rating="",
        override_reason="",
    )
    if rating:
        _record_proposal(row, summary.proposal, to_printable(override_reason))
    row.save()
    sentences = ["Signed off.", *_describe_rating(row), second_pass.describe_progress(movie)]
    text = " ".join(filter(None, [*sentences, *summary.not_analysed]))
    movie.changes.create(action=Action.SIGN_OFF, user=user, summary=text)
    events.enqueue_sign_off_event(row)


def _record_proposal(row: SignOff, proposal: RatingProposal, override_reason: str) -> None:
    row.proposed_rating = proposal.rating.name if proposal.rating else ""
    row.rating_reasons = [*proposal.reasons, *proposal.warnings]
    if row.rating == proposal.rating:
        return
    if not override_reason:
        message = (
            f"The rules give {proposal.rating or 'no rating'}. Say why you chose {row.rating}."
        )
        raise ValidationError({"override_reason": message})
    row.override_reason = override_reason


def _describe_rating(row: SignOff) -> Iterator[str]:
    if row.rating:
        yield f"Rated {row.rating}."
    if row.override_reason:
        yield f"The rules gave {row.proposed_rating or 'no rating'}: “{row.override_reason}”"
    if row.advisory:
        yield f"Advisory: “{row.advisory}”"
