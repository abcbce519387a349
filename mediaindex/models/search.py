"""The search index, derived from current results and scenes. Only `search.entries` writes it."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q

from mediaindex.models.catalogue import Movie
from mediaindex.models.registry import Concept


class Unit(models.IntegerChoices):
    SEGMENT = 1, "segment"
    SHOT = 2, "shot"
    FILM = 3, "film"


class Slot(models.Model):
    """A concept's permanent index in `SearchIndexEntry.levels`."""

    VIOLENCE = 0

    number = models.SmallIntegerField(primary_key=True)
    concept = models.OneToOneField(Concept, models.PROTECT)

    def __str__(self) -> str:
        return f"{self.number}: {self.concept_id}"


_FILTERED = ["movie", "length_s", "state", "levels"]


class SearchIndexEntry(models.Model):
    """A scene, shot or movie, with one row for violence and one per concept that reaches `FLOOR`.

    Each row repeats every filterable column, so that a search is one ordered index scan.
    """

    FULL = 1000
    FLOOR = 200
    SAMPLED = 1 / 8

    unit = models.SmallIntegerField(choices=Unit)
    slot = models.SmallIntegerField(help_text="The concept that it is listed under.")
    score = models.SmallIntegerField(help_text="That concept's, in thousandths.")
    item = models.BigIntegerField(help_text="The id of the scene, shot or movie.")
    movie = models.ForeignKey(Movie, models.CASCADE, related_name="+", db_index=False)
    length_s = models.FloatField()
    state = models.CharField(max_length=12, blank=True, help_text="Blank outside any scene.")
    levels = ArrayField(
        models.SmallIntegerField(null=True),
        help_text="Every score by slot. Null if not analysed, negative if analysed only in part.",
    )
    sample_key = models.FloatField(
        null=True, blank=True, help_text="Its turn in the sample, if in it."
    )
    still_ms = models.PositiveIntegerField(null=True, blank=True)
    shots = ArrayField(models.BigIntegerField(), null=True, blank=True, help_text="Of a scene.")

    class Meta:
        verbose_name_plural = "search index entries"
        constraints = [
            models.UniqueConstraint(name="one_entry_per_slot", fields=["unit", "item", "slot"]),
            models.CheckConstraint(
                name="entry_score_in_range", condition=Q(score__range=(0, 1000))
            ),
        ]
        indexes = [
            models.Index(
                name="entry_rank", fields=["unit", "slot", "-score", "item"], include=_FILTERED
            ),
            models.Index(
                name="entry_sample",
                fields=["unit", "slot", "sample_key"],
                include=["score", "item", *_FILTERED],
                condition=Q(sample_key__isnull=False),
            ),
            models.Index(name="entry_by_movie", fields=["movie", "unit", "slot"]),
            models.Index(
                name="entry_by_length", fields=["unit", "slot", "length_s"], include=["item"]
            ),
            models.Index(
                *("unit", "slot", "state", F("score").desc()),
                name="entry_by_state",
                condition=~Q(state=""),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_unit_display().capitalize()} {self.item}"
