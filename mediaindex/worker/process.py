"""The worker process: a dramatiq thread for jobs, and threads for periodic tasks."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dramatiq
from django.db.models.functions import Now

from mediaindex.catalogue import pairing, restore_pause
from mediaindex.clips.files import delete_expired_clips
from mediaindex.core import locks
from mediaindex.core.periodic import run_periodically
from mediaindex.dialogue import transcription_queue
from mediaindex.jobs import lifecycle
from mediaindex.libraries import scans, uploads
from mediaindex.libraries.outdated import enqueue_outdated
from mediaindex.libraries.upgrade import rescan_refused_packages
from mediaindex.models import Location, Worker
from mediaindex.scoring import integrity, registry
from mediaindex.team import saved_searches
from mediaindex.training import rescoring
from mediaindex.webhooks import delivery
from mediaindex.worker import tasks
from mediaindex.worker.runner import job_runner

logger = logging.getLogger(__name__)

HEARTBEAT_INTERVAL_S = 3
POLL_INTERVAL_S = 1
MAINTENANCE_INTERVAL_S = 3600
POLL_MS = 500


@contextmanager
def run_worker(*, expects_files: bool = True) -> Iterator[None]:
    """Run a worker in the background during the block. A process can run only one."""
    worker = dramatiq.Worker(tasks.run_job.broker, worker_threads=1, worker_timeout=POLL_MS)
    worker.queue_prefetch = 1
    worker_row = Worker.objects.create(host=socket.gethostname(), pid=os.getpid())
    job_runner.worker_id = worker_row.id
    if notice := restore_pause.describe_pause():
        logger.warning(notice)
    with (
        run_periodically(
            "Housekeeping",
            lambda check: _send_heartbeat(worker_row),
            HEARTBEAT_INTERVAL_S,
            wait_for_first=True,
        ),
        run_periodically("Scanning", scans.scan_due_libraries, POLL_INTERVAL_S),
        run_periodically("Calling webhooks", delivery.deliver_due, POLL_INTERVAL_S),
        run_periodically(
            "Refreshing saved searches",
            saved_searches.refresh_outdated,
            saved_searches.REFRESH_INTERVAL_S,
        ),
        run_periodically("Tidying", lambda check: _run_maintenance(), MAINTENANCE_INTERVAL_S),
        run_periodically("Finding packages", rescan_refused_packages, MAINTENANCE_INTERVAL_S),
        run_periodically("Checking the storage folder", _check_storage, MAINTENANCE_INTERVAL_S),
    ):
        try:
            if expects_files:  # otherwise the encoders are loaded when a job needs them
                job_runner.analysis_client.start(
                    registry.load_version(registry.get_production_version()).settings
                )
            worker.start()
            yield
        finally:
            job_runner.stopping.set()
            worker.stop(timeout=15_000)
            job_runner.close()
            worker.broker.close()
            job_runner.analysis_client.stop()


def _run_maintenance() -> None:
    delivery.delete_expired_rows()
    uploads.delete_expired_uploads()
    delete_expired_clips()
    rescoring.retry_failures()
    enqueue_outdated()
    transcription_queue.sync_jobs(Location.objects.all())


def _check_storage(heartbeat: Callable[[], None]) -> None:
    pairing.pair_if_consistent()
    integrity.record_missing_checksums(heartbeat)


def _send_heartbeat(worker_row: Worker) -> None:
    """Hold the advisory lock that marks this worker as alive, and update `seen_at`."""
    # After a reconnect the lock is gone. Recover first, to requeue the job that was interrupted.
    lifecycle.recover_lost_jobs()
    locks.acquire_lock(locks.Lock.WORKER, worker_row.id)
    if not Worker.objects.filter(id=worker_row.id).update(seen_at=Now()):
        worker_row.save()
