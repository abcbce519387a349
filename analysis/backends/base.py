"""The protocol that a library's storage implements. Its errors are all `OSError`.

Paths are plain strings here: creating a `Path` for each of 100,000 files costs more than `stat`.
"""

import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

ARCHIVED_MESSAGE = "the object is archived in Glacier; restore it, and a scan will index it"


class FileStat(NamedTuple):
    size_bytes: int
    modified_ns: int
    changed_ns: int
    """The ctime, since some copy tools set the size and mtime before writing the data."""
    is_regular: bool = True
    is_archived: bool = False
    etag: str = ""
    """Identifies one version of an object. It is not a checksum of the content."""


@dataclass
class Listing:
    """The names in one directory."""

    files: dict[str, FileStat | None] = field(default_factory=dict)
    """With each file's `FileStat`, if listing gives that at no cost."""
    directories: list[str] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    device: int = 0
    inode: int = 0


class RandomAccessFile(Protocol):
    size_bytes: int

    @property
    def descriptor(self) -> int | None:
        """The file descriptor, if the bytes are those of one local file."""

    def read_at(self, size: int, offset: int) -> bytes:
        """Return `size` bytes, or fewer at the end of the file."""

    def close(self) -> None: ...


class LibraryBackend(Protocol):
    def list_directory(self, path: str, heartbeat: Callable[[], None] = ...) -> Listing: ...

    def iter_files(self, path: str) -> Iterator[tuple[str, FileStat]]:
        """Yield the relative path of every file below `path`. A missing `path` has none."""

    def is_empty(self, path: str) -> bool:
        """Return whether the directory `path` is empty. Raise if it can't be listed."""

    def is_directory(self, path: str) -> bool: ...

    def stat_file(self, path: str) -> FileStat: ...

    def open_file(self, path: str, status: FileStat | None = None) -> RandomAccessFile:
        """`status` spares a request if the caller has it."""

    def read_bytes(self, path: str) -> bytes: ...

    def resolve_path(self, path: str) -> str: ...


class FileStream(io.RawIOBase):
    """A `RandomAccessFile` as a file object with a position of its own."""

    def __init__(self, file: RandomAccessFile, *, closes_file: bool = False) -> None:
        self._file, self._closes_file, self._position = file, closes_file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size_bytes)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        size = max(0, self._file.size_bytes - self._position) if size < 0 else size
        data = self._file.read_at(size, self._position)
        self._position += len(data)
        return data

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._closes_file and not self.closed:
            self._file.close()
        super().close()
