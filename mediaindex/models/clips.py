"""Clips: MP4 files that a job renders from spans of movies."""

import uuid

from django.db import models
from django.db.models.functions import Now

from mediaindex.models.accounts import User
from mediaindex.models.catalogue import Movie
from mediaindex.models.fields import build_span_constraint
from mediaindex.models.jobs import Job


class Clip(models.Model):
    """Its state is its job's. Deleting the job deletes the clip."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="clip")
    key = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Names its stored file.")
    name = models.TextField()
    user = models.ForeignKey(
        User,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="clips",
        help_text="Null: the command line.",
    )
    burns_timecode = models.BooleanField()
    duration_s = models.FloatField()
    size_bytes = models.PositiveBigIntegerField(null=True, blank=True, help_text="Once rendered.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def file_name(self) -> str:
        """The name of its file in the storage directory."""
        return f"clips/{self.key.hex}.mp4"


class ClipPart(models.Model):
    """A frame-aligned span of a clip. Parts play in the order of their ids."""

    clip = models.ForeignKey(Clip, models.CASCADE, related_name="parts")
    movie = models.ForeignKey(Movie, models.PROTECT, related_name="+")
    start_s = models.FloatField()
    end_s = models.FloatField()

    class Meta:
        ordering = ["id"]
        constraints = [build_span_constraint()]

    def __str__(self) -> str:
        return f"Part at {self.start_s:.2f} s"
