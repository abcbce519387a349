"""Imported labels. Reviewers' decisions also serve as labels, and have their own table."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now

from mediaindex.models.catalogue import Movie
from mediaindex.models.fields import PathField, build_choice_constraint


class LabelFormat(models.TextChoices):
    CLIPS = "clips", "Table of clips"
    SPANS = "spans", "Table of spans"
    FOLDERS = "folders", "Folders by class"
    MEDIAEVAL = "mediaeval", "MediaEval"


class LabelSource(models.Model):
    """An imported label file or directory. Importing it again replaces its labels."""

    name = models.TextField()
    path = PathField(null=True, blank=True, unique=True, help_text="Null if it was uploaded.")
    format = models.CharField(max_length=12, choices=LabelFormat)
    fingerprint = models.CharField(max_length=64, unique=True, help_text="Of what it says.")
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [build_choice_constraint("format", LabelFormat)]

    def __str__(self) -> str:
        return self.name


class TrainingFile(models.Model):
    """A labelled file that is used only for training, and is not in the catalogue."""

    path = PathField()
    size_bytes = models.PositiveBigIntegerField()
    modified_ns = models.BigIntegerField()
    checksum = models.CharField(max_length=64, blank=True, help_text="Blank until it is read.")
    duration_s = models.FloatField(null=True, blank=True)
    keys = ArrayField(models.TextField(), default=list, blank=True, help_text="Of its features.")
    feature_checksums = models.JSONField(
        default=dict, blank=True, help_text="SHA-256 of each feature file by key, once recorded."
    )
    problem = models.TextField(blank=True, help_text="Why it could not be read.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_material_per_file", fields=["path", "size_bytes", "modified_ns"]
            )
        ]

    def __str__(self) -> str:
        return self.path.name


class Label(models.Model):
    source = models.ForeignKey(LabelSource, models.CASCADE, related_name="labels")
    movie = models.ForeignKey(Movie, models.PROTECT, null=True, blank=True, related_name="labels")
    training_file = models.ForeignKey(
        TrainingFile, models.PROTECT, null=True, blank=True, related_name="labels"
    )
    start_s = models.FloatField(null=True, blank=True, help_text="Null: the whole film.")
    end_s = models.FloatField(null=True, blank=True)
    concept = models.SlugField(db_index=False)
    tag = models.TextField(blank=True)
    present = models.BooleanField()
    is_background = models.BooleanField(help_text="It holds wherever no other label does.")
    group = models.TextField(blank=True, help_text="Never split between training and testing.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="label_has_one_film",
                condition=Q(movie=None, training_file__isnull=False)
                | Q(movie__isnull=False, training_file=None),
            ),
            models.CheckConstraint(
                name="label_span_is_forward",
                condition=Q(start_s=None, end_s=None)
                | Q(start_s__isnull=False, end_s__isnull=False)
                & Q(start_s__gte=0, end_s__gt=F("start_s")),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.concept} {'present' if self.present else 'absent'}"
