"""Second passes: checks of time that a model version did not flag."""

from django.db import models
from django.db.models.functions import Now

from analysis.core.spans import Span
from mediaindex.models.accounts import User
from mediaindex.models.catalogue import Movie
from mediaindex.models.fields import build_choice_constraint, build_span_constraint
from mediaindex.models.registry import ModelVersion


class SecondPass(models.Model):
    """A sample of one movie. The `_s` totals follow its decisions, and feed `review.recall`."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="second_passes", db_index=False)
    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    flagged_spans = models.JSONField(blank=True, help_text="The version's segments.")
    population_spans = models.JSONField(
        blank=True, help_text="The time that the random stretches were drawn from."
    )
    is_complete = models.BooleanField(default=False, help_text="Every stretch was checked.")
    found_s = models.FloatField(default=0, help_text="Violent time that was flagged.")
    missed_s = models.FloatField(default=0, help_text="Unflagged violent time that was watched.")
    incidental_s = models.FloatField(default=0, help_text="Violent time in `unsampled_s`.")
    unsampled_s = models.FloatField(default=0, help_text="The population less its sample.")
    sample_count = models.PositiveSmallIntegerField(default=0, help_text="Random stretches.")
    sample_fraction = models.FloatField(default=0, help_text="The violent fraction of their time.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        verbose_name_plural = "second passes"
        constraints = [
            models.UniqueConstraint(name="one_pass_per_version", fields=["movie", "version"])
        ]

    def __str__(self) -> str:
        return f"Second pass of movie {self.movie_id}"


class StretchKind(models.TextChoices):
    HIGHEST = "highest", "Among the highest scores"
    RANDOM = "random", "Drawn at random"


class Stretch(models.Model):
    """An unflagged span for a reviewer to watch."""

    second_pass = models.ForeignKey(SecondPass, models.CASCADE, related_name="stretches")
    kind = models.CharField(max_length=8, choices=StretchKind)
    start_s = models.FloatField()
    end_s = models.FloatField()
    checked_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    checked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["start_s"]
        verbose_name_plural = "stretches"
        constraints = [build_span_constraint(), build_choice_constraint("kind", StretchKind)]

    def __str__(self) -> str:
        return f"Stretch at {self.start_s:.2f} s"

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)
