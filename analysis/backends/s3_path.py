"""A `Path` to an object in S3, with the methods that read a file."""

import io
import posixpath
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self
from urllib.parse import quote

from analysis.backends import S3_SCHEME, get_backend
from analysis.backends.base import FileStream


def _split_root(text: str) -> tuple[str, str, str]:
    if text.startswith(S3_SCHEME):
        return "s3:/", "/", text.removeprefix(S3_SCHEME)
    return posixpath.splitroot(text)


class S3Path(Path):
    """Create it with `to_path`. For anything but reading a file, use its `LibraryBackend`."""

    parser: ClassVar[Any] = SimpleNamespace(**vars(posixpath) | {"splitroot": _split_root})

    def is_absolute(self) -> bool:
        return True

    def as_uri(self) -> str:
        return quote(str(self), safe=":/")

    def open(self, mode: str = "rb", *args: Any, **kwargs: Any) -> Any:
        if mode != "rb":
            raise io.UnsupportedOperation(f"{self} can't be opened with mode {mode}")
        return FileStream(get_backend(self).open_file(str(self)), closes_file=True)

    def read_bytes(self) -> bytes:
        return get_backend(self).read_bytes(str(self))

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        with suppress(FileNotFoundError):
            return get_backend(self).stat_file(str(self)).is_regular
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return get_backend(self).is_directory(str(self))

    def resolve(self, strict: bool = False) -> Self:
        return type(self)(get_backend(self).resolve_path(str(self)))
