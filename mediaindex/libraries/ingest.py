"""Discover files under paths, and enqueue index jobs for them."""

import errno
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from django.db import transaction
from django.db.models import Q

from analysis.backends import S3_SCHEME, get_backend, is_remote, resolve_path
from analysis.sources import packages
from analysis.sources.tree import FileTree
from mediaindex.catalogue import discovery, sidecars
from mediaindex.catalogue.discovery import DirectoryListing, DirectoryWalker, FileStatus
from mediaindex.core.timeout import Heartbeat, call_with_timeout
from mediaindex.dialogue import transcription_queue
from mediaindex.jobs import lifecycle
from mediaindex.libraries import exclusion, file_sync
from mediaindex.libraries.file_sync import EnqueueOptions, LocationRow
from mediaindex.libraries.outdated import enqueue_outdated
from mediaindex.models import Job, Library, Location
from mediaindex.models.jobs import JobKind

# Called during a directory walk with the number of files found so far. It raises to cancel.
type CountCallback = Callable[[int], None]


@dataclass
class IngestResult:
    location_ids: set[int] = field(default_factory=set)
    """Every file found, including those that are already indexed."""
    waiting_ids: set[int] = field(default_factory=set)
    rejected_paths: dict[str, str] = field(default_factory=dict)
    """The reason for each rejection, by path."""
    purged_count: int = 0
    """Files under a directory that were skipped because their content was purged."""

    def add(self, found: dict[str, FileStatus], ids: dict[str, int]) -> None:
        self.rejected_paths |= {path: file.refusal for path, file in found.items() if file.refusal}
        self.location_ids.update(ids[path] for path, file in found.items() if not file.refusal)

    def finish(self, priority: int) -> None:
        enqueue_outdated()  # before the query below, so that `--wait` includes these
        waiting = Job.objects.unfinished().filter(kind=JobKind.INDEX)
        if len(self.location_ids) <= file_sync.BATCH_SIZE:
            waiting = waiting.filter(location__in=self.location_ids)
        self.waiting_ids = self.location_ids.intersection(
            waiting.values_list("location", flat=True)
        )
        for batch in file_sync.iter_batches(self.waiting_ids if priority else ()):
            Job.objects.filter(
                kind=JobKind.INDEX, location__in=batch, priority__lt=priority
            ).update(priority=priority)
        transaction.on_commit(lambda: lifecycle.dispatch_jobs(reset_sent=bool(priority)))


def ingest_paths(
    paths: Iterable[Path],
    *,
    retry_failed: bool = True,
    priority: int = 0,
    on_progress: CountCallback = lambda count: None,
) -> IngestResult:
    """Enqueue the new or changed files in `paths`, walking directories recursively."""
    options, result = EnqueueOptions(retry_failed, priority), IngestResult()
    libraries = list(Library.objects.all())
    named: dict[str, FileStatus] = {}
    for path in paths:
        try:
            directory, files = call_with_timeout(path, partial(_resolve_path, path))
            if directory:
                library = file_sync.find_library(str(directory), libraries)
                scan = DirectoryScan(directory, library, on_progress)
                # Only a library scan can distinguish an empty directory from an unmounted share.
                scan.record(result, options, mark_missing=bool(scan.listing.found) and not library)
            named |= {name: file for name, file in files.items() if not file.refusal}
            result.rejected_paths |= {name: f.refusal for name, f in files.items() if f.refusal}
        except OSError as error:
            # An invalid address is not quoted, since it may hold a password.
            name = S3_SCHEME if error.errno == errno.EINVAL and is_remote(path) else str(path)
            result.rejected_paths[name] = error.strerror or str(error)

    for batch in file_sync.iter_batches(named):
        purged = exclusion.find_purged_paths(named, Q(path__in=batch))
        result.rejected_paths |= {
            path: exclusion.describe_exclusion(purge) for path, purge in purged.items()
        }
        found = {path: named[path] for path in batch if path not in purged}
        locations = Location.objects.filter(path__in=found)
        result.add(found, file_sync.sync_files(found, file_sync.load_rows(locations), options))
        locations.filter(was_named=False).update(was_named=True, allowed_root=None)
        for location in locations.exclude(movie=None).select_related("movie"):
            assert location.movie
            sidecars.store_all(
                location.movie, sidecars.read_sidecars(location.path, location.movie)
            )
        transcription_queue.sync_jobs(locations)
    result.finish(priority)
    return result


def _resolve_path(path: Path, heartbeat: Heartbeat) -> tuple[Path | None, dict[str, FileStatus]]:
    """Return the resolved directory, or else the status of each movie that the file stands for."""
    if get_backend(path).is_directory(str(path)):
        return resolve_path(path), {}
    # A symlink's own name is usually the meaningful one.
    paths = packages.list_source_paths(resolve_path(path, follows_last_link=False))
    tree = FileTree(heartbeat)
    return None, {name: discovery.get_file_status(name, tree) for name in map(str, paths)}


class DirectoryScan:
    """A walk of a directory, compared with its `Location` rows. Raises `OSError`."""

    def __init__(
        self, directory: Path, library: Library | None, on_progress: CountCallback
    ) -> None:
        self._directory, self._allowed_root = directory, library.path if library else directory
        self._ignored_rejections = {
            *discovery.SKIP_REASONS_BY_SUFFIX.values(),
            *[discovery.OUTSIDE_ROOT_MESSAGE] * (not library),
        }
        self._locations = Location.objects.under(directory)
        self._known_rows = file_sync.load_rows(self._locations)
        self._missing_ids: list[int] = []
        self._obsolete_ids: list[int] = []
        self.listing = DirectoryListing()
        call_with_timeout(
            self._allowed_root, self._walk_directory, lambda: on_progress(len(self.listing.found))
        )

    def record(self, result: IngestResult, options: EnqueueOptions, *, mark_missing: bool) -> None:
        purged = exclusion.find_purged_paths(self.listing.found, Q())
        result.purged_count += len(purged)
        found = {path: file for path, file in self.listing.found.items() if path not in purged}
        storable = {path: file for path, file in found.items() if discovery.is_storable_path(path)}
        options = replace(options, allowed_root=self._allowed_root)
        result.add(found, file_sync.sync_files(storable, self._known_rows, options))
        file_sync.delete_locations(self._obsolete_ids)
        if mark_missing:
            file_sync.mark_missing(self._missing_ids)
            file_sync.delete_moved_locations(self._locations)
        if mark_missing or self.listing.subtitles:
            sidecars.reconcile_sidecars(self._directory, self.listing.subtitles)
        transcription_queue.sync_jobs(self._locations)

    def _walk_directory(self, heartbeat: Heartbeat) -> None:
        known = {path: row.found for path, row in self._known_rows.items()}
        walk = DirectoryWalker(str(self._directory), known, str(self._allowed_root), heartbeat)
        self.listing = walk.listing
        walk.run()
        # An explicitly named file is exempt from the suffix and symlink rules.
        for path, row in self._known_rows.items():
            if (
                row.was_named
                and self.listing.found.get(path, FileStatus()).refusal in self._ignored_rejections
            ):
                del self.listing.found[path]
        for path in self._known_rows.keys() - self.listing.found.keys():
            heartbeat()
            self._classify_unlisted_file(path, self._known_rows[path])

    def _classify_unlisted_file(self, path: str, row: LocationRow) -> None:
        """Classify a known file that the walk didn't list as obsolete, missing or present."""
        if row.found.refusal or (not row.was_named and self._is_skipped(path)):
            self._obsolete_ids.append(row.id)
        # A listing in S3 is complete, which spares a request for each missing file.
        elif (is_remote(path) and not row.was_named) or discovery.is_missing(path):
            if not row.is_missing:
                self._missing_ids.append(row.id)
        elif not (file := discovery.get_file_status(path)).refusal:
            self.listing.found[path] = file

    def _is_skipped(self, path: str) -> bool:
        while path and path not in self.listing.skipped:
            path = path.rpartition("/")[0]
        return bool(path)
