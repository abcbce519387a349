"""House ratings and their rules."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from mediaindex.models.fields import build_choice_constraint


class SeverityLimit(models.TextChoices):
    """The highest severity that a rating allows, in ascending order."""

    NONE = "none", "No violence"
    MILD = "mild"
    MODERATE = "moderate"
    STRONG = "strong"


class Rating(models.Model):
    """A house rating. Its rules apply to a movie's confirmed scenes."""

    name = models.CharField(max_length=30)
    min_age = models.PositiveSmallIntegerField(
        unique=True, help_text="The youngest audience. It orders the ratings."
    )
    earliest_slot = models.TimeField(null=True, blank=True, help_text="Null means any time.")
    max_severity = models.CharField(
        max_length=12, choices=SeverityLimit, default=SeverityLimit.STRONG
    )
    forbidden_concepts = ArrayField(models.SlugField(), default=list, blank=True)
    max_minutes = models.FloatField(
        null=True, blank=True, help_text="Of confirmed violence in total. Null means no limit."
    )
    revision = models.PositiveIntegerField(default=1, help_text="Rises with every change.")

    class Meta:
        ordering = ["min_age"]
        constraints = [
            models.UniqueConstraint(Lower("name"), name="one_rating_per_name"),
            build_choice_constraint("max_severity", SeverityLimit),
            models.CheckConstraint(name="rating_minutes_in_range", condition=Q(max_minutes__gte=0)),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def slot_label(self) -> str:
        return f"{self.earliest_slot:%H:%M}" if self.earliest_slot else "any time"
