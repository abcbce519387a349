"""The job lifecycle: enqueue, dispatch, claim under a lease, and finish or fail."""

import logging
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from mediaindex.core import locks
from mediaindex.core.text import to_printable
from mediaindex.jobs import broker
from mediaindex.models import Job, Library, Pause, Worker
from mediaindex.models.jobs import Failure, JobKind, JobState
from mediaindex.models.visibility import allow_all_libraries
from mediaindex.webhooks import delivery

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
LEASE_DURATION = timedelta(minutes=2)
RESEND_AFTER = timedelta(seconds=30)
RENEW_INTERVAL_S = 1.0
QUEUE_ORDER = ("-priority", "id")

_UNLEASED: dict[str, Any] = {"worker": None, "lease": None, "lease_until": None, "sent_at": None}
_QUEUED = _UNLEASED | {"state": JobState.QUEUED, "progress": 0}
_ENDED = _UNLEASED | {"finished_at": Now(), "priority": 0, "lost_workers": []}
_DONE = _ENDED | {"state": JobState.DONE, "progress": 1, "error": "", "force_decode": False}


class LeaseLostError(Exception):
    """The job was cancelled, reclaimed or restarted, so the lease holder must discard its work."""


class JobPostponedError(Exception):
    """Raised by a handler to requeue its job after `delay`, without counting an attempt."""

    def __init__(self, cause: object, delay: timedelta = timedelta()) -> None:
        super().__init__(str(cause))
        self.delay = delay


class JobFailedError(Exception):
    """Raised by a handler on failure. With `retry_in`, the job gets up to `MAX_ATTEMPTS`."""

    def __init__(self, failure: Failure, cause: object, retry_in: timedelta | None = None) -> None:
        super().__init__(to_printable(cause) or "unknown cause")
        self.failure, self.retry_in = failure, retry_in


def get_database_time() -> datetime:
    """Return the time on the database server, the only clock that all hosts share."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        return cursor.fetchone()[0]


def restart_jobs(jobs: QuerySet[Job], delay: timedelta = timedelta(), **fields: Any) -> int:
    """Requeue `jobs` with their attempts and errors reset. This revokes any lease."""
    reset_fields = {
        "attempts": 0,
        "failure": "",
        "error": "",
        "finished_at": None,
        "lost_workers": [],
    }
    if count := jobs.update(**_QUEUED, **reset_fields, available_at=Now() + delay, **fields):
        transaction.on_commit(dispatch_jobs)
    return count


def terminate_jobs(jobs: QuerySet[Job], failure: Failure, cause: str) -> int:
    """Fail `jobs` and revoke their leases. An index job whose file has a movie ends as done."""
    has_result = Q(kind=JobKind.INDEX, location__movie__isnull=False)
    done_count = jobs.filter(has_result).update(**_DONE)
    remaining = jobs.exclude(has_result)
    return done_count + remaining.update(
        **_ENDED, state=JobState.FAILED, failure=failure, error=cause
    )


def get_queued_jobs() -> QuerySet[Job]:
    """Return the queued jobs in dispatch order, excluding those of halted libraries."""
    queued = Job.objects.filter(state=JobState.QUEUED)
    if halted := list(Library.objects.halted().values_list("id", flat=True)):
        queued = queued.exclude(location__library__in=halted)
    return queued.order_by(*QUEUE_ORDER)


def get_ready_jobs() -> QuerySet[Job]:
    """Return the queued jobs whose delay has passed."""
    return get_queued_jobs().filter(available_at__lte=Now())


@allow_all_libraries()
def dispatch_jobs(*, reset_sent: bool = False) -> None:
    """Send messages for the head of the queue, and resend those older than `RESEND_AFTER`.

    Sending only the head keeps priority order across workers, and keeps a large ingest cheap.
    `reset_sent` first invalidates the messages already sent, for when the order has changed.
    """
    if reset_sent:
        Job.objects.filter(state=JobState.QUEUED).exclude(sent_at=None).update(sent_at=None)
    if Pause.objects.exists():
        return
    head = get_ready_jobs().values("id")[: len(locks.list_held_keys(locks.Lock.WORKER)) + 1]
    unsent = Job.objects.filter(Q(sent_at=None) | Q(sent_at__lt=Now() - RESEND_AFTER), id__in=head)
    ids = list(unsent.order_by(*QUEUE_ORDER).values_list("id", flat=True))
    Job.objects.filter(id__in=ids, state=JobState.QUEUED).update(sent_at=Now())
    for job_id in ids:
        broker.send_job(job_id)


def recover_lost_jobs() -> None:
    """Requeue the jobs whose worker has died or whose lease has expired."""
    live_worker_ids = locks.list_held_keys(locks.Lock.WORKER)
    running = Job.objects.filter(state=JobState.RUNNING)
    with transaction.atomic():
        for job in running.exclude(worker__in=live_worker_ids).select_for_update(skip_locked=True):
            _record_lost_worker(job, live_worker_ids)
    running.filter(worker__in=live_worker_ids, lease_until__lt=Now()).update(**_QUEUED)
    Worker.objects.exclude(id__in=live_worker_ids).filter(
        seen_at__lt=Now() - LEASE_DURATION
    ).delete()
    dispatch_jobs()


def _record_lost_worker(job: Job, live_worker_ids: list[int]) -> None:
    """Queue `job` again, or fail it once `MAX_ATTEMPTS` different workers have died running it.

    A worker that only lost its database connection returns under the same id, and isn't counted.
    """
    lost_workers = sorted({*job.lost_workers, job.worker_id or 0} - {*live_worker_ids})
    row = Job.objects.filter(id=job.id)
    if len(lost_workers) < MAX_ATTEMPTS:
        row.update(**_QUEUED, lost_workers=lost_workers)
        return
    cause = f"its worker died, perhaps for lack of memory; set aside after {MAX_ATTEMPTS} tries"
    row.update(
        **_ENDED, state=JobState.FAILED, attempts=MAX_ATTEMPTS, failure=Failure.CRASH, error=cause
    )
    logger.warning("Failed %s: %s", job, cause)
    if location := job.indexed_location:
        delivery.enqueue_file_event(location)


def release_running_jobs() -> None:
    """Queue every running job again, without counting an attempt."""
    Job.objects.filter(state=JobState.RUNNING).update(**_QUEUED)


def get_live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(id__in=locks.list_held_keys(locks.Lock.WORKER))


def release_worker_jobs(worker_id: int) -> None:
    """Requeue the jobs of `worker_id`, which lost its connection and so its lease state."""
    Job.objects.filter(state=JobState.RUNNING, worker=worker_id).update(**_QUEUED)


def claim_job(job_id: int, worker_id: int) -> Lease | None:
    """Lease the job, or return None if its message is a duplicate or is stale."""
    token = uuid.uuid4()
    Job.objects.filter(id=job_id, state=JobState.QUEUED).exclude(sent_at=None).update(
        state=JobState.RUNNING,
        worker_id=worker_id,
        lease=token,
        lease_until=Now() + LEASE_DURATION,
        started_at=Now(),
    )
    job = Job.objects.select_related("location__library").filter(id=job_id, lease=token).first()
    return Lease(job) if job else None


class Lease:
    """A worker's claim on a job. A write raises `LeaseLostError` if the claim was revoked."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.allow_next_job: Callable[[], None] = lambda: None
        """A handler may call this once it no longer needs the analysis subprocess."""
        self._renewed_at = time.monotonic()

    def renew(self, progress: float | None = None) -> None:
        if progress is not None:
            self.job.progress = min(max(progress, 0.0), 1.0)
        if time.monotonic() - self._renewed_at >= RENEW_INTERVAL_S:
            self._update(progress=self.job.progress, lease_until=Now() + LEASE_DURATION)
            self._renewed_at = time.monotonic()

    def confirm(self) -> None:
        """Lock the job's row until the transaction ends. Call this before storing a part."""
        self._update(lease_until=Now() + LEASE_DURATION)

    def finish(self) -> None:
        """Mark the job as done. Call this first in the transaction that stores the results."""
        self._update(**_DONE)

    def fail(self, error: JobFailedError) -> bool:
        """Record a failed attempt, and return whether the job has failed permanently."""
        attempts, cause = self.job.attempts + 1, str(error)
        if error.retry_in is not None:
            if attempts < MAX_ATTEMPTS:
                available_at = Now() + error.retry_in * attempts
                self._update(**_QUEUED, attempts=attempts, error=cause, available_at=available_at)
                return False
            cause += f"; set aside after {MAX_ATTEMPTS} tries"
        self._update(
            **_ENDED, state=JobState.FAILED, attempts=attempts, failure=error.failure, error=cause
        )
        return True

    def release(self, delay: timedelta = timedelta()) -> None:
        """Requeue the job after `delay`, without counting an attempt."""
        self._update(**_QUEUED, available_at=Now() + delay, lost_workers=[])

    def _update(self, **fields: Any) -> None:
        if not Job.objects.filter(id=self.job.id, lease=self.job.lease).update(**fields):
            raise LeaseLostError
