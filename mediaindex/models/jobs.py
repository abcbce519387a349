"""Jobs and workers. These rows hold all queue state; a broker message carries only a job id."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Now

from mediaindex.models.catalogue import Location
from mediaindex.models.fields import build_choice_constraint, build_score_constraint
from mediaindex.models.visibility import IsLocationVisible, VisibleManager


class Worker(models.Model):
    id = models.AutoField(primary_key=True)  # 32 bits, to serve as an advisory lock's key
    host = models.TextField()
    pid = models.PositiveIntegerField()
    problem = models.TextField(blank=True, help_text="Why it can't work just now.")
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


class JobKind(models.TextChoices):
    INDEX = "index"
    TRANSCRIBE = "transcribe", "Transcription"
    READ = "read", "Reading labelled files"
    TRAIN = "train", "Training a model"
    COMPARE = "compare", "Comparing models"
    RESCORE = "rescore", "Re-scoring the catalogue"
    CLIP = "clip", "Rendering a clip"


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Failure(models.TextChoices):
    MEDIA = "media", "Not usable as media"
    READ = "read", "Could not be read"
    MISSING = "missing", "Gone before it was read"
    CRASH = "crash", "Crashed or hung"
    REFUSED = "refused", "Not supported"
    CANCELLED = "cancelled", "Cancelled"
    INTERNAL = "internal", "Internal error"


class Pause(models.Model):
    """While this row exists, no job starts."""

    id = models.BooleanField(primary_key=True, default=True)
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return f"Paused by {self.by}"


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> JobQuerySet:
        return self.filter(state__in=(JobState.QUEUED, JobState.RUNNING))

    def filter_transcriptions(self) -> JobQuerySet:
        return self.filter(kind=JobKind.TRANSCRIBE)


JobManager = VisibleManager.from_queryset(JobQuerySet)


class Job(models.Model):
    """A unit of background work. A file has at most one job of each kind.

    A file's status comes from its index job, which is requeued when the file changes.
    """

    kind = models.CharField(max_length=16, choices=JobKind, db_default=JobKind.INDEX.value)
    location = models.ForeignKey(
        Location,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="jobs",
        related_query_name="job",
        db_index=False,
    )
    state = models.CharField(max_length=16, choices=JobState, db_default=JobState.QUEUED.value)
    priority = models.IntegerField(db_default=0, help_text="Higher goes first.")
    attempts = models.PositiveSmallIntegerField(db_default=0, help_text="Tries that were lost.")
    lost_workers = ArrayField(
        models.IntegerField(),
        db_default=[],
        blank=True,
        help_text="The ids of the workers that died while they ran it.",
    )
    force_decode = models.BooleanField(db_default=False, help_text="Decode even known content.")
    progress = models.FloatField(db_default=0)
    failure = models.CharField(max_length=12, choices=Failure, blank=True, db_default="")
    error = models.TextField(blank=True, db_default="")
    # No constraint: a worker whose row was deleted as stale may reconnect with the same id.
    worker = models.ForeignKey(
        Worker, models.DO_NOTHING, null=True, blank=True, db_constraint=False, db_index=False
    )
    lease = models.UUIDField(null=True, blank=True, help_text="Names one claim on the job.")
    lease_until = models.DateTimeField(null=True, blank=True)
    available_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    VISIBILITY = IsLocationVisible("location")
    objects = JobManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_job_per_file_and_kind", fields=["location", "kind"]),
            build_choice_constraint("state", JobState),
            build_score_constraint("progress"),
            models.CheckConstraint(
                name="job_is_leased_while_running",
                condition=Q(state="running", lease__isnull=False, lease_until__isnull=False)
                | (~Q(state="running") & Q(lease=None, lease_until=None)),
            ),
            models.CheckConstraint(
                name="failed_job_has_cause", condition=~Q(state="failed", error="")
            ),
            models.CheckConstraint(
                name="index_job_has_location", condition=~Q(kind="index", location=None)
            ),
        ]
        indexes = [
            models.Index(F("priority").desc(), "id", name="job_order", condition=Q(state="queued")),
            models.Index(fields=["state", "finished_at"], name="job_state"),
            models.Index(fields=["sent_at"], name="job_offered", condition=~Q(sent_at=None)),
        ]

    def __str__(self) -> str:
        """Return the name shown in logs and on pages."""
        if self.kind == JobKind.TRANSCRIBE:
            return f"the transcript of {self.location}"
        return str(self.location) if self.location else self.get_kind_display()

    @property
    def indexed_location(self) -> Location | None:
        """The file of an index job, or None for any other kind."""
        return self.location if self.kind == JobKind.INDEX else None


def has_index_failure(*failures: Failure) -> Exists:
    """Return a `Location` condition: its index job ended with one of `failures`."""
    return Exists(
        Job.objects.filter(kind=JobKind.INDEX, location=OuterRef("pk"), failure__in=failures)
    )
