"""S3 and compatible object stores, configured by the standard AWS variables and files."""

import errno
import posixpath
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from urllib3.exceptions import HTTPError

from analysis.backends import S3_SCHEME
from analysis.backends.base import ARCHIVED_MESSAGE, FileStat, Listing
from analysis.backends.block_cache import BLOCK_BYTES, CachedFile

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# A request fails within the default share timeout, or at once if the connection is refused.
CLIENT_CONFIG = Config(
    connect_timeout=5,
    read_timeout=15,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Many compatible servers reject the checksums that boto3 otherwise adds.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)

_BUCKET_NAME = re.compile(r"[\w.-]{1,255}", re.ASCII)
_ARCHIVE_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
_ERRORS_BY_CODE = {
    **dict.fromkeys(("404", "NoSuchKey"), (errno.ENOENT, "No such object")),
    "403": (errno.EACCES, "S3 denies access"),
    "InvalidObjectState": (errno.EACCES, ARCHIVED_MESSAGE),
    "NoSuchBucket": (errno.EIO, "No such bucket"),
    "PreconditionFailed": (errno.ESTALE, "the object changed while it was read"),
}


class S3Backend:
    def __init__(self) -> None:
        with translate_s3_errors(S3_SCHEME):
            self._client: S3Client = boto3.Session().client("s3", config=CLIENT_CONFIG)

    def list_directory(self, path: str, heartbeat: Callable[[], None] = lambda: None) -> Listing:
        listing = Listing()
        for files, directories in self._iter_pages(path, Delimiter="/"):
            heartbeat()
            listing.files |= files
            listing.directories += directories
        return listing

    def iter_files(self, path: str) -> Iterator[tuple[str, FileStat]]:
        for files, _ in self._iter_pages(path):
            yield from files.items()

    def is_empty(self, path: str) -> bool:
        # The first key may be the directory's own marker.
        return not any(next(self._iter_pages(path, MaxKeys=10, Delimiter="/")))

    def is_directory(self, path: str) -> bool:
        return not split_address(path)[1] or not self.is_empty(path)

    def stat_file(self, path: str) -> FileStat:
        bucket, key = split_address(path)
        if not key:
            return FileStat(0, 0, 0, is_regular=False)
        with translate_s3_errors(path):
            head = self._client.head_object(Bucket=bucket, Key=key)
        is_cold = head.get("StorageClass") in _ARCHIVE_CLASSES or "ArchiveStatus" in head
        is_archived = is_cold and "expiry-date" not in head.get("Restore", "")
        return _build_stat(head["ContentLength"], head["LastModified"], head["ETag"], is_archived)

    def open_file(self, path: str, status: FileStat | None = None) -> CachedFile:
        status = status or self.stat_file(path)
        return CachedFile(path, status, partial(self._iter_blocks, path, status.etag))

    def read_bytes(self, path: str) -> bytes:
        bucket, key = split_address(path)
        with translate_s3_errors(path):
            return self._client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def resolve_path(self, path: str) -> str:
        bucket, key = split_address(path)
        return f"{S3_SCHEME}{bucket}{posixpath.normpath('/' + key.lstrip('/'))}".rstrip("/")

    def _iter_blocks(self, path: str, etag: str, start: int, end: int) -> Iterator[bytes]:
        bucket, key = split_address(path)
        with translate_s3_errors(path):
            response = self._client.get_object(
                Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}", IfMatch=f'"{etag}"'
            )
            with response["Body"] as body:
                if response["ContentLength"] != end - start:
                    raise OSError(errno.EIO, "the S3 server ignores ranges", path)
                for offset in range(start, end, BLOCK_BYTES):
                    size = min(BLOCK_BYTES, end - offset)
                    if len(block := body.read(size)) < size:
                        raise OSError(errno.EIO, "the connection to S3 was lost", path)
                    yield block

    def _iter_pages(
        self, path: str, **options: Any
    ) -> Iterator[tuple[dict[str, FileStat], list[str]]]:
        """Yield the files and the directories of each page, relative to `path`."""
        bucket, key = split_address(path)
        prefix = f"{key.rstrip('/')}/" if key else ""
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=prefix, OptionalObjectAttributes=["RestoreStatus"], **options
        )
        with translate_s3_errors(path):
            for page in pages:
                files = {
                    item["Key"].removeprefix(prefix): _build_stat(
                        item["Size"],
                        item["LastModified"],
                        item["ETag"],
                        item.get("StorageClass") in _ARCHIVE_CLASSES
                        and "RestoreExpiryDate" not in item.get("RestoreStatus", {}),
                    )
                    for item in page.get("Contents", ())
                    if not item["Key"].endswith("/")  # a directory's marker
                }
                directories = page.get("CommonPrefixes", ())
                yield files, [each["Prefix"].removeprefix(prefix)[:-1] for each in directories]


@cache
def get_s3_backend() -> S3Backend:
    return S3Backend()


def split_address(path: str) -> tuple[str, str]:
    """Return the bucket and the key."""
    bucket, _, key = path.removeprefix(S3_SCHEME).partition("/")
    if not _BUCKET_NAME.fullmatch(bucket):  # not quoted, since it may hold a password
        raise OSError(errno.EINVAL, "an address must look like s3://bucket/prefix")
    return bucket, key


@contextmanager
def translate_s3_errors(path: str) -> Iterator[None]:
    """Raise `OSError`, without the original message or chain, which may quote a credential."""
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        is_denied = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") == 403
        default = errno.EACCES if is_denied else errno.EIO, f"S3 answers {code[:50]}"
        raise OSError(*_ERRORS_BY_CODE.get(code, default), path) from None
    except NoCredentialsError:
        raise OSError(errno.EIO, "no AWS credentials were found", path) from None
    except (BotoCoreError, HTTPError, ValueError) as error:
        raise OSError(errno.EIO, f"S3 can't be reached ({type(error).__name__})", path) from None


def _build_stat(size_bytes: int, modified_at: datetime, etag: str, is_archived: bool) -> FileStat:
    # HEAD gives whole seconds. The ETag fills the fraction, so that any overwrite changes the time.
    etag, seconds_ns = etag.strip('"'), int(modified_at.timestamp()) * 10**9
    modified_ns = seconds_ns + zlib.crc32(etag.encode()) % 10**9
    return FileStat(size_bytes, modified_ns, seconds_ns, is_archived=is_archived, etag=etag)
