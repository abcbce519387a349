"""Exclude purged content from scans and `ingest` until an admin readmits it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from analysis.backends import is_inside, is_remote, resolve_path
from mediaindex.catalogue.discovery import File, FileStatus
from mediaindex.core import config
from mediaindex.models import Purge, PurgedFile
from mediaindex.models.fields import is_under


def get_blocking_purges() -> QuerySet[Purge]:
    return Purge.objects.filter(blocks_scans=True, readmitted_at=None)


def find_purged_paths(found: Mapping[str, FileStatus], condition: Q) -> dict[str, Purge]:
    """Return the purge of each path in `found` that is unchanged and matches `condition`."""
    files = PurgedFile.objects.filter(condition, purge__in=get_blocking_purges())
    return {
        path: file.purge
        for file in files.select_related("purge")
        if (path := str(file.path)) in found
        and found[path][:2] == (file.size_bytes, file.modified_ns)
    }


def matches_purged_partial_hash(path: Path, partial_hash: str) -> bool:
    return not is_upload(path) and get_blocking_purges().filter(partial_hash=partial_hash).exists()


def find_purge(path: Path, checksum: str) -> Purge | None:
    """Return the purge that blocks `checksum`, if any. Uploads are never blocked."""
    return None if is_upload(path) else get_blocking_purges().filter(checksum=checksum).first()


def exclude_file(purge: Purge, file: File) -> None:
    """Record another file with the content of `purge`, so that it is not read again."""
    purge.files.update_or_create(path=file.path, defaults=file._asdict())


def find_purges_under(paths: Iterable[Path]) -> QuerySet[Purge]:
    variants = (variant for path in paths for variant in list_path_variants(path))
    condition = Q(*(is_under("path", variant) for variant in variants), _connector=Q.OR)
    return get_blocking_purges().filter(id__in=PurgedFile.objects.filter(condition).values("purge"))


def mark_readmitted(purges: QuerySet[Purge], by: str) -> int:
    """Stop `purges` from blocking scans. Return the number that were blocking."""
    return (purges & get_blocking_purges()).update(readmitted_at=Now(), readmitted_by=by)


def describe_exclusion(purge: Purge) -> str:
    return (
        f"it was purged by {purge.by} on {purge.created_at:%Y-%m-%d}; "
        "`mediaindex purge --readmit` lets it be indexed again"
    )


def is_upload(path: Path) -> bool:
    return is_inside(path, config.get_uploads_dir())


def list_path_variants(path: Path) -> set[str]:
    """Return the forms in which `path` may be stored: absolute, and with symlinks resolved."""
    resolved = {str(resolve_path(path, follows_last_link=each)) for each in (False, True)}
    return resolved if is_remote(path) else resolved | {os.path.normpath(path.absolute())}
