"""Libraries and uploads."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from mediaindex.models.accounts import User
from mediaindex.models.fields import PathField
from mediaindex.models.visibility import IsLibraryVisible, VisibleManager


class LibraryState(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    AWAY = "away"


class TranscriptionMode(models.TextChoices):
    AUTO = "auto", "Films without subtitles"
    ALWAYS = "always", "Every film"
    OFF = "off", "No film"


class LibraryQuerySet(models.QuerySet["Library"]):
    def halted(self) -> LibraryQuerySet:
        return self.filter(Q(is_paused=True) | ~Q(problem=""))


LibraryManager = VisibleManager.from_queryset(LibraryQuerySet)


class Library(models.Model):
    name = models.CharField(max_length=100, unique=True)
    path = PathField(unique=True)
    scan_every_min = models.PositiveIntegerField(default=15, help_text="0: only when asked.")
    sound_tracks = ArrayField(
        models.PositiveSmallIntegerField(),
        default=list,
        blank=True,
        help_text="The programme sound, counted from 1. Empty: chosen for each file.",
    )
    transcribe = models.CharField(
        max_length=8,
        choices=TranscriptionMode,
        default=TranscriptionMode.AUTO,
        db_default=TranscriptionMode.AUTO.value,
        help_text="Which films' speech is transcribed.",
    )
    groups = ArrayField(
        models.TextField(),
        default=list,
        db_default=[],
        blank=True,
        help_text="Only admins and the members of these groups see it. Empty: everyone.",
    )
    is_paused = models.BooleanField(default=False, help_text="By a person.")
    takes_uploads = models.BooleanField(default=False, editable=False)
    problem = models.TextField(blank=True, help_text="Why its share counts as away.")
    mount_inodes = models.JSONField(
        default=dict,
        editable=False,
        help_text="The inode of its folder and of each mount below, by percent-encoded path.",
    )
    scan_asked_at = models.DateTimeField(null=True, blank=True, db_default=Now())
    scanned_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    VISIBILITY = IsLibraryVisible("id")
    objects = LibraryManager()

    class Meta:
        verbose_name_plural = "libraries"
        constraints = [
            models.UniqueConstraint(
                name="one_library_takes_uploads",
                fields=["takes_uploads"],
                condition=Q(takes_uploads=True),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> LibraryState:
        if self.is_paused:
            return LibraryState.PAUSED
        return LibraryState.AWAY if self.problem else LibraryState.ACTIVE


class Upload(models.Model):
    """A chunked upload. The row is kept after the last chunk, so that a retry is idempotent."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.TextField()
    size_bytes = models.PositiveBigIntegerField()
    received_bytes = models.PositiveBigIntegerField(default=0)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    location = models.ForeignKey(
        "Location",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Set when the last piece has arrived.",
    )
    touched_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
