"""Catalogue-wide jobs: one row per kind, time-sliced with the other queued jobs."""

import time
from datetime import timedelta

from django.db import transaction

from mediaindex.jobs import control, lifecycle
from mediaindex.jobs.lifecycle import JobPostponedError
from mediaindex.models import Job, Pause
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.scoring import registry

TIME_SLICE_S = 30
YIELD_DELAY = timedelta(seconds=15)


@transaction.atomic
def enqueue_singleton_job(
    kind: JobKind, *, restart: bool = False, priority: int = control.INTERACTIVE_PRIORITY
) -> None:
    """Enqueue the single job of `kind`. With `restart`, a running one starts over."""
    registry.lock_registry()
    job, _ = Job.objects.get_or_create(kind=kind, defaults={"state": JobState.DONE})
    if restart or job.state not in (JobState.QUEUED, JobState.RUNNING):
        lifecycle.restart_jobs(Job.objects.filter(id=job.id), priority=priority)


class TimeSlice:
    def __init__(self) -> None:
        self._started_at = time.monotonic()

    def yield_if_expired(self) -> None:
        """Raise `JobPostponedError` after `TIME_SLICE_S` if paused or if another job is due."""
        if time.monotonic() - self._started_at < TIME_SLICE_S:
            return
        if (
            Pause.objects.exists()
            or lifecycle.get_ready_jobs().exclude(kind=JobKind.TRANSCRIBE).exists()
        ):
            raise JobPostponedError("it takes turns with the rest of the queue", YIELD_DELAY)
        self._started_at = time.monotonic()
