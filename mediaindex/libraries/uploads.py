"""Resumable chunked uploads."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path, PureWindowsPath
from typing import IO

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from analysis.backends import is_remote
from analysis.core.media import MEDIA_SUFFIXES
from mediaindex.core import config
from mediaindex.core.text import to_printable
from mediaindex.jobs.control import INTERACTIVE_PRIORITY
from mediaindex.libraries import ingest, manage
from mediaindex.models import Library, Location, Upload, User

MAX_NAME_BYTES = 255
# Disk space reserved for features and for the database, which is often on the same disk.
RESERVE_BYTES = 10**9
INCOMPLETE_RETENTION = timedelta(days=2)


class TooLargeError(Exception):
    """The upload exceeds the size limit or the free disk space."""


class UploadConflictError(Exception):
    """A chunk's offset doesn't equal `received_bytes`, or the upload no longer exists."""


def start_upload(name: str, size_bytes: int, user: User) -> Upload:
    name = to_printable(PureWindowsPath(name).name).strip().lstrip(".")
    if Path(name).suffix.lower() not in MEDIA_SUFFIXES:
        raise ValidationError(f"{name} is not named like a video, sound or picture file.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValidationError(f"The name is over {MAX_NAME_BYTES} bytes long.")
    if size_bytes > (limit := config.get_max_upload_bytes()):
        raise TooLargeError(f"The file is over the limit of {limit // 10**9} GB.")
    with _wrap_write_errors():
        if not Library.objects.filter(id=manage.ensure_uploads_library().id).exists():
            raise PermissionDenied("The library of uploads is limited to other groups.")
        active = Upload.objects.filter(touched_at__gt=timezone.now() - timedelta(minutes=10))
        pending_bytes = active.aggregate(sum=Sum(F("size_bytes") - F("received_bytes"), default=0))[
            "sum"
        ]
        if (
            size_bytes + pending_bytes + RESERVE_BYTES
            > shutil.disk_usage(manage.get_staging_dir()).free
        ):
            raise TooLargeError("The server has no room for this file.")
        upload = Upload.objects.create(name=name, size_bytes=size_bytes, user=user)
        _get_staging_path(upload).touch()
    return upload


def append_chunk(upload: Upload, offset: int, chunk: IO[bytes], length: int) -> Location | None:
    """Write `chunk` at `offset`. Return the location after the last chunk, also on a retry."""
    with _wrap_write_errors(), transaction.atomic():
        if not (locked := Upload.objects.select_for_update().filter(id=upload.id).first()):
            raise UploadConflictError("The upload has ended.")
        if locked.location and offset + length == locked.size_bytes:
            upload.refresh_from_db()
            return locked.location
        if offset != locked.received_bytes:
            raise UploadConflictError(f"The next piece begins at byte {locked.received_bytes}.")
        if offset + length > locked.size_bytes:
            raise TooLargeError(f"The file was said to have {locked.size_bytes} bytes.")
        with _get_staging_path(upload).open("r+b") as file:
            file.truncate(offset)  # discard bytes from an interrupted request
            file.seek(offset)
            shutil.copyfileobj(chunk, file, 1 << 20)
            file.flush()
            os.fsync(file.fileno())
            upload.received_bytes = file.tell()
        upload.save()
        return _finish_upload(upload) if upload.received_bytes == upload.size_bytes else None


def upload_file(name: str, content: IO[bytes], size_bytes: int, user: User) -> Location:
    upload = start_upload(name, size_bytes, user)
    try:
        location = append_chunk(upload, 0, content, size_bytes)
    finally:
        discard_upload(upload)
    assert location
    return location


def discard_upload(upload: Upload) -> None:
    Upload.objects.filter(id=upload.id).delete()
    _get_staging_path(upload).unlink(missing_ok=True)


def delete_expired_uploads() -> None:
    cutoff = timezone.now() - INCOMPLETE_RETENTION
    Upload.objects.filter(touched_at__lt=cutoff).delete()
    for path in manage.get_staging_dir().glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff.timestamp():
                path.unlink()


def _get_staging_path(upload: Upload) -> Path:
    return manage.get_staging_dir() / str(upload.id)


def _finish_upload(upload: Upload) -> Location:
    # Use a new directory, so nothing is overwritten and no sibling file makes discovery treat the
    # upload as part of a package or as artwork.
    directory = config.get_uploads_dir() / f"{timezone.now():%Y-%m-%d}" / secrets.token_hex(4)
    path, staged = directory / upload.name, _get_staging_path(upload)
    if is_remote(path):
        with staged.open("rb") as file:
            default_storage.save(str(path.relative_to(config.get_storage_dir())), File(file))
        staged.unlink()
    else:
        directory.mkdir(parents=True)
        staged.rename(path)
    (location_id,) = ingest.ingest_paths([path], priority=INTERACTIVE_PRIORITY).location_ids
    upload.location = Location.objects.get(id=location_id)
    upload.save()
    return upload.location


@contextmanager
def _wrap_write_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise UploadConflictError("What had arrived is gone. Begin again.") from error
    except OSError as error:
        raise TooLargeError(f"The server can't store the file: {error.strerror}.") from error
