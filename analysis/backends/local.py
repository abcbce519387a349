"""Local disks and mounted shares."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

from analysis.backends.base import FileStat, Listing


class LocalFile:
    def __init__(self, path: str) -> None:
        # Without O_NONBLOCK, opening a FIFO would block.
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._is_closed = False
        try:
            status = os.fstat(self.descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise IsADirectoryError(errno.EISDIR, "not a regular file", path)
        except OSError:
            self.close()
            raise
        self.size_bytes = status.st_size

    def read_at(self, size: int, offset: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            with suppress(OSError):  # a failing share reports its error again
                os.close(self.descriptor)


class LocalBackend:
    def list_directory(self, path: str, heartbeat: Callable[[], None] = lambda: None) -> Listing:
        status = os.stat(path)
        listing = Listing(device=status.st_dev, inode=status.st_ino)
        with os.scandir(path) as entries:
            for entry in entries:
                heartbeat()
                if is_link := entry.is_symlink():
                    listing.links.add(entry.name)
                if os.path.isdir(entry.path) if is_link else entry.is_dir():
                    listing.directories.append(entry.name)
                else:
                    listing.files[entry.name] = None
        return listing

    def iter_files(self, path: str) -> Iterator[tuple[str, FileStat]]:
        start = len(path.rstrip("/")) + 1
        for directory, subdirectories, names in os.walk(
            path, onerror=_raise_unless_missing, followlinks=True
        ):
            subdirectories[:] = sorted(name for name in subdirectories if name != "lost+found")
            for name in sorted(names):
                file_path = os.path.join(directory, name)
                with suppress(FileNotFoundError):  # deleted since it was listed
                    yield file_path[start:], self.stat_file(file_path)

    def is_empty(self, path: str) -> bool:
        with os.scandir(path) as entries:
            return next(entries, None) is None

    def is_directory(self, path: str) -> bool:
        return os.path.isdir(path)

    def stat_file(self, path: str) -> FileStat:
        status = os.stat(path)
        return FileStat(
            status.st_size, status.st_mtime_ns, status.st_ctime_ns, stat.S_ISREG(status.st_mode)
        )

    def open_file(self, path: str, status: FileStat | None = None) -> LocalFile:
        return LocalFile(path)

    def read_bytes(self, path: str) -> bytes:
        with open(path, "rb", buffering=0) as file:
            return file.readall()

    def resolve_path(self, path: str) -> str:
        return os.path.realpath(path)


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
