"""Training runs, their snapshots and comparisons, and re-scoring failures."""

from django.db import models
from django.db.models.functions import Now

from mediaindex.models.catalogue import Movie
from mediaindex.models.jobs import Job, JobKind
from mediaindex.models.registry import Kind, ModelVersion


class TrainingRun(models.Model):
    """The parameters and progress of a training or comparison job."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="run")
    name = models.SlugField(help_text="Of the version that it makes or compares.")
    kind = models.CharField(max_length=12, choices=Kind)
    step = models.TextField(blank=True)
    left_out = models.JSONField(default=dict, blank=True, help_text="The cause, by film.")
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def is_training(self) -> bool:
        return self.job.kind == JobKind.TRAIN


class TrainingSnapshot(models.Model):
    """The labels that a version was trained on, as they were at training time."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    film_count = models.PositiveIntegerField()
    label_count = models.PositiveIntegerField()
    films = models.JSONField()

    def __str__(self) -> str:
        return f"Training snapshot of version {self.pk}"


class Comparison(models.Model):
    """A version's latest comparison with production."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    production = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    labels_key = models.CharField(max_length=64, help_text="Of the labels that judged them.")
    figures = models.JSONField()
    production_figures = models.JSONField()
    disagreements = models.JSONField()
    objections = models.JSONField()
    created_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Comparison of version {self.pk}"


class RescoreFailure(models.Model):
    """A movie that the production version can't score yet. It keeps its previous result."""

    movie = models.OneToOneField(Movie, models.CASCADE, primary_key=True)
    cause = models.TextField()
    is_retryable = models.BooleanField(help_text="Whether it is tried again every hour.")

    def __str__(self) -> str:
        return self.cause
