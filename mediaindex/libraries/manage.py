"""Create, update and delete libraries. Invalid values raise Django's `ValidationError`."""

from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import BinaryField, Func, Q, Value
from django.db.models.functions import Now

from analysis.backends import get_backend, is_inside, is_remote, resolve_path
from mediaindex.accounts.users import clean_group_names
from mediaindex.catalogue import discovery
from mediaindex.core import config, locks
from mediaindex.core.text import to_printable
from mediaindex.core.timeout import call_with_timeout
from mediaindex.dialogue import transcription_queue
from mediaindex.jobs import lifecycle
from mediaindex.libraries import file_sync
from mediaindex.models import Job, Library, Location, PurgedFile, Subtitles
from mediaindex.models.fields import is_under
from mediaindex.models.jobs import Failure, JobKind
from mediaindex.models.visibility import allow_all_libraries

UPLOADS_LIBRARY_NAME = "Uploads"
STAGING_DIRECTORY = ".arriving"  # hidden, so that scans skip it


def create_library(path: Path, name: str = "", **settings: Any) -> Library:
    """Create a library that is due for a scan, and assign the locations under `path` to it."""
    directory = _validate_directory(path)
    with transaction.atomic():
        locks.acquire_transaction_lock(locks.Lock.INGEST)
        _check_no_overlap(directory, others=list(Library.objects.all()))
        library = Library(
            path=directory, name=name or _find_unused_name(directory.name), **settings
        )
        _save_library(library)
        Location.objects.under(directory).filter(library=None).update(library=library)
        if library.sound_tracks:
            _reindex_audio(library)
        transcription_queue.sync_jobs(library.locations.all())
    return library


def update_library(library: Library, path: Path | None = None, **settings: Any) -> Library:
    directory = _validate_directory(path) if path else None
    with transaction.atomic():
        locks.acquire_transaction_lock(locks.Lock.INGEST)
        library.refresh_from_db()
        tracks = library.sound_tracks
        for name, value in settings.items():
            setattr(library, name, value)
        _save_library(library, *settings)
        if directory and directory != library.path:
            if library.takes_uploads:
                raise ValidationError({"path": "Uploads are kept in the storage folder."})
            _check_no_overlap(directory, others=list(Library.objects.exclude(id=library.id)))
            move_library(library, directory)
        if library.sound_tracks != tracks:
            _reindex_audio(library)
        if "transcribe" in settings:
            transcription_queue.sync_jobs(library.locations.all())
    lifecycle.dispatch_jobs(reset_sent=True)
    return library


def request_scan(library: Library, *, force: bool = False) -> None:
    """Make `library` due for a scan. With `force`, skip the check for unmounted shares."""
    reset_fields: dict[str, Any] = {"mount_inodes": {}} if force else {}
    Library.objects.filter(id=library.id).update(scan_asked_at=Now(), **reset_fields)


def delete_library(library: Library) -> None:
    """Delete `library` and its locations. Its movies keep their results and reviews."""
    if library.takes_uploads:
        raise ValidationError("The library of uploads can't be removed.")
    with locks.hold_lock(locks.Lock.SCAN, library.id), transaction.atomic():
        file_sync.delete_locations(list(library.locations.values_list("id", flat=True)))
        library.delete()


@transaction.atomic
@allow_all_libraries()
def ensure_uploads_library() -> Library:
    locks.acquire_transaction_lock(locks.Lock.INGEST)
    directory = config.get_uploads_dir()
    get_staging_dir().mkdir(parents=True, exist_ok=True)
    library = Library.objects.filter(takes_uploads=True).first()
    if library is None:
        return Library.objects.create(
            name=_find_unused_name(UPLOADS_LIBRARY_NAME), path=directory, takes_uploads=True
        )
    if library.path != directory:
        move_library(library, directory)
    return library


def get_staging_dir() -> Path:
    """Return the local directory in which uploads arrive."""
    uploads = config.get_uploads_dir()
    return (config.get_home_dir() if is_remote(uploads) else uploads) / STAGING_DIRECTORY


def move_library(library: Library, directory: Path) -> None:
    """Rewrite the library's paths to be under `directory`. Unchanged files aren't re-indexed."""
    file_sync.delete_locations(
        list(
            Location.objects.under(directory).exclude(library=library).values_list("id", flat=True)
        )
    )
    length = len(bytes(library.path))
    new_path = Func(
        "path",
        Value(bytes(directory), BinaryField()),
        template=f"overlay(%(expressions)s FROM 1 FOR {length})",
        arg_joiner=" PLACING ",
        output_field=BinaryField(),
    )
    library.locations.update(path=new_path)
    # A subtitle file is read again unless it has the same size and time at the new path.
    at_destination = Subtitles.objects.filter(is_under("path", directory))
    at_destination.exclude(is_under("path", library.path)).delete()
    for model in (Subtitles, PurgedFile):
        model.objects.filter(is_under("path", library.path)).update(path=new_path)
    library.path = directory
    Library.objects.filter(id=library.id).update(path=directory)
    request_scan(library, force=True)


def resolve_library_path(path: Path) -> Path:
    """Resolve `path` and require it to be in a library. The error leaks nothing about others."""
    resolved_path = _resolve_path(path)
    library = file_sync.find_library(str(resolved_path), list(Library.objects.all()))
    if library is None or any(
        is_inside(resolved_path, internal) for internal in _list_internal_directories(library)
    ):
        raise ValidationError({"path": "The path is not inside a library."})
    return resolved_path


def _list_internal_directories(library: Library) -> list[Path]:
    if library.takes_uploads:
        return [library.path / STAGING_DIRECTORY]
    return [
        internal
        for internal in (config.get_home_dir(), config.get_storage_dir())
        if is_inside(internal, library.path)
    ]


def _resolve_path(path: Path) -> Path:
    if not path.is_absolute():
        raise ValidationError({"path": "Give the whole path, starting with / or s3://."})
    if not discovery.is_storable_path(str(path)):
        raise ValidationError({"path": f"The path is over {discovery.MAX_PATH_BYTES} bytes long."})
    try:
        return call_with_timeout(path, lambda heartbeat: resolve_path(path))
    except OSError as error:
        if is_remote(path):  # not quoted, since it may hold a password
            raise ValidationError({"path": f"{error.strerror}."}) from error
        raise _make_unreadable_error(path, error) from error


def _validate_directory(path: Path) -> Path:
    directory = _resolve_path(path)
    if directory == directory.parent:
        raise ValidationError({"path": "Choose a folder, not the whole machine."})
    if directory == config.get_home_dir() or is_inside(directory, config.get_storage_dir()):
        raise ValidationError({"path": "mediaindex keeps its own files there."})
    try:
        call_with_timeout(
            directory, lambda heartbeat: get_backend(directory).is_empty(str(directory))
        )
    except OSError as error:
        raise _make_unreadable_error(path, error) from error
    return directory


def _make_unreadable_error(path: Path, error: OSError) -> ValidationError:
    return ValidationError({"path": to_printable(f"{path} can't be read: {error.strerror}.")})


def _check_no_overlap(directory: Path, others: list[Library]) -> None:
    for other in others:
        if is_inside(directory, other.path):
            raise ValidationError({"path": f"That is already part of the library {other}."})
        if is_inside(other.path, directory) and not other.takes_uploads:
            raise ValidationError({"path": f"That holds the library {other}; remove it first."})


def _find_unused_name(base_name: str) -> str:
    base_name = to_printable(base_name)[:90]
    used_names = {name.lower() for name in Library.objects.values_list("name", flat=True)}
    names = (base_name, *(f"{base_name} {number}" for number in range(2, len(used_names) + 2)))
    return next(name for name in names if name.lower() not in used_names)


def _save_library(library: Library, *fields: str) -> None:
    library.name = to_printable(library.name).strip()
    library.groups = clean_group_names(library.groups)
    library.sound_tracks = sorted(set(library.sound_tracks))
    if Library.objects.filter(name__iexact=library.name).exclude(id=library.id).exists():
        raise ValidationError({"name": f"There is already a library named {library.name}."})
    library.clean_fields(exclude=["path", "mount_inodes", "scan_asked_at", "created_at"])
    library.save(update_fields=fields if library.id else None)


def _reindex_audio(library: Library) -> None:
    """Re-index files that used other audio tracks, failed as media, or are being indexed."""
    has_other_tracks = Q(location__movie__has_sound=True)
    has_other_tracks &= ~Q(location__movie__sound_tracks=library.sound_tracks)
    stale = has_other_tracks | Q(failure=Failure.MEDIA) | Q(state="running")
    present = Job.objects.filter(
        kind=JobKind.INDEX, location__library=library, location__missing_since=None
    )
    lifecycle.restart_jobs(present.filter(stale), force_decode=True)
