"""Paths in the storage directory that no row refers to."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from django.db.models import Min

from analysis.backends import is_remote
from mediaindex.catalogue import pairing
from mediaindex.core import config, storage
from mediaindex.jobs import lifecycle
from mediaindex.maintenance.finding import Finding
from mediaindex.models import Job, Movie
from mediaindex.models.jobs import JobState

# The tolerated difference between the file server's clock and the database's.
MAX_CLOCK_SKEW = timedelta(minutes=10)
# Interrupted jobs leave few orphans. More than this, and than there are movies, suggests that the
# storage directory belongs to another database.
MAX_PLAUSIBLE_ORPHANS = 20
MANUAL_REMEDY = (
    "check DATABASE_URL and MEDIAINDEX_STORAGE_DIR; if both are right, remove it yourself"
)


def find_orphans() -> Iterator[Finding]:
    # A job that wrote one of the candidates is either still running or has committed its rows.
    candidates = set(pairing.find_unreferenced_names())
    busy_since = _get_oldest_job_start()
    unreferenced = (
        [name for name in pairing.find_unreferenced_names() if name in candidates]
        if candidates
        else []
    )
    outside = (
        n for n in _iter_temporary_names() if candidates.isdisjoint(map(str, Path(n).parents))
    )
    is_plausible = len(unreferenced) <= max(MAX_PLAUSIBLE_ORPHANS, Movie.objects.count())
    is_proven = is_plausible and pairing.is_paired()

    for name, modified_at in _read_modification_times([*unreferenced, *outside]).items():
        if modified_at >= busy_since:
            continue
        path = storage.get_path(name)
        create_finding = partial(Finding, "orphan", str(path))
        if not is_proven:
            message = "this database doesn't refer to it, but it may belong to another database"
            yield create_finding(message, MANUAL_REMEDY)
        elif path.match(pairing.WEIGHTS_FILES):  # unlike features, weights can't be recomputed
            yield create_finding("no model version uses it", "rename it", partial(_set_aside, name))
        else:
            referrer = "label" if path.match(pairing.TRAINING_FILE_DIRECTORIES) else "film"
            delete = partial(_delete_unchanged, name, modified_at)
            yield create_finding(f"no {referrer} uses it", "delete it", delete)


def _get_oldest_job_start() -> float:
    """Return a timestamp after which a running job may have written files and not yet rows."""
    running = Job.objects.filter(state=JobState.RUNNING, worker__in=lifecycle.get_live_workers())
    started_at = running.aggregate(first=Min("started_at"))["first"]
    return (started_at - MAX_CLOCK_SKEW).timestamp() if started_at else float("inf")


def _iter_temporary_names() -> Iterator[str]:
    """Yield the files of interrupted writes. S3 has none, since it stores an object at once."""
    if not is_remote(config.get_storage_dir()):
        yield from storage.get_storage().iter_matches("**/.*.unfinished")


def _read_modification_times(names: Iterable[str]) -> dict[str, float]:
    times = {}
    for name in names:
        with suppress(FileNotFoundError):
            times[name] = storage.get_storage().get_modified_s(name)
    return times


def _set_aside(name: str) -> None:
    storage.save_file(str(Path(name).with_suffix(".unused")), storage.get_path(name))
    storage.get_storage().delete_tree(name)


def _delete_unchanged(name: str, modified_at: float) -> None:
    if _read_modification_times([name]) == {name: modified_at}:
        storage.get_storage().delete_tree(name)
