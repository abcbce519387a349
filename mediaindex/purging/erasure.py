"""Delete a purge target's rows and files, and write the audit record."""

import secrets
from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import connection, transaction

from mediaindex.catalogue.movies import lock_movie
from mediaindex.clips.files import delete_movie_clips
from mediaindex.core import config, locks, storage
from mediaindex.core.errors import ConflictError, SetupError
from mediaindex.core.text import to_printable
from mediaindex.libraries import file_sync
from mediaindex.models import (
    Comparison,
    Delivery,
    Description,
    Job,
    Label,
    LabelSource,
    Location,
    Movie,
    Purge,
    PurgedFile,
    SignOff,
    TrainingFile,
    TrainingSnapshot,
)
from mediaindex.playback import cache
from mediaindex.purging.targets import PurgeTarget
from mediaindex.scoring import registry

MAX_REASON_LENGTH = 1000


@transaction.atomic
def purge_target(target: PurgeTarget, by: str, reason: str = "") -> Purge:
    """Delete `target`. Raises `ConflictError` if it no longer exists.

    Files are deleted before the commit, so an interrupted purge can be repeated.
    """
    target = _lock_target(target)
    purge = _create_record(target, by, reason)
    file_sync.delete_locations(location.id for location in target.locations)
    directories = []
    if movie := target.movie:
        _delete_labels(movie)
        delete_movie_clips(movie)
        _delete_movie(movie)
        checksum = movie.checksum
        directories = [
            storage.get_movie_directory(checksum),
            storage.get_training_directory(checksum),
        ]
    connection.check_constraints()
    try:
        _delete_files(target, directories)
    except OSError as error:
        raise SetupError(
            f"{target.title} was not purged. Can't delete {error.filename}: {error.strerror}."
        ) from error
    return purge


def _lock_target(target: PurgeTarget) -> PurgeTarget:
    """Acquire locks in the order that indexing, scans and re-scoring use, and reload `target`."""
    movie, paths = target.movie, [location.path for location in target.locations]
    if movie:
        locks.acquire_transaction_lock(locks.Lock.CONTENT, locks.get_content_key(movie.checksum))
    locks.acquire_transaction_lock(locks.Lock.INGEST)
    list(Job.objects.filter(location__path__in=paths).select_for_update(of=["self"]))
    registry.lock_registry()
    if movie and Movie.objects.filter(id=movie.id).exists():
        lock_movie(movie)
        return PurgeTarget.from_movie(movie)
    if not movie and (location := Location.objects.filter(id=target.locations[0].id).first()):
        return PurgeTarget.from_location(location)
    raise ConflictError(f"{target.title} is no longer in the catalogue.")


def _create_record(target: PurgeTarget, by: str, reason: str) -> Purge:
    movie = target.movie
    purge = Purge.objects.create(
        title=target.title,
        movie_id=movie.id if movie else None,
        checksum=movie.checksum if movie else "",
        partial_hash=movie.partial_hash if movie else "",
        decision_count=target.count_decisions(),
        was_signed_off=target.is_signed_off(),
        blocks_scans=target.blocks_scans,
        reason=to_printable(reason).strip()[:MAX_REASON_LENGTH],
        by=by,
    )
    files = [
        PurgedFile(
            purge=purge,
            path=location.path,
            size_bytes=location.size_bytes,
            modified_ns=location.modified_ns,
        )
        for location in target.locations
    ]
    if not files and movie and movie.last_path:
        files = [PurgedFile(purge=purge, path=movie.last_path, size_bytes=movie.size_bytes)]
    PurgedFile.objects.bulk_create(files)
    return purge


def _delete_labels(movie: Movie) -> None:
    """Delete the movie's labels and training files, and redact it from training snapshots."""
    training_files = TrainingFile.objects.filter(checksum=movie.checksum)
    labels = Label.objects.filter(movie=movie) | Label.objects.filter(
        training_file__in=training_files
    )
    sources = list(LabelSource.objects.filter(id__in=labels.values("source")))
    labels.delete()
    training_files.delete()
    for source in sources:
        if source.labels.exists():
            source.fingerprint = secrets.token_hex(32)  # it no longer equals the imported file
            source.save(update_fields=["fingerprint"])
        else:
            source.delete()

    reference = [{"checksum": movie.checksum}]
    Comparison.objects.filter(disagreements__contains=reference).delete()
    for snapshot in TrainingSnapshot.objects.filter(films__contains=reference):
        for entry in snapshot.films:
            if entry["checksum"] == movie.checksum:
                entry.update(title="Purged film", labels=[])
        snapshot.save(update_fields=["films"])


def _delete_movie(movie: Movie) -> None:
    Description.objects.filter(movie=movie).delete()
    Delivery.objects.filter(body__contains=movie.checksum).delete()
    SignOff.objects.filter(movie=movie).delete()
    movie.scenes.all().delete()
    # Delete undo rows first: their foreign key is PROTECT, and a trigger forbids updates.
    movie.changes.exclude(undoes=None).delete()
    movie.changes.all().delete()
    movie.decisions.all().delete()
    Movie.objects.filter(id=movie.id).delete()


def _delete_files(target: PurgeTarget, directories: list[str]) -> None:
    for directory in directories:
        storage.get_storage().delete_tree(directory)
    if target.movie:
        cache.delete_chunks(target.movie.checksum)
    for path in target.upload_paths:
        name = path.relative_to(config.get_storage_dir())
        default_storage.delete(str(name))
        if path.parent != config.get_uploads_dir():
            with suppress(OSError):  # not empty
                default_storage.delete(str(name.parent))
