"""Restore a backup. The database is replaced in one transaction."""

import json
from compression import gzip, zstd
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, transaction

from mediaindex.catalogue import discovery, pairing, restore_pause
from mediaindex.core import locks, schema, storage
from mediaindex.core.errors import SetupError
from mediaindex.jobs import lifecycle
from mediaindex.libraries import manage
from mediaindex.maintenance import backup, tables
from mediaindex.maintenance.backup import StatusCallback
from mediaindex.models import Library

# A row in any of these tables means that the installation is in use.
_USER_DATA_TABLES = {
    "mediaindex_movie": "films",
    "mediaindex_location": "files",
    "mediaindex_library": "libraries",
    "mediaindex_description": "spreadsheet rows",
    "mediaindex_labelsource": "imports of labels",
    "mediaindex_customconcept": "added concepts",
    "mediaindex_definition": "added concepts",  # its name in a database that is not yet migrated
    "mediaindex_user": "accounts",
}


def restore_backup(
    directory: Path, *, replace: bool, on_progress: StatusCallback
) -> dict[str, Any]:
    """Restore and migrate, with scans and webhooks paused. Return the manifest."""
    try:
        manifest = _read_manifest(directory)
        with locks.try_lock(locks.Lock.COMMAND) as is_exclusive:
            if not is_exclusive or locks.list_held_keys(locks.Lock.WORKER):
                raise SetupError("Stop every `serve`, worker and command on this database first.")
            if not replace and (contents := _describe_contents()):
                raise SetupError(
                    f"This catalogue is not empty ({contents}). Restore into a new home or "
                    "database, or pass --replace to lose what is here."
                )
            names = _verify_files(directory, manifest, on_progress)
            owns_storage = pairing.is_replaceable()
            pairing.delete_token()
            # Files before rows. Names are content-addressed, so overwriting loses nothing.
            _copy_files(directory, names, on_progress)
            _load_tables(directory, manifest, on_progress)
            # Under the lock, since a waiting worker starts as soon as it is released.
            _finalize_restore(owns_storage)
    except OSError as error:
        raise SetupError(f"Nothing was restored. {error.filename}: {error.strerror}.") from error
    return manifest


def _finalize_restore(owns_storage: bool) -> None:
    schema.migrate_schema()
    if Library.objects.filter(takes_uploads=True).exists():
        _record_upload_times(manage.ensure_uploads_library())
    restore_pause.pause_activities()  # after `ensure_uploads_library`, which can request a scan
    if owns_storage:
        pairing.renew_token()
    lifecycle.release_running_jobs()
    lifecycle.dispatch_jobs(reset_sent=True)  # broker messages aren't backed up


def _record_upload_times(library: Library) -> None:
    """The restored files have new times, so a scan and the player would take them as changed."""
    for location in library.locations.all():
        file = discovery.find_file(location.path)
        if file and file.size_bytes == location.size_bytes:
            library.locations.filter(id=location.id).update(modified_ns=file.modified_ns)


def _read_manifest(directory: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((directory / backup.MANIFEST).read_bytes())
        manifest["migrations"] = [tuple(key) for key in manifest["migrations"]]
        is_later = manifest["format"] > backup.FORMAT
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
        raise SetupError(
            f"{directory} is not a backup of mediaindex, or was never finished."
        ) from error
    if is_later or schema.has_unknown_migrations(manifest["migrations"]):
        raise SetupError(
            f"This backup is from a later release, {manifest['release']}. Upgrade first."
        )
    return manifest


def _describe_contents() -> str:
    counts = {}
    with connection.cursor() as cursor:
        for table in _USER_DATA_TABLES.keys() & set(connection.introspection.table_names()):
            cursor.execute(f"SELECT count(*) FROM {table}")
            (counts[table],) = cursor.fetchone()
    return ", ".join(
        f"{label}: {counts[t]:,}" for t, label in _USER_DATA_TABLES.items() if counts.get(t)
    )


def _verify_files(
    directory: Path, manifest: dict[str, Any], on_progress: StatusCallback
) -> list[str]:
    def verify_file(name: str, sha256: str) -> None:
        if ".." in Path(name).parts or storage.compute_checksum(directory / name) != sha256:
            raise SetupError(f"Nothing was restored: {directory / name} is damaged.")

    verify_file(backup.FILES, manifest["files_sha256"])
    checksums = backup.read_checksums(directory)
    for file_number, (name, sha256) in enumerate(checksums.items(), 1):
        on_progress(f"Checking the backup: {file_number:,} of {len(checksums):,}")
        verify_file(name, sha256)
    return list(checksums)


def _copy_files(directory: Path, names: list[str], on_progress: StatusCallback) -> None:
    for file_number, name in enumerate(names, 1):
        root, _, storage_name = name.partition("/")
        if root == backup.STORAGE:
            on_progress(f"Copying files: {file_number:,} of {len(names):,}")
            with (directory / name).open("rb") as file:
                default_storage.save(storage_name, File(file))


def _load_tables(directory: Path, manifest: dict[str, Any], on_progress: StatusCallback) -> None:
    try:
        with transaction.atomic():
            on_progress("Making the tables")
            tables.drop_all()
            schema.create_schema(manifest["migrations"])
            with tables.prepare_bulk_load(list(manifest["tables"])):
                for table, columns in manifest["tables"].items():
                    on_progress(f"Loading the table {table}")
                    path = directory / backup.get_table_file_name(table, manifest["format"])
                    is_binary = manifest["format"] > 1
                    with zstd.open(path) if is_binary else gzip.open(path) as file:
                        tables.load_table(table, columns, file, is_binary=is_binary)
                on_progress("Making the indexes")
    except DatabaseError as error:
        hint = f"\n{schema.NEEDS_PGVECTOR}" if "vector" in str(error) else ""
        raise SetupError(f"The database is as it was, since this failed: {error}{hint}") from error
