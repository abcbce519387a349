"""User actions on the queue. Functions that take jobs return the number changed."""

from django.db.models import Max, QuerySet
from django.db.models.functions import Now

from mediaindex.jobs import lifecycle
from mediaindex.models import Job, Pause
from mediaindex.models.jobs import Failure, JobKind, JobState

# The priority of jobs that a user is waiting for. Library scans enqueue at 0.
INTERACTIVE_PRIORITY = 1
# Both are behind all indexing, which includes the verification of earlier results at -1.
AWAITED_TRANSCRIPTION_PRIORITY = -2
TRANSCRIPTION_PRIORITY = -3


def retry_jobs(selected: QuerySet[Job]) -> int:
    """Restart the failed jobs of files, except rejected files, which the next scan re-examines."""
    failed = selected.filter(state=JobState.FAILED).exclude(failure=Failure.REFUSED)
    return lifecycle.restart_jobs(failed.filter(kind=JobKind.INDEX)) + lifecycle.restart_jobs(
        failed.filter(kind=JobKind.TRANSCRIBE), priority=TRANSCRIPTION_PRIORITY
    )


def cancel_jobs(selected: QuerySet[Job], by: str) -> int:
    unfinished = selected.filter(state__in=(JobState.QUEUED, JobState.RUNNING))
    return lifecycle.terminate_jobs(unfinished, Failure.CANCELLED, f"cancelled by {by}")


def move_to_front(selected: QuerySet[Job]) -> int:
    max_priority = Job.objects.filter(state=JobState.QUEUED).aggregate(
        top=Max("priority", default=0)
    )["top"]
    count = selected.filter(state=JobState.QUEUED).update(
        priority=max(max_priority, INTERACTIVE_PRIORITY) + 1, available_at=Now()
    )
    lifecycle.dispatch_jobs(reset_sent=True)
    return count


def pause_queue(by: str) -> None:
    """Stop dispatching jobs. Running jobs continue."""
    Pause.objects.get_or_create(defaults={"by": by})
    lifecycle.dispatch_jobs(reset_sent=True)


def resume_queue() -> None:
    Pause.objects.all().delete()
    lifecycle.dispatch_jobs()
