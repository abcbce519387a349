"""Write a backup: a manifest, one file per table, and a copy of the storage directory."""

import json
import os
import shutil
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from analysis.backends import is_remote
from mediaindex import __version__
from mediaindex.core import config, schema
from mediaindex.core.errors import SetupError
from mediaindex.core.storage import compute_checksum
from mediaindex.maintenance import tables
from mediaindex.maintenance.storage_copy import StorageCopier
from mediaindex.models import FeatureSet, ModelVersion, Movie

FORMAT = 2
"""Format 1 has its tables as gzipped text, and format 2 in binary with Zstandard."""
MANIFEST = "manifest.json"
FILES = "files.jsonl"
STORAGE = "storage"

type StatusCallback = Callable[[str], None]


class BackupSummary(NamedTuple):
    movie_count: int
    size_bytes: int
    linked_bytes: int
    """Of `size_bytes`, those that are hard links to the previous backup's files."""
    missing_files: list[str]
    """Files that rows refer to but that are missing from the storage directory."""


def get_table_file_name(table: str, backup_format: int = FORMAT) -> str:
    return f"tables/{table}.{'copy.gz' if backup_format == 1 else 'pgcopy.zst'}"


def create_backup(
    directory: Path, *, with_uploads: bool, is_full: bool, on_progress: StatusCallback
) -> BackupSummary:
    """Back up into `directory`, which is safe under concurrent writes. The manifest is last."""
    if is_remote(directory):
        raise SetupError("A backup needs a local folder, which you can then copy to S3.")
    directory = directory.resolve()
    if directory.is_relative_to(config.get_storage_dir()):
        raise SetupError("A backup can't be kept inside the storage folder.")
    try:
        if directory.exists() and any(directory.iterdir()):
            raise SetupError(
                f"{directory} is not empty. Name a new folder; nothing is overwritten."
            )
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        previous = (None, {}) if is_full else _read_previous_backup()
        copier = StorageCopier(directory / STORAGE, *previous)
        summary = _write_backup(directory, copier, with_uploads, on_progress)
        _get_pointer_path().write_bytes(bytes(directory))
        return summary
    except OSError as error:
        raise SetupError(
            f"No backup was made. {error.filename or directory}: {error.strerror}."
        ) from error


def _get_pointer_path() -> Path:
    return config.get_home_dir() / "last-backup"


def _read_previous_backup() -> tuple[Path | None, dict[str, str]]:
    """Return the storage copy of this home's latest backup, with its files' checksums by name."""
    with suppress(OSError, ValueError, KeyError):
        directory = Path(os.fsdecode(_get_pointer_path().read_bytes()))
        manifest = json.loads((directory / MANIFEST).read_bytes())
        if compute_checksum(directory / FILES) == manifest["files_sha256"]:
            prefix, files = f"{STORAGE}/", read_checksums(directory).items()
            checksums = {n.removeprefix(prefix): each for n, each in files if n.startswith(prefix)}
            return directory / STORAGE, checksums
    return None, {}


def read_checksums(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each file of a backup, by name."""
    rows = json.loads(b"[%b]" % b",".join((directory / FILES).read_bytes().splitlines()))
    return {row["name"]: row["sha256"] for row in rows}


def _write_backup(
    directory: Path, copier: StorageCopier, with_uploads: bool, on_progress: StatusCallback
) -> BackupSummary:
    try:
        for name in ("tables", STORAGE):
            # The tables contain password hashes and webhook secrets.
            (directory / name).mkdir(mode=0o700)
        manifest, referenced = _export_tables(directory, on_progress)
        names = list(map(get_table_file_name, manifest["tables"]))
        table_bytes = sum((directory / name).stat().st_size for name in names)
        with (directory / FILES).open("w") as listing:

            def record_file(name: str, sha256: str) -> None:
                listing.write(f'{{"name": {json.dumps(name)}, "sha256": "{sha256}"}}\n')

            for name in names:
                record_file(name, compute_checksum(directory / name))
            # Copy files after the row snapshot. Writers store files first, so each row has its own.
            copies = copier.iter_copies(with_uploads=with_uploads)
            for file_count, (name, sha256) in enumerate(copies, 1):
                record_file(f"{STORAGE}/{name}", sha256)
                referenced.discard(name)
                on_progress(f"Copying files: {file_count:,}")
        manifest["files_sha256"] = compute_checksum(directory / FILES)
        os.sync()
        with (directory / MANIFEST).open("w") as file:
            json.dump(manifest, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        for name in (MANIFEST, FILES):
            (directory / name).unlink(missing_ok=True)
        for name in ("tables", STORAGE):
            shutil.rmtree(directory / name, ignore_errors=True)
        raise
    size_bytes = table_bytes + copier.size_bytes
    return BackupSummary(manifest["films"], size_bytes, copier.linked_bytes, sorted(referenced))


@transaction.atomic
def _export_tables(directory: Path, on_progress: StatusCallback) -> tuple[dict[str, Any], set[str]]:
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    for table in (names := tables.list_tables()):
        on_progress(f"Saving the table {table}")
        with zstd.open(directory / get_table_file_name(table), "wb", level=1) as file:
            tables.export_table(table, file)
    manifest = {
        "holds": "mediaindex backup",
        "format": FORMAT,
        "release": __version__,
        "created_at": timezone.now().isoformat(timespec="seconds"),
        "films": Movie.objects.count(),
        "migrations": schema.list_applied_migrations(),
        "tables": {table: tables.list_columns(table) for table in names},
    }
    referenced = {*FeatureSet.objects.values_list("file", flat=True)}
    return manifest, referenced.union(ModelVersion.objects.values_list("weights", flat=True))
