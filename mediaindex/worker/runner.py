"""Run claimed jobs and map exceptions to job states."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db import InterfaceError, OperationalError, close_old_connections, transaction
from psycopg.errors import DiskFull

from mediaindex.core.errors import SetupError
from mediaindex.core.text import to_printable
from mediaindex.jobs import lifecycle
from mediaindex.jobs.lifecycle import JobFailedError, JobPostponedError, Lease, LeaseLostError
from mediaindex.models import Job, Worker
from mediaindex.models.jobs import Failure
from mediaindex.subprocesses.analysis_client import (
    AnalysisClient,
    ProgressCallback,
)
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError
from mediaindex.webhooks import delivery

logger = logging.getLogger(__name__)

INITIAL_BACKOFF_S = 4
MAX_BACKOFF_S = 60
DATABASE_ERRORS = (OperationalError, InterfaceError)

# A handler calls its `ProgressCallback` about once a second, and calls `lease.finish()` in the
# transaction that stores its results. The callback raises on cancellation or worker shutdown.
type JobHandler = Callable[[Lease, AnalysisClient, ProgressCallback], None]


class WorkerStoppingError(Exception):
    """The worker was asked to stop."""


class JobRunner:
    def __init__(self) -> None:
        self.worker_id = 0
        self.analysis_client = AnalysisClient()
        self.stopping = threading.Event()
        self._backoff_s = INITIAL_BACKOFF_S
        # Two threads, so the subprocess can analyse one file while the previous one is stored.
        self._threads = ThreadPoolExecutor(2, "job")
        self._previous_job: tuple[Job, threading.Event] | None = None

    def run_job(self, job_id: int, handlers: Mapping[str, JobHandler]) -> None:
        """Run the job on a thread. Return when it ends or calls `lease.allow_next_job`."""
        next_job_allowed = threading.Event()
        self._threads.submit(self._claim_and_run, job_id, handlers, next_job_allowed)
        next_job_allowed.wait()

    def close(self) -> None:
        """Wait for the running jobs to end."""
        self._threads.shutdown()

    def _claim_and_run(
        self, job_id: int, handlers: Mapping[str, JobHandler], next_job_allowed: threading.Event
    ) -> None:
        lease, ended = None, threading.Event()
        try:
            close_old_connections()
            if lease := lifecycle.claim_job(job_id, self.worker_id):
                lease.allow_next_job = next_job_allowed.set
                self._wait_for_previous_job(lease.job, ended)
                with suppress(LeaseLostError):
                    self._run_handler(lease, handlers[lease.job.kind])
            lifecycle.dispatch_jobs()
        except DATABASE_ERRORS as error:
            name = lease.job if lease else f"Job {job_id}"
            logger.warning("%s will be done again, since the database failed: %s", name, error)
            self._recover(error)
        except Exception:
            logger.exception("Job %d was left to its lease", job_id)
        finally:
            ended.set()
            next_job_allowed.set()

    def _wait_for_previous_job(self, job: Job, ended: threading.Event) -> None:
        """Wait for the previous job, unless both are index jobs for files of different sizes.

        A file of equal size may be a copy, which needs no decoding. A job whose worker has died
        runs alone, so that another death isn't attributed to a second job.
        """
        if self._previous_job:
            previous, previous_ended = self._previous_job
            location, previous_location = job.indexed_location, previous.indexed_location
            if (
                not (location and previous_location)
                or job.lost_workers
                or previous.lost_workers
                or location.size_bytes == previous_location.size_bytes
            ):
                previous_ended.wait()
        self._previous_job = job, ended

    def _run_handler(self, lease: Lease, handler: JobHandler) -> None:
        started_at = time.monotonic()
        try:
            handler(lease, self.analysis_client, partial(self._report_progress, lease))
        except (LeaseLostError, *DATABASE_ERRORS):
            raise
        except WorkerStoppingError:
            lease.release()
        except JobPostponedError as error:
            logger.info("Put off %s: %s", lease.job, error)
            lease.release(error.delay)
        except SetupError as error:
            lease.release()
            self._pause(str(error), lease.job)
        except SubprocessLostError as error:
            self._fail(lease, JobFailedError(Failure.CRASH, error, retry_in=timedelta()))
        except JobFailedError as error:
            self._fail(lease, error)
        except Exception as error:
            logger.exception("Internal error in %s", lease.job)
            self._fail(lease, JobFailedError(Failure.INTERNAL, f"internal error: {error!r}"))
        else:
            logger.info("Finished %s in %.1f s", lease.job, time.monotonic() - started_at)
            self._backoff_s = INITIAL_BACKOFF_S

    def _report_progress(self, lease: Lease, progress: float | None) -> None:
        if self.stopping.is_set():
            raise WorkerStoppingError
        lease.renew(progress)

    def _fail(self, lease: Lease, error: JobFailedError) -> None:
        with transaction.atomic():
            if (is_final := lease.fail(error)) and (location := lease.job.indexed_location):
                delivery.enqueue_file_event(location)
        logger.warning("%s %s: %s", "Failed" if is_final else "Will try again", lease.job, error)

    def _recover(self, error: Exception) -> None:
        """Requeue this worker's jobs as soon as the database is reachable."""
        while not self.stopping.wait(1):
            with suppress(*DATABASE_ERRORS):
                close_old_connections()
                lifecycle.release_worker_jobs(self.worker_id)
                if isinstance(error.__cause__, DiskFull):
                    self._pause("The database's disk is full.", "the job")
                return

    def _pause(self, error_message: str, job: object) -> None:
        """Publish `error_message` and back off exponentially: the next job would fail too."""
        logger.error("This worker is paused, and %s stays queued. %s", job, error_message)
        worker_row = Worker.objects.filter(id=self.worker_id)
        worker_row.update(problem=to_printable(error_message))
        if not self.stopping.wait(self._backoff_s):
            worker_row.update(problem="")
        self._backoff_s = min(2 * self._backoff_s, MAX_BACKOFF_S)


job_runner = JobRunner()
