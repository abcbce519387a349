"""Concepts, model versions and promotions."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from mediaindex.models.fields import build_choice_constraint


class Concept(models.Model):
    """A detectable concept. Violence has a row too, so tracks and labels need no special case."""

    name = models.SlugField(primary_key=True)
    label = models.CharField(max_length=100)

    class Meta:
        ordering = ["label"]

    def __str__(self) -> str:
        return self.label


class CustomConcept(models.Model):
    """The detector of a concept that an admin added. It is independent of model versions."""

    concept = models.OneToOneField(Concept, models.PROTECT, primary_key=True)
    descriptions = ArrayField(models.TextField())
    examples = models.PositiveSmallIntegerField(help_text="How many shots it was shown.")
    threshold = models.FloatField(help_text="The score of its own that is shown as 0.5.")
    weights = models.BinaryField()
    is_removed = models.BooleanField(default=False, help_text="Its tracks are being deleted.")
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return f"Custom concept {self.concept_id}"


class Kind(models.TextChoices):
    FUSION = "fusion", "fusion"
    ARF = "arf", "arf"
    AUDIO_SVM = "audio-svm", "audio-svm"


class Stage(models.TextChoices):
    CANDIDATE = "candidate"
    PRODUCTION = "production"
    RETIRED = "retired"


class ModelVersion(models.Model):
    """Exactly one is in production: an index forbids two, and a trigger forbids none."""

    name = models.SlugField(unique=True)
    kind = models.SlugField(db_index=False)
    stage = models.CharField(max_length=12, choices=Stage, default=Stage.CANDIDATE)
    weights = models.FileField(max_length=255, help_text="Safetensors, with JSON in its header.")
    checksum = models.CharField(max_length=64, help_text="SHA-256 of the weights.")
    settings_key = models.CharField(max_length=64, help_text="The features that it reads.")
    concepts = models.ManyToManyField(Concept, related_name="versions")
    evaluation = models.JSONField(default=dict, blank=True)
    origin = models.TextField(blank=True, db_default="", help_text="How it came to be here.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [
            build_choice_constraint("stage", Stage),
            models.UniqueConstraint(
                name="one_version_in_production", fields=["stage"], condition=Q(stage="production")
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Promotion(models.Model):
    """A log entry for a promotion or a rollback."""

    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="promotions")
    replaced = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    undoes = models.OneToOneField(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="undone_by",
        help_text="Set if this is a rollback.",
    )
    reason = models.TextField(blank=True)
    objections = ArrayField(models.TextField(), blank=True, help_text="What the reason overruled.")
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return f"{'Rollback' if self.undoes_id else 'Promotion'} {self.pk}"
