"""A model version's output for one movie. A null score always means not analysed."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from mediaindex.models.catalogue import Movie, Shot
from mediaindex.models.fields import (
    Float16ArrayField,
    build_score_constraint,
    build_span_constraint,
)
from mediaindex.models.registry import Concept, ModelVersion

CURRENT = Q(is_current=True)


class Result(models.Model):
    """Exactly one of a movie's results is current; the others are kept for rollback."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="results", db_index=False)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="results")
    is_current = models.BooleanField()
    violence = models.FloatField(null=True, blank=True, help_text="The peak.")
    picture = models.FloatField(null=True, blank=True, help_text="The peak by picture alone.")
    sound = models.FloatField(null=True, blank=True, help_text="The peak by sound alone.")
    picture_spans = models.JSONField(blank=True, help_text="What was analysed: [start_s, end_s].")
    sound_spans = models.JSONField(blank=True)
    rate_hz = models.FloatField(help_text="Of the tracks and the loudness.")
    loudness_db = Float16ArrayField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_result_per_version", fields=["movie", "version"]),
            models.UniqueConstraint(name="one_current_result", fields=["movie"], condition=CURRENT),
            models.CheckConstraint(name="result_has_rate", condition=Q(rate_hz__gt=0)),
            build_score_constraint("violence", "picture", "sound"),
        ]

    def __str__(self) -> str:
        return f"Result {self.pk}"


class Track(models.Model):
    """A concept's score over time, sampled at the result's `rate_hz`."""

    result = models.ForeignKey(Result, models.CASCADE, related_name="tracks", db_index=False)
    concept = models.ForeignKey(Concept, models.PROTECT, related_name="+", db_index=False)
    peak = models.FloatField(null=True, blank=True)
    values = Float16ArrayField()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_track_per_concept", fields=["result", "concept"]),
            build_score_constraint("peak"),
        ]

    def __str__(self) -> str:
        return f"Track of {self.concept_id}"


class Scored(models.Model):
    """The time of the peak violence score in a span, and the peak of each modality."""

    result = models.ForeignKey(Result, models.CASCADE)
    peak_s = models.FloatField()
    picture = models.FloatField(null=True, blank=True, help_text="Violence by picture alone.")
    sound = models.FloatField(null=True, blank=True, help_text="Violence by sound alone.")

    class Meta:
        abstract = True


class Segment(Scored):
    """A span whose violence score reaches the threshold."""

    start_s = models.FloatField()
    end_s = models.FloatField()
    violence = models.FloatField()
    scores = models.JSONField(help_text="Each concept's peak.")
    still_ms = models.PositiveIntegerField(
        null=True, blank=True, help_text="The moment that its picture shows."
    )

    class Meta:
        default_related_name = "segments"
        constraints = [
            models.UniqueConstraint(name="one_segment_per_start", fields=["result", "start_s"]),
            build_span_constraint(),
            build_score_constraint("violence", "picture", "sound"),
        ]

    def __str__(self) -> str:
        return f"Segment at {self.start_s:.2f} s"


class ShotScore(Scored):
    shot = models.ForeignKey(Shot, models.CASCADE, db_index=False)
    violence = models.FloatField(null=True, blank=True)

    class Meta:
        default_related_name = "shot_scores"
        constraints = [
            models.UniqueConstraint(name="one_score_per_shot", fields=["shot", "result"]),
            build_score_constraint("violence", "picture", "sound"),
        ]

    def __str__(self) -> str:
        return f"Shot score {self.pk}"
