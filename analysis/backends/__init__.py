"""Where libraries lie: the file system and S3, behind one `LibraryBackend`."""

from pathlib import Path

from analysis.backends.base import FileStat, LibraryBackend, Listing, RandomAccessFile
from analysis.backends.local import LocalBackend

__all__ = [
    "S3_SCHEME",
    "FileStat",
    "LibraryBackend",
    "Listing",
    "RandomAccessFile",
    "get_backend",
    "is_inside",
    "is_remote",
    "resolve_path",
    "to_path",
]

S3_SCHEME = "s3://"

_LOCAL_BACKEND = LocalBackend()


def is_remote(path: str | Path) -> bool:
    return str(path).startswith(S3_SCHEME)


def get_backend(path: str | Path) -> LibraryBackend:
    if not is_remote(path):
        return _LOCAL_BACKEND
    from analysis.backends.s3 import get_s3_backend  # boto3 is slow to import

    return get_s3_backend()


def to_path(text: str | Path) -> Path:
    """Return an `S3Path` for `s3://bucket/key`, which `Path` would turn into `s3:/bucket/key`."""
    from analysis.backends.s3_path import S3Path  # it imports this module

    if str(text)[: len(S3_SCHEME)].lower() == S3_SCHEME:
        return S3Path(S3_SCHEME + str(text)[len(S3_SCHEME) :])
    return Path(text)


def resolve_path(path: Path, *, follows_last_link: bool = True) -> Path:
    """Return `path` absolute, without `..` and links. It may block."""
    if not follows_last_link:
        return resolve_path(path.parent) / path.name
    return to_path(get_backend(path).resolve_path(str(path)))


def is_inside(path: str | Path, directory: str | Path) -> bool:
    return f"{path}/".startswith(f"{str(directory).rstrip('/')}/")
