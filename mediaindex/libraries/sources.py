"""Check that a job's source file is stable while it is read, and classify read errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from analysis.backends import is_inside, is_remote, resolve_path
from analysis.backends.base import ARCHIVED_MESSAGE
from analysis.core.errors import MediaError, ReadError
from analysis.sources import packages
from analysis.sources.checksum import compute_partial_hash
from analysis.sources.source import Source
from analysis.sources.tree import FileTree
from mediaindex.catalogue import discovery
from mediaindex.catalogue.discovery import File
from mediaindex.core import config
from mediaindex.core.timeout import Heartbeat, call_with_timeout
from mediaindex.jobs.lifecycle import JobFailedError, JobPostponedError
from mediaindex.libraries import file_sync, shares
from mediaindex.libraries.shares import ShareUnavailableError
from mediaindex.models import Location, Movie
from mediaindex.models.jobs import Failure
from mediaindex.subprocesses.analysis_client import ProgressCallback
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError

MAX_COPIES_CHECKED = 20


class InspectedSource(NamedTuple):
    file: File
    changed_ns: int
    """The ctime, since some copy tools set the size and mtime before writing the data."""
    partial_hash: str
    """A hash of sampled blocks. If no movie has it, the content is new.

    It is empty for S3, where only the analysis subprocess reads, so that it can cache the blocks.
    """
    source: Source


@contextmanager
def open_source(location: Location, report_progress: ProgressCallback) -> Iterator[InspectedSource]:
    """Check the file before and after the block, and translate errors to job exceptions."""
    try:
        source = _inspect_source(location, report_progress)
        _check_settled(location, source)
        try:
            yield source
        except MediaError, SubprocessLostError:
            # A changed file takes precedence: a partial copy often fails to decode.
            _check_unchanged(location, source, report_progress)
            raise
        _check_unchanged(location, source, report_progress)
    except (OSError, MediaError, SubprocessLostError) as error:
        raise _classify_error(location, error, report_progress) from error


def find_former_locations(
    movie: Movie, location: Location, report_progress: ProgressCallback
) -> list[Location]:
    """Return the other locations of `movie` whose files no longer exist, as after a move."""
    others = movie.locations.exclude(id=location.id).select_related("library")
    candidates = others.order_by("missing_since", "-id")[:MAX_COPIES_CHECKED]
    return [
        other for other in candidates if _is_confirmed_missing(other, lambda: report_progress(None))
    ]


def _is_confirmed_missing(location: Location, on_wait: Heartbeat) -> bool:
    path, library = location.path, location.library
    if library and library.problem:
        return False
    try:
        is_gone = call_with_timeout(
            library.path if library else path, lambda heartbeat: discovery.is_missing(path), on_wait
        )
        if is_gone and library:
            shares.check_share(library, on_wait)
    except ShareUnavailableError, TimeoutError:
        return False
    return is_gone


def _inspect_source(location: Location, report_progress: ProgressCallback) -> InspectedSource:
    path, library = location.path, location.library

    def read_source(heartbeat: Heartbeat) -> InspectedSource:
        allowed_root = library.path if library else location.allowed_root
        if allowed_root and not is_inside(resolve_path(path), allowed_root):
            raise MediaError(discovery.OUTSIDE_ROOT_MESSAGE)
        source = packages.load_source(path, FileTree(heartbeat))
        status = packages.stat_source(source)
        if status.is_archived:
            raise MediaError(ARCHIVED_MESSAGE)
        partial_hash = "" if is_remote(path) else compute_partial_hash(source)
        found = File(path, status.size_bytes, status.modified_ns)
        return InspectedSource(found, status.changed_ns, partial_hash, source)

    return call_with_timeout(
        library.path if library else path, read_source, lambda: report_progress(None)
    )


def _check_settled(location: Location, source: InspectedSource) -> None:
    """Postpone the job if the file changed since the scan, or within the settle time."""
    if source.file != (location.path, location.size_bytes, location.modified_ns):
        raise _record_changed_file(location, source)
    is_fresh = 0 <= time.time() - source.changed_ns / 1e9 < config.get_settle_time_s()
    if is_fresh and location.library and not location.was_named:
        raise JobPostponedError("it was written to just now", _get_settle_delay())


def _check_unchanged(
    location: Location, before: InspectedSource, report_progress: ProgressCallback
) -> None:
    if (after := _inspect_source(location, report_progress)) != before:
        raise _record_changed_file(location, after)


def _record_changed_file(location: Location, source: InspectedSource) -> JobPostponedError:
    Location.objects.filter(id=location.id).update(movie=None, **source.file._asdict())
    return JobPostponedError("it is still being written", _get_settle_delay())


def _classify_error(
    location: Location, error: Exception, report_progress: ProgressCallback
) -> Exception:
    if location.library and isinstance(error, OSError | ReadError | SubprocessLostError):
        try:
            shares.check_share(location.library, lambda: report_progress(None), read_data=True)
        except ShareUnavailableError as away:
            return JobPostponedError(away)
    if isinstance(error, SubprocessLostError):
        return JobFailedError(Failure.CRASH, error, retry_in=timedelta())
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        file_sync.mark_missing([location.id])
        return JobFailedError(Failure.MISSING, file_sync.MISSING_MESSAGE)
    if isinstance(error, OSError | ReadError):
        cause = f"the file can't be read: {error.strerror}" if isinstance(error, OSError) else error
        # I/O errors on a library's share are often transient. Other files fail immediately.
        is_denied = isinstance(error, PermissionError) or isinstance(
            error.__cause__, PermissionError
        )
        is_retryable = location.library and not is_denied
        return JobFailedError(Failure.READ, cause, _get_settle_delay() if is_retryable else None)
    return JobFailedError(Failure.MEDIA, error)


def _get_settle_delay() -> timedelta:
    return timedelta(seconds=max(1, config.get_settle_time_s()))
