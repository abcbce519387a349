"""Synchronise `Location` and `Job` rows with the result of a directory walk."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.db.models import (
    BinaryField,
    Case,
    Exists,
    F,
    OuterRef,
    QuerySet,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Cast, Now
from django.db.models.lookups import IsNull

from analysis.backends import is_inside
from mediaindex.catalogue import sidecars
from mediaindex.catalogue.discovery import OUTSIDE_ROOT_MESSAGE, FileStatus
from mediaindex.core import bulk, locks
from mediaindex.core.text import to_printable
from mediaindex.jobs import lifecycle
from mediaindex.models import Job, Library, Location, Movie
from mediaindex.models.catalogue import LocationQuerySet
from mediaindex.models.jobs import Failure, JobKind, JobState

BATCH_SIZE = 5000
MISSING_MESSAGE = "the file is no longer there"


class LocationRow(NamedTuple):
    id: int
    found: FileStatus
    is_missing: bool
    was_named: bool
    has_movie: bool
    state: str


@dataclass(frozen=True)
class EnqueueOptions:
    """Options for the index jobs of new and changed files."""

    retry_failed: bool = False
    priority: int = 0
    delay: timedelta = timedelta()
    allowed_root: Path | None = None
    """The directory that the links of new files must stay inside."""


def load_rows(locations: LocationQuerySet) -> dict[str, LocationRow]:
    values = locations.with_index_job().values_list(
        Cast("path", BinaryField()),
        "id",
        "size_bytes",
        "modified_ns",
        Case(
            When(index_job__failure=Failure.REFUSED, then="index_job__error"),
            default=Value(""),
            output_field=TextField(),
        ),
        IsNull(F("missing_since"), False),
        "was_named",
        IsNull(F("movie"), False),
        "index_job__state",
    )
    return {
        os.fsdecode(path): LocationRow(row_id, FileStatus(size_bytes, modified_ns, refusal), *rest)
        for path, row_id, size_bytes, modified_ns, refusal, *rest in values
    }


def sync_files(
    found: Mapping[str, FileStatus], known: Mapping[str, LocationRow], options: EnqueueOptions
) -> dict[str, int]:
    """Insert or update the files of `found` that differ from `known`. Return ids by path."""
    ids = {path: known[path].id for path in found if path in known}
    stale_paths = (
        path for path, file in found.items() if _needs_sync(file, known.get(path), options)
    )
    for batch in iter_batches(stale_paths):
        ids |= _sync_batch({path: found[path] for path in batch}, options)
    return ids


def mark_missing(ids: Iterable[int]) -> None:
    """Set `missing_since` and end queued jobs. Movies keep their results."""
    for batch in iter_batches(ids):
        with transaction.atomic():
            waiting = Job.objects.filter(location__in=batch, state=JobState.QUEUED)
            lifecycle.terminate_jobs(waiting, Failure.MISSING, MISSING_MESSAGE)
            Location.objects.filter(id__in=batch, missing_since=None).update(missing_since=Now())


def delete_moved_locations(locations: QuerySet[Location]) -> None:
    """Delete missing, unindexed locations whose size and mtime match a present one."""
    unindexed = locations.exclude(missing_since=None).filter(movie=None)
    if unindexed.exists():
        duplicates = Location.objects.filter(
            missing_since=None,
            size_bytes=OuterRef("size_bytes"),
            modified_ns=OuterRef("modified_ns"),
        )
        delete_locations(unindexed.filter(Exists(duplicates)).values_list("id", flat=True))


def delete_locations(ids: Iterable[int]) -> None:
    """Delete locations and their jobs. Their movies, results and reviews are kept."""
    for batch in iter_batches(ids):
        with transaction.atomic():
            Job.objects.filter(location__in=batch).delete()
            locations = Location.objects.filter(id__in=batch)
            paths = dict(locations.exclude(movie=None).values_list("movie", "path"))
            locations.delete()
            last_paths = [
                {"id": id_, "last_path": rf"\x{bytes(path).hex()}"} for id_, path in paths.items()
            ]
            bulk.update_rows(Movie, last_paths)
            sidecars.delete_orphans(paths.keys())


def find_library(path: str, libraries: Sequence[Library]) -> Library | None:
    parents = (library for library in libraries if is_inside(path, library.path))
    return max(parents, key=lambda library: len(str(library.path)), default=None)


def iter_batches[T](items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    return batched(items, BATCH_SIZE, strict=False)


def _needs_sync(file: FileStatus, row: LocationRow | None, options: EnqueueOptions) -> bool:
    if row is None:
        return True
    if file.refusal:
        # A stat error may be transient, so it doesn't change an accepted file's row.
        return (
            bool(row.found.refusal) or file.refusal == OUTSIDE_ROOT_MESSAGE
        ) and file != row.found
    return file != row.found or row.is_missing or _needs_work(row, options)


def _needs_work(row: LocationRow, options: EnqueueOptions) -> bool:
    if row.state == JobState.FAILED:
        return options.retry_failed or row.is_missing
    return row.state == JobState.DONE and not row.has_movie


@transaction.atomic
def _sync_batch(found: dict[str, FileStatus], options: EnqueueOptions) -> dict[str, int]:
    locks.acquire_transaction_lock(locks.Lock.INGEST)
    known = load_rows(Location.objects.filter(path__in=found))  # reload under the lock
    stale_paths = {
        path: row for path, row in known.items() if _needs_sync(found[path], row, options)
    }
    changed = {path: row for path, row in stale_paths.items() if found[path] != row.found}
    requeue_ids = [
        row.id for path, row in stale_paths.items() if path in changed or _needs_work(row, options)
    ]

    # Lock jobs before locations, in the same order as a worker.
    lifecycle.restart_jobs(
        Job.objects.filter(kind=JobKind.INDEX, location__in=requeue_ids), options.delay
    )
    Location.objects.filter(id__in=[row.id for row in stale_paths.values()]).update(
        missing_since=None
    )
    stats = [
        {"id": row.id, "size_bytes": found[path].size_bytes, "modified_ns": found[path].modified_ns}
        for path, row in changed.items()
    ]
    bulk.update_rows(Location, [stat | {"movie_id": None} for stat in stats])
    added = _insert_locations(
        {path: file for path, file in found.items() if path not in known}, options
    )

    ids = {path: row.id for path, row in known.items()} | added
    for path in (*changed, *added):
        if cause := found[path].refusal:
            lifecycle.terminate_jobs(
                Job.objects.filter(kind=JobKind.INDEX, location=ids[path]),
                Failure.REFUSED,
                to_printable(cause),
            )
    return ids


def _insert_locations(found: dict[str, FileStatus], options: EnqueueOptions) -> dict[str, int]:
    if not found:
        return {}
    libraries = list(Library.objects.all())

    def get_bounds(path: str) -> tuple[int | None, bytes | None]:
        if library := find_library(path, libraries):
            return library.id, None
        return None, bytes(options.allowed_root) if options.allowed_root else None

    bulk.copy_rows(
        Location,
        ("path", "size_bytes", "modified_ns", "library_id", "allowed_root"),
        ((os.fsencode(path), *file[:2], *get_bounds(path)) for path, file in found.items()),
    )
    added = Location.objects.filter(path__in=found).order_by("id")
    ids = dict(zip(found, added.values_list("id", flat=True), strict=True))
    available_at = lifecycle.get_database_time() + options.delay
    bulk.copy_rows(
        Job,
        ("location_id", "priority", "available_at"),
        ((location_id, options.priority, available_at) for location_id in ids.values()),
    )
    return ids
