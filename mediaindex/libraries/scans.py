"""Scan libraries for new, changed and missing files. Network shares emit no file events."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db.models import DurationField, ExpressionWrapper, F, Q, QuerySet
from django.db.models.functions import Now

from mediaindex.core import config, locks
from mediaindex.jobs import lifecycle
from mediaindex.libraries import shares
from mediaindex.libraries.file_sync import EnqueueOptions
from mediaindex.libraries.ingest import CountCallback, DirectoryScan, IngestResult
from mediaindex.libraries.shares import ShareUnavailableError
from mediaindex.models import Job, Library, RestorePause
from mediaindex.models.installation import Activity
from mediaindex.models.jobs import Failure, JobKind, JobState

logger = logging.getLogger(__name__)

# A scan can't detect that a disk or permission error was fixed, so retry periodically.
READ_RETRY_INTERVAL = timedelta(days=1)


def get_due_libraries() -> QuerySet[Library]:
    interval = ExpressionWrapper(F("scan_every_min") * timedelta(minutes=1), DurationField())
    scheduled = Q(scan_asked_at=None, scan_every_min__gt=0, scanned_at__lte=Now() - interval)
    libraries = Library.objects.filter(scheduled | Q(scan_asked_at__lte=Now()), is_paused=False)
    if pause := RestorePause.objects.filter(activity=Activity.SCANS).first():
        return libraries.filter(scan_asked_at__gt=pause.created_at)  # requested since the restore
    return libraries


def scan_due_libraries(on_wait: Callable[[], None]) -> None:
    """Scan each due library. An advisory lock assigns each library to one worker."""
    for library_id in get_due_libraries().values_list("id", flat=True):
        with locks.try_lock(locks.Lock.SCAN, library_id) as is_acquired:
            if is_acquired and (library := get_due_libraries().filter(id=library_id).first()):
                try:
                    _run_scan(library, lambda count: on_wait())
                except ShareUnavailableError:
                    continue


def scan_library(library: Library, on_progress: CountCallback = lambda count: None) -> IngestResult:
    """Scan now, waiting for any running scan first. Raises `ShareUnavailableError`."""
    with locks.hold_lock(locks.Lock.SCAN, library.id):
        library.refresh_from_db()
        return _run_scan(library, on_progress)


def get_scanning_library_ids() -> list[int]:
    return locks.list_held_keys(locks.Lock.SCAN)


def _run_scan(library: Library, on_progress: CountCallback) -> IngestResult:
    started_at = lifecycle.get_database_time()
    shares.check_share(library, lambda: on_progress(0), read_data=bool(library.problem))
    try:
        scan = DirectoryScan(library.path, library, on_progress)
    except OSError as error:
        raise shares.mark_unavailable(
            library, f"{library.path} can't be read: {error.strerror}"
        ) from error
    # Check again: an unmount during the walk would make every file appear missing.
    shares.check_share(library, lambda: on_progress(0))

    result = IngestResult()
    settle_delay = timedelta(seconds=config.get_settle_time_s())
    scan.record(result, EnqueueOptions(delay=settle_delay), mark_missing=True)
    read_failures = Job.objects.filter(
        kind=JobKind.INDEX, location__library=library, state=JobState.FAILED, failure=Failure.READ
    )
    lifecycle.restart_jobs(
        read_failures
        if library.problem
        else read_failures.filter(finished_at__lt=Now() - READ_RETRY_INTERVAL)
    )

    row = Library.objects.filter(id=library.id)
    row.filter(scan_asked_at__lte=started_at).update(scan_asked_at=None)
    row.update(mount_inodes=shares.serialize_mounts(scan.listing.mounts), scanned_at=Now())
    if library.problem:
        row.update(problem="")
        logger.info("The library %s is back", library)
    result.finish(priority=0)
    return result
