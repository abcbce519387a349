"""Find and repair inconsistencies between the database, the storage directory and the media."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.db.models import Q

from analysis.backends import get_backend, is_remote
from analysis.models import STARTER
from mediaindex.catalogue import discovery, pairing
from mediaindex.core import storage
from mediaindex.core.errors import SetupError
from mediaindex.core.timeout import Heartbeat, call_with_timeout
from mediaindex.jobs import control, lifecycle
from mediaindex.libraries import file_sync, shares
from mediaindex.libraries.shares import ShareUnavailableError
from mediaindex.maintenance import clips, movie_files, orphans, training
from mediaindex.maintenance.backup import StatusCallback
from mediaindex.maintenance.finding import Finding
from mediaindex.models import (
    Job,
    Library,
    Location,
    ModelVersion,
    Movie,
)
from mediaindex.models.jobs import Failure, JobKind, JobState, has_index_failure


def verify_installation(*, quick: bool, on_progress: StatusCallback) -> Iterator[Finding]:
    """Yield every finding. With `quick`, check stored files by size without reading them."""
    with suppress(SetupError):  # a read-only directory stays unpaired
        pairing.pair_if_consistent()
    try:
        yield from _verify_all(quick, on_progress)
    except OSError as error:
        raise SetupError(f"Can't read {error.filename}: {error.strerror}.") from error


def _verify_all(quick: bool, on_progress: StatusCallback) -> Iterator[Finding]:
    yield from _verify_weights()
    yield from _verify_sources(on_progress)
    yield from _verify_jobs()
    yield from _verify_movies(quick, on_progress)
    on_progress("Checking the features of labelled files")
    yield from training.find_damaged_training_files(quick)
    yield from clips.verify_clips()
    on_progress("Looking for orphans")
    yield from orphans.find_orphans()


def _verify_weights() -> Iterator[Finding]:
    starter = STARTER.read_bytes()
    for version in ModelVersion.objects.order_by("id"):
        name = storage.get_weights_name(version.checksum)
        path = storage.get_path(name)
        if path.is_file() and storage.compute_checksum(path) == version.checksum:
            continue
        create_finding = partial(Finding, "weights", version.name, f"{path} is missing or damaged")
        if hashlib.sha256(starter).hexdigest() == version.checksum:
            yield create_finding(
                "copy it from the package", partial(storage.save_file, name, starter)
            )
        else:
            yield create_finding("copy that file from a backup")


def _verify_sources(on_progress: StatusCallback) -> Iterator[Finding]:
    for library in (*Library.objects.order_by("id"), None):
        on_progress(f"Checking the files of {library or 'no library'}")
        present = Location.objects.filter(library=library, missing_since=None)
        known = file_sync.load_rows(present.exclude(has_index_failure(Failure.REFUSED)))
        root = library.path if library else Path("/")
        try:
            missing_paths = call_with_timeout(root, partial(_find_missing_paths, root, known))
            if library:
                shares.check_share(library)
        except (ShareUnavailableError, OSError) as error:
            message = f"its files could not be checked: {error}"
            yield Finding("share", str(library or "a folder"), message, "bring the share back")
            continue
        for path in missing_paths:
            mark = partial(file_sync.mark_missing, [known[path].id])
            yield Finding("source", path, file_sync.MISSING_MESSAGE, "mark it as missing", mark)


def _find_missing_paths(root: Path, paths: Iterable[str], heartbeat: Heartbeat) -> list[str]:
    missing_paths, unlisted = [], dict.fromkeys(paths)
    if is_remote(root):  # a listing spares a request for each file
        for name, _ in get_backend(root).iter_files(str(root)):
            heartbeat()
            unlisted.pop(f"{root}/{name}", None)
    for path in unlisted:
        heartbeat()
        if discovery.is_missing(path):
            missing_paths.append(path)
    return missing_paths


def _verify_jobs() -> Iterator[Finding]:
    is_stranded = Q(index_job__isnull=True) | Q(index_job__state=JobState.DONE, movie=None)
    for location in Location.objects.with_index_job().filter(is_stranded, missing_since=None):
        message = "it has no film, and is not in the queue"
        yield Finding(
            "job", str(location), message, "queue it", partial(_enqueue_reindex, location)
        )


def _verify_movies(quick: bool, on_progress: StatusCallback) -> Iterator[Finding]:
    for movie_id, faults in movie_files.find_faults(quick, on_progress):
        if not (movie := Movie.objects.filter(id=movie_id).first()):
            continue  # it was purged concurrently
        create_finding = partial(Finding, "film", str(movie.path or movie.title), "; ".join(faults))
        if location := movie.locations.filter(missing_since=None).first():
            yield create_finding("index it again", partial(_enqueue_reindex, location))
        else:
            yield create_finding("bring its file back and verify again, or restore a backup")


def _enqueue_reindex(location: Location) -> None:
    job, _ = Job.objects.get_or_create(kind=JobKind.INDEX, location=location)
    idle = Job.objects.filter(id=job.id).exclude(state=JobState.RUNNING)
    lifecycle.restart_jobs(idle, force_decode=True, priority=control.INTERACTIVE_PRIORITY)
