"""Reviewers' decisions and sign-offs, and the scenes derived from decisions and segments."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now

from analysis.core.spans import Span, find_gaps, get_overlap_s
from mediaindex.models.accounts import User
from mediaindex.models.catalogue import Movie
from mediaindex.models.fields import (
    build_choice_constraint,
    build_score_constraint,
    build_span_constraint,
)
from mediaindex.models.ratings import Rating
from mediaindex.models.registry import ModelVersion


class Verdict(models.TextChoices):
    """As a training label, only `REJECTED` is negative."""

    CONFIRMED = "confirmed", "Violent"
    ACCEPTABLE = "acceptable", "Violent but acceptable"
    REJECTED = "rejected", "Not violent"


class SceneState(models.TextChoices):
    UNREVIEWED = "unreviewed", "To review"
    CONFIRMED = "confirmed", "Violent"
    ACCEPTABLE = "acceptable", "Violent but acceptable"
    REJECTED = "rejected", "Not violent"


class Severity(models.TextChoices):
    MILD = "mild"
    MODERATE = "moderate"
    STRONG = "strong"


class Decision(models.Model):
    """A reviewer's verdict on a span of a movie. Immutable, except for `stands`."""

    movie = models.ForeignKey(Movie, models.PROTECT, related_name="decisions")
    start_s = models.FloatField()
    end_s = models.FloatField()
    proposed_start_s = models.FloatField(
        null=True, blank=True, help_text="Of the model's scene that it decided. Null if added."
    )
    proposed_end_s = models.FloatField(null=True, blank=True)
    verdict = models.CharField(max_length=12, choices=Verdict)
    concepts = ArrayField(
        models.SlugField(), null=True, blank=True, help_text="Null if the reviewer didn't say."
    )
    severity = models.CharField(max_length=12, choices=Severity, blank=True)
    note = models.TextField(blank=True)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    stands = models.BooleanField(help_text="False once it is replaced, withdrawn or undone.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [
            build_span_constraint(),
            build_choice_constraint("verdict", Verdict),
            models.CheckConstraint(
                name="decision_proposal_is_complete",
                condition=Q(proposed_start_s=None, proposed_end_s=None)
                | Q(proposed_start_s__isnull=False, proposed_end_s__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_verdict_display()} at {self.start_s:.2f} s"

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)

    @property
    def proposed_span(self) -> Span | None:
        if self.proposed_start_s is None or self.proposed_end_s is None:
            return None
        return Span(self.proposed_start_s, self.proposed_end_s)

    @property
    def trimmed_spans(self) -> list[Span]:
        """The parts of the proposed scene that the reviewer trimmed off as non-violent.

        Empty for a rejection, and for a decision that doesn't overlap the proposal.
        """
        proposed = self.proposed_span
        if (
            not proposed
            or self.verdict == Verdict.REJECTED
            or not get_overlap_s(proposed, self.span)
        ):
            return []
        return find_gaps([self.span], proposed)


class Action(models.TextChoices):
    DECIDE = "decide"
    ADD = "add"
    WITHDRAW = "withdraw"
    UNDO = "undo"
    SIGN_OFF = "sign_off"
    REOPEN = "reopen"
    CUT = "cut"


class Change(models.Model):
    """An entry in a movie's review history. A trigger rejects updates and deletes."""

    movie = models.ForeignKey(Movie, models.PROTECT, related_name="changes")
    action = models.CharField(max_length=12, choices=Action)
    user = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", help_text="Null: the model."
    )
    added = models.ForeignKey(Decision, models.PROTECT, null=True, blank=True, related_name="+")
    removed = models.ForeignKey(Decision, models.PROTECT, null=True, blank=True, related_name="+")
    undoes = models.OneToOneField(
        "self", models.PROTECT, null=True, blank=True, related_name="undone_by"
    )
    summary = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [build_choice_constraint("action", Action)]

    def __str__(self) -> str:
        return self.summary


class Scene(models.Model):
    """An active decision, or an undecided part of a segment. Only `review.scenes` writes these."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="scenes")
    start_s = models.FloatField()
    end_s = models.FloatField()
    peak_s = models.FloatField()
    state = models.CharField(max_length=12, choices=SceneState)
    violence = models.FloatField(null=True, blank=True, help_text="The model's peak.")
    picture = models.FloatField(null=True, blank=True, help_text="Violence by picture alone.")
    sound = models.FloatField(null=True, blank=True, help_text="Violence by sound alone.")
    rank = models.FloatField(help_text="Violence, but at least 0.5 where a person found it.")
    scores = models.JSONField(help_text="The model's peak for each concept.")
    concepts = ArrayField(
        models.SlugField(), blank=True, help_text="The reviewer's if given, else the model's."
    )
    still_ms = models.PositiveIntegerField(null=True, blank=True)
    decision = models.OneToOneField(Decision, models.PROTECT, null=True, blank=True)
    severity = models.CharField(max_length=12, choices=Severity, blank=True)
    note = models.TextField(blank=True)
    reviewer = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    reviewed_at = models.DateTimeField(null=True, blank=True)
    revision = models.PositiveIntegerField(
        default=1, help_text="Rises when its ends or its decision change."
    )

    class Meta:
        constraints = [
            build_span_constraint(),
            build_choice_constraint("state", SceneState),
            build_score_constraint("violence", "picture", "sound", "rank"),
        ]
        indexes = [
            models.Index(F("rank").desc(), "id", name="scene_rank"),
            models.Index("state", F("rank").desc(), "id", name="scene_rank_by_state"),
            models.Index(
                fields=["movie", "rank", "id"],
                name="scene_to_review",
                condition=Q(state="unreviewed"),
            ),
            models.Index(fields=["severity"], name="scene_severity", condition=~Q(severity="")),
        ]

    def __str__(self) -> str:
        return f"Scene at {self.start_s:.2f} s"

    @property
    def timecode_in(self) -> str:
        return self.movie.timecode.format_time(self.start_s)

    @property
    def timecode_out(self) -> str:
        return self.movie.timecode.format_time(self.end_s)

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)

    @property
    def confirmed_concepts(self) -> list[str] | None:
        """The reviewer's complete list, or None if no reviewer has given one."""
        return self.decision.concepts if self.decision else None

    @property
    def suggested_concepts(self) -> list[str]:
        """The model's concepts, until a reviewer gives a list."""
        return self.concepts if self.confirmed_concepts is None else []


class SignOffState(models.TextChoices):
    SIGNED = "signed", "Signed off"
    REOPENED = "reopened"


class SignOff(models.Model):
    """A movie's latest sign-off. Earlier ones are in its history."""

    movie = models.OneToOneField(Movie, models.PROTECT, primary_key=True, related_name="sign_off")
    state = models.CharField(max_length=12, choices=SignOffState, db_index=True)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    signed_at = models.DateTimeField()
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    not_analysed = ArrayField(
        models.TextField(), blank=True, help_text="What the reviewer was told when signing."
    )
    reopened_because = models.TextField(blank=True)
    rating = models.ForeignKey(
        Rating,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="sign_offs",
        help_text="The reviewer's choice. Null if they gave none.",
    )
    advisory = models.TextField(blank=True, db_default="")
    proposed_rating = models.TextField(
        blank=True, db_default="", help_text="The name of the rating that the rules gave."
    )
    rating_reasons = ArrayField(
        models.TextField(), blank=True, default=list, help_text="Why the rules gave it."
    )
    override_reason = models.TextField(
        blank=True, db_default="", help_text="Why the reviewer chose another."
    )

    class Meta:
        constraints = [build_choice_constraint("state", SignOffState)]

    def __str__(self) -> str:
        return f"Sign-off of movie {self.movie_id}"


class PendingRebuild(models.Model):
    """A movie whose scenes an earlier release derived by other rules. A migration adds it."""

    movie = models.OneToOneField(Movie, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"Rebuild of movie {self.movie_id}"
