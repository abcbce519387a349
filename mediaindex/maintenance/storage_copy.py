"""Copy the storage directory into a backup, sharing unchanged files with the previous backup.

Paths are plain strings here: creating a `Path` costs more than copying a small file.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from analysis.backends import FileStat, get_backend
from mediaindex.core import config

_CHUNK_BYTES = 8 << 20


class StorageCopier:
    def __init__(self, target: Path, previous: Path | None, checksums: Mapping[str, str]) -> None:
        """`checksums` are those of the files in `previous`, an earlier backup's copy, by name."""
        self._root, self._target = str(config.get_storage_dir()), str(target)
        self._previous, self._checksums = str(previous), checksums
        self._backend = get_backend(self._root)
        self._directories = {""}
        self.size_bytes = self.linked_bytes = 0

    def iter_copies(self, *, with_uploads: bool) -> Iterator[tuple[str, str]]:
        """Copy each file that is not hidden, and yield its name and its SHA-256."""
        uploads = f"{config.get_uploads_dir().name}/"
        for name, status in self._backend.iter_files(self._root):
            if "/." in f"/{name}" or (name.startswith(uploads) and not with_uploads):
                continue
            self._create_directory(name.rpartition("/")[0])
            with suppress(FileNotFoundError):  # an orphan that was deleted concurrently
                checksum = self._link_file(name, status) or self._copy_file(name, status)
                self.size_bytes += status.size_bytes
                yield name, checksum

    def _create_directory(self, name: str) -> None:
        if name not in self._directories:
            self._create_directory(name.rpartition("/")[0])
            os.mkdir(f"{self._target}/{name}")
            self._directories.add(name)

    def _link_file(self, name: str, status: FileStat) -> str | None:
        """A copy has its original's time, so a change to either makes the two differ."""
        if checksum := self._checksums.get(name):
            with suppress(OSError):  # another file system, or one without hard links
                copy = os.stat(path := f"{self._previous}/{name}")
                if (copy.st_size, copy.st_mtime_ns) == status[:2]:
                    os.link(path, f"{self._target}/{name}")
                    self.linked_bytes += status.size_bytes
                    return checksum
        return None

    def _copy_file(self, name: str, status: FileStat) -> str:
        digest = hashlib.sha256()
        with (
            closing(self._backend.open_file(f"{self._root}/{name}", status)) as file,
            open(f"{self._target}/{name}", "xb") as copy,
        ):
            for offset in range(0, file.size_bytes, _CHUNK_BYTES):
                digest.update(
                    chunk := file.read_at(min(_CHUNK_BYTES, file.size_bytes - offset), offset)
                )
                copy.write(chunk)
            copy.flush()
            os.utime(copy.fileno(), ns=(status.modified_ns, status.modified_ns))
        return digest.hexdigest()
