"""Apply spreadsheet rows to movies: at import if they are indexed, otherwise at indexing."""

import logging
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from psycopg.types.json import Jsonb

from analysis.core.tables import TableLayout
from mediaindex.core import bulk, locks
from mediaindex.libraries.file_sync import iter_batches
from mediaindex.libraries.import_preview import select_preview_rows
from mediaindex.libraries.metadata_import import parsing, resolving
from mediaindex.libraries.metadata_import.keys import FileKey, get_key_suffix, normalise_key
from mediaindex.libraries.metadata_import.parsing import MetadataRow, MetadataSheet
from mediaindex.models import Description, Location, Movie
from mediaindex.models.catalogue import is_hidden

logger = logging.getLogger(__name__)

FIELDS = ("title", "identifier", "collection", "year", "details")
_PREFILTER_FRAGMENT_COUNT = 4


class ReportRow(NamedTuple):
    metadata: MetadataRow
    status: str
    """matched, queued (its file isn't indexed yet) or unmatched (no file matches)."""


@dataclass(frozen=True)
class MetadataImportReport:
    described: int
    """The number of rows that matched an indexed movie."""
    waiting_rows: list[ReportRow]
    """The rows stored for movies that aren't indexed yet, unmatched rows first."""
    errors: list[tuple[int, str]]
    """Pairs of line number and message."""
    layout: TableLayout
    preview_rows: list[ReportRow]

    @property
    def waiting(self) -> int:
        return len(self.waiting_rows)


def import_sheet(
    file: IO[bytes], *, encoding: str | None = None, dry_run: bool = False
) -> MetadataImportReport:
    """Import `file` in one transaction. Raises `TableError` before any change."""
    sheet = parsing.read_sheet(file, encoding)
    with transaction.atomic():
        if not dry_run:
            locks.acquire_transaction_lock(locks.Lock.DESCRIPTIONS)
        movie_ids, queued_keys = resolving.resolve_rows(sheet)
        if not dry_run:
            _store_rows(sheet, movie_ids)
            _apply_sheet(sheet, movie_ids)
    statuses = dict.fromkeys(queued_keys, "queued") | dict.fromkeys(movie_ids, "matched")
    rows = [ReportRow(row, statuses.get(key, "unmatched")) for key, row in sheet.rows.items()]
    return MetadataImportReport(
        described=len(movie_ids),
        waiting_rows=[
            row for name in ("unmatched", "queued") for row in rows if row.status == name
        ],
        errors=sorted(sheet.errors),
        layout=sheet.layout,
        preview_rows=select_preview_rows(rows, lambda row: str(row.metadata)),
    )


def get_pending_rows() -> QuerySet[Description]:
    """Return the stored rows that have matched no movie, or were skipped for one."""
    return Description.objects.filter(
        Q(movie=None) | (Q(error_message__gt="") & ~is_hidden("movie"))
    ).order_by("id")


def lock_out_imports() -> None:
    """Block imports until this transaction ends, so that none misses a movie being created."""
    locks.acquire_shared_transaction_lock(locks.Lock.DESCRIPTIONS)


@transaction.atomic(savepoint=False)
def apply_metadata(movie: Movie, location: Location) -> None:
    """Apply the matching stored rows. Call `lock_out_imports` first, in the same transaction."""
    file_key = FileKey(location.path, location.library.path if location.library else None)
    # Lock the rows, so that the second of two concurrently indexed copies sees the first.
    rows = Description.objects.select_for_update().order_by("id")
    for row in rows.filter(ending__in={*file_key.suffixes, movie.checksum}):
        if row.key == movie.checksum:
            _apply_row(row, movie, location)
        elif row.movie_id != movie.id and (specificity := file_key.match(row.key)):
            competitor = _find_competing_match(row.key, specificity, movie, location)
            if competitor is None:
                _apply_row(row, movie, location)
            elif competitor.specificity == specificity:
                _skip_row(row, location, f"it also fits {competitor.location}; give its folder too")
    # One row may have just set the identifier that another row uses as its key.
    for row in rows.filter(key=normalise_key(movie.identifier)) if movie.identifier else ():
        _apply_row(row, movie, location)


class _CompetingMatch(NamedTuple):
    location: Location
    specificity: tuple[int, int]


def _find_competing_match(
    key: str, specificity: tuple[int, int], movie: Movie, location: Location
) -> _CompetingMatch | None:
    """Return another file, not known to be `movie`, that matches `key` at least as closely."""
    others = resolving.get_candidate_locations().filter(missing_since=None)
    others = others.exclude(id=location.id).exclude(movie=movie)
    # The database folds case only for ASCII, so prefilter by the path's ASCII substrings.
    suffix = "/".join(location.path.with_suffix("").parts[-specificity[0] :])
    fragments = re.findall("[A-Za-z0-9]+", unicodedata.normalize("NFC", suffix))
    for fragment in sorted(fragments, key=len)[-_PREFILTER_FRAGMENT_COUNT:]:
        others = others.named_like(fragment)
    for other in others.select_related("library").iterator(100):
        other_specificity = FileKey(
            other.path, other.library.path if other.library else None
        ).match(key)
        if other_specificity and other_specificity >= specificity:
            return _CompetingMatch(other, other_specificity)
    return None


def _apply_row(row: Description, movie: Movie, location: Location) -> None:
    if row.movie_id == movie.id:
        return
    others = Location.objects.filter(movie=row.movie_id, missing_since=None).exclude(id=location.id)
    if row.movie_id and (existing := others.first()):
        _skip_row(row, location, f"it already describes {existing}")
        return
    applied_rows = list(Description.objects.filter(movie=movie))
    for other in applied_rows:
        is_same_import = row.imported_at and other.imported_at == row.imported_at
        if is_same_import and (name := resolving.find_conflicting_field(row.values, other.values)):
            _skip_row(row, location, f"the row {other.label} gave that film another {name}")
            return
    values = row.values
    for later in (other for other in applied_rows if other.id > row.id):
        values = _subtract_fields(values, later.values)
    _set_fields(movie, values)
    movie.save(update_fields=FIELDS)
    Description.objects.filter(id=row.id).update(movie=movie, error_message="")


def _skip_row(row: Description, location: Location, cause: str) -> None:
    message = f"Not applied to {location}: {cause}."
    logger.warning("Spreadsheet row %s: %s", row.label or row.key, message)
    Description.objects.filter(id=row.id).update(error_message=message)


def _store_rows(sheet: MetadataSheet, movie_ids: dict[str, int]) -> None:
    """Append the sheet's rows. Earlier rows with the same key keep only their other fields."""
    imported_at = timezone.now()
    columns = ("key", "ending", "label", "values", "movie_id", "imported_at")
    for keys in iter_batches(sheet.rows):
        _remove_superseded_fields(sheet, keys)
        keyed_rows = ((key, sheet.rows[key]) for key in keys)
        rows = [
            (key, get_key_suffix(key), label, Jsonb(values), movie_ids.get(key), imported_at)
            for key, (_, label, values) in keyed_rows
        ]
        bulk.copy_rows(Description, columns, rows)


def _remove_superseded_fields(sheet: MetadataSheet, keys: Collection[str]) -> None:
    earlier_rows = Description.objects.filter(key__in=keys).values_list("id", "key", "values")
    remaining = {
        id_: _subtract_fields(values, sheet.rows[key].values) for id_, key, values in earlier_rows
    }
    kept = {id_: values for id_, values in remaining.items() if resolving.flatten_values(values)}
    Description.objects.filter(id__in=remaining.keys() - kept.keys()).delete()
    bulk.update_rows(Description, [{"id": id_, "values": values} for id_, values in kept.items()])


def _apply_sheet(sheet: MetadataSheet, movie_ids: dict[str, int]) -> None:
    for keys in iter_batches(movie_ids):
        movies = Movie.objects.only("checksum", *FIELDS).in_bulk({movie_ids[key] for key in keys})
        for key in keys:
            _set_fields(movies[movie_ids[key]], sheet.rows[key].values)
        rows = [
            {name: getattr(movie, name) for name in ("id", *FIELDS)} for movie in movies.values()
        ]
        bulk.update_rows(Movie, rows)


def _subtract_fields(values: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Return `values` without the fields and details that `other` sets."""
    details = {
        name: text for name, text in values["details"].items() if name not in other["details"]
    }
    return {name: value for name, value in values.items() if name not in other} | {
        "details": details
    }


def _set_fields(movie: Movie, values: dict[str, Any]) -> None:
    for name, value in (values | {"details": movie.details | values["details"]}).items():
        setattr(movie, name, value)
