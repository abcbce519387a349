"""The storage directory, on a disk or in S3: the names of its files, and access to them."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from analysis.backends import get_backend, to_path
from mediaindex.core import config
from mediaindex.core.errors import SetupError
from mediaindex.core.timeout import call_with_timeout


class CatalogueStorage(Protocol):
    """What the default storage has beyond Django's API. Its errors are `OSError`."""

    def iter_matches(self, pattern: str) -> Iterator[str]:
        """Yield the names of the files and directories that match the glob `pattern`."""

    def get_modified_s(self, name: str) -> float:
        """Return the timestamp of a file or a directory."""

    def delete_tree(self, name: str) -> None:
        """Delete a file or a directory, if it exists."""

    def get_free_bytes(self) -> int | None: ...


class AtomicStorage(FileSystemStorage):
    """A storage that overwrites by atomic rename. Names are content-addressed."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(8)}.unfinished")
        try:
            with temporary.open("xb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
        return name

    def iter_matches(self, pattern: str) -> Iterator[str]:
        return (str(path.relative_to(self.location)) for path in Path(self.location).glob(pattern))

    def get_modified_s(self, name: str) -> float:
        return Path(self.path(name)).stat().st_mtime

    def delete_tree(self, name: str) -> None:
        if (path := Path(self.path(name))).is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def get_free_bytes(self) -> int:
        return shutil.disk_usage(self.location).free


def get_storage() -> CatalogueStorage:
    return cast("CatalogueStorage", default_storage)


def get_path(name: str) -> Path:
    """Return a path for reading. Write through `save_file` and `get_storage`."""
    return to_path(default_storage.path(name))


def get_size_bytes(name: str) -> int | None:
    """Return None if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = get_backend(path := default_storage.path(name)).stat_file(path)
        return status.size_bytes if status.is_regular else None
    return None


def save_file(name: str, content: bytes | Path) -> None:
    try:
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            default_storage.save(name, File(file))
    except OSError as error:
        raise SetupError(f"Can't write {default_storage.path(name)}: {error.strerror}.") from error


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_file(name: str) -> bool:
    """Return whether `name` exists. Return False on an I/O error or a timeout."""
    with suppress(OSError):
        return call_with_timeout(
            config.get_storage_dir(), lambda heartbeat: get_size_bytes(name) is not None
        )
    return False


def get_free_bytes() -> int | None:
    with suppress(OSError):
        return call_with_timeout(
            config.get_storage_dir(), lambda heartbeat: get_storage().get_free_bytes()
        )
    return None


def get_weights_name(checksum: str) -> str:
    return f"models/{checksum}.safetensors"


def get_features_name(checksum: str, settings_key: str) -> str:
    return f"{get_movie_directory(checksum)}/features-{settings_key}.safetensors"


def get_training_features_name(checksum: str, key: str) -> str:
    return f"{get_training_directory(checksum)}/features-{key}.safetensors"


def get_training_directory(checksum: str) -> str:
    return f"training/{checksum[:2]}/{checksum}"


def get_filmstrip_name(checksum: str) -> str:
    return f"{get_movie_directory(checksum)}/filmstrip.zip"


def get_still_name(checksum: str, time_ms: int) -> str:
    return f"{get_movie_directory(checksum)}/stills/{time_ms}.jpg"


def get_movie_directory(checksum: str) -> str:
    return f"movies/{checksum[:2]}/{checksum}"
