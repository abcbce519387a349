"""Detect unavailable network shares, so that their files aren't marked as missing or failed."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from django.db.models.functions import Now

from analysis.backends import get_backend, is_remote, to_path
from mediaindex.catalogue.discovery import is_missing
from mediaindex.core.text import to_printable
from mediaindex.core.timeout import Heartbeat, call_with_timeout
from mediaindex.models import Library, Location
from mediaindex.models.jobs import Failure, has_index_failure

logger = logging.getLogger(__name__)

RECHECK_INTERVAL = timedelta(seconds=10)
SAMPLE_SIZE = 20


class ShareUnavailableError(Exception):
    """A library's directory, or a mount point inside it, is unreadable or unmounted."""


def serialize_mounts(mounts: Mapping[str, int]) -> dict[str, int]:
    """Convert a walk's `mounts` to the format of `Library.mount_inodes`."""
    return {quote_from_bytes(os.fsencode(path)): inode for path, inode in mounts.items()}


def check_share(
    library: Library, on_wait: Heartbeat = lambda: None, *, read_data: bool = False
) -> None:
    """Halt `library` and raise `ShareUnavailableError` if one of its mounts is unavailable.

    With `read_data`, also read from a file, since a client may list directories from its cache.
    """
    mounts: dict[Path, int | None] = {library.path: None}
    mounts |= {
        to_path(os.fsdecode(unquote_to_bytes(quoted_path))): mount_inode
        for quoted_path, mount_inode in library.mount_inodes.items()
    }
    for directory, inode in mounts.items():
        present = Location.objects.under(directory).filter(library=library, missing_since=None)
        sample_paths = list(
            present.exclude(has_index_failure(Failure.REFUSED)).values_list("path", flat=True)[
                :SAMPLE_SIZE
            ]
        )
        try:
            cause = call_with_timeout(
                library.path, _MountCheck(directory, inode, sample_paths, read_data), on_wait
            )
        except OSError as error:
            cause = f"can't be read: {error.strerror}"
        if cause:
            raise mark_unavailable(library, f"{directory} {cause}")


def mark_unavailable(library: Library, cause: str) -> ShareUnavailableError:
    """Halt `library` until a scan succeeds, and return the exception for the caller to raise."""
    cause = to_printable(cause)
    row = Library.objects.filter(id=library.id)
    if row.filter(problem="").exists():
        logger.warning("The library %s is paused until its share is back. %s", library, cause)
    row.update(problem=cause, scan_asked_at=Now() + RECHECK_INTERVAL)
    return ShareUnavailableError(cause)


class _MountCheck:
    def __init__(self, directory: Path, inode: int | None, known: list[Path], read: bool) -> None:
        self.directory, self.inode, self.known, self.read = directory, inode, known, read

    def __call__(self, heartbeat: Heartbeat) -> str | None:
        is_empty = get_backend(self.directory).is_empty(str(self.directory))
        if self.inode is not None and self.known and all(map(is_missing, self.known)):
            # An unmounted mount point has the same path but a different inode.
            is_same = is_remote(self.directory) or self.directory.stat().st_ino == self.inode
            if is_empty and (len(self.known) > 1 or not is_same):
                return "is empty, as if its share were not mounted"
            if not is_same:
                return "holds none of its files, as if its share were not mounted"
        if self.read:
            _read_any(self.known, heartbeat)
        return None


def _read_any(paths: list[Path], heartbeat: Heartbeat) -> None:
    failure: OSError | None = None
    for path in paths:
        heartbeat()
        try:
            with closing(get_backend(path).open_file(str(path))) as file:
                if file.descriptor is not None:  # bypass the page cache
                    os.posix_fadvise(file.descriptor, 0, 1 << 21, os.POSIX_FADV_DONTNEED)
                if file.read_at(1, 0):
                    return
        except FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError:
            continue  # specific to this file, so the share is responding
        except OSError as error:
            failure = error
    if failure:
        raise failure
