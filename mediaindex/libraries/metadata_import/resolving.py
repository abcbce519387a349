"""Resolve spreadsheet rows to indexed movies, and drop the rows that conflict."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from analysis.core.media import MEDIA_SUFFIXES
from mediaindex.libraries.metadata_import.keys import FileKey, get_key_suffix, normalise_key
from mediaindex.libraries.metadata_import.parsing import MetadataSheet
from mediaindex.models import Location
from mediaindex.models.catalogue import LocationQuerySet
from mediaindex.models.jobs import Failure, has_index_failure

EXACT_MATCH = (1000, 0)


class Resolution(NamedTuple):
    movie_ids: dict[str, int]
    """By key, for the rows that match one indexed movie."""
    queued_keys: set[str]
    """The keys that match a file that isn't indexed yet."""


class _Match(NamedTuple):
    specificity: tuple[int, int]
    movie_id: int | None
    size_bytes: int


def resolve_rows(sheet: MetadataSheet) -> Resolution:
    """Match the rows, and move those that are ambiguous or conflict to `sheet.errors`."""
    matches: dict[str, list[_Match]] = defaultdict(list)
    for key, match in _find_matches(sheet):
        matches[key].append(match)
    resolution = Resolution({}, set())
    for key, found in matches.items():
        best_specificity = max(match.specificity for match in found)
        best = [match for match in found if match.specificity == best_specificity]
        movie_ids = {match.movie_id for match in best}
        if len(movie_ids - {None}) > 1 or len({match.size_bytes for match in best}) > 1:
            _drop_row(sheet, key, f"fits {len(best)} files; give its folder too")
        elif None in movie_ids:  # equal size doesn't prove a copy until both are indexed
            resolution.queued_keys.add(key)
        elif best[0].movie_id:
            resolution.movie_ids[key] = best[0].movie_id

    for find_conflicts in (_find_less_exact_rows, _find_contradicting_rows):
        for key, message in dict(find_conflicts(sheet, resolution.movie_ids)).items():
            _drop_row(sheet, key, message)
            resolution.movie_ids.pop(key, None)
    return resolution


def get_candidate_locations() -> LocationQuerySet:
    return Location.objects.exclude(has_index_failure(Failure.REFUSED, Failure.MISSING))


def flatten_values(values: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    """Return a row's values with each detail as a field of its own."""
    fields = {(name,): value for name, value in values.items() if name != "details"}
    return fields | {("details", name): text for name, text in values.get("details", {}).items()}


def find_conflicting_field(values: dict[str, Any], other_values: dict[str, Any]) -> str | None:
    """Return the name of a field that both rows set, to different values."""
    others = flatten_values(other_values)
    fields = flatten_values(values).items()
    return next((path[-1] for path, value in fields if others.get(path, value) != value), None)


def _find_matches(sheet: MetadataSheet) -> Iterator[tuple[str, _Match]]:
    by_suffix = defaultdict(list)
    for key in sheet.rows:
        by_suffix[get_key_suffix(key)].append(key)
    files = get_candidate_locations().values_list(
        "path", "library__path", "size_bytes", "movie", "movie__checksum", "movie__identifier"
    )
    for path, library_path, size_bytes, movie_id, checksum, identifier in files.iterator(5000):
        file_key = FileKey(path, library_path)
        for key in (key for suffix in file_key.suffixes for key in by_suffix.get(suffix, ())):
            if specificity := file_key.match(key):
                yield key, _Match(specificity, movie_id, size_bytes)
        for key in (checksum, identifier and normalise_key(identifier)):
            if key in sheet.rows:
                yield key, _Match(EXACT_MATCH, movie_id, size_bytes)


def _find_less_exact_rows(
    sheet: MetadataSheet, movie_ids: dict[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield the rows, such as `a`, that disagree with a more exact one, such as `news/a.mp4`."""
    for exact_key, exact in sheet.rows.items():
        for key in _list_shorter_keys(exact_key):
            row = sheet.rows.get(key)
            is_same_movie = row and movie_ids.get(key) == movie_ids.get(exact_key)
            if row and is_same_movie and (name := find_conflicting_field(row.values, exact.values)):
                other = f"{exact.label} on line {exact.line}"
                yield key, f"was left out: it also fits {other}, which has another {name}"


def _find_contradicting_rows(
    sheet: MetadataSheet, movie_ids: dict[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield the rows that match one movie and give a field different values."""
    keys_by_movie = defaultdict(list)
    for key, movie_id in movie_ids.items():
        keys_by_movie[movie_id].append(key)
    for keys in (keys for keys in keys_by_movie.values() if len(keys) > 1):
        first_by_field: dict[tuple[str, ...], tuple[str, Any]] = {}
        for key in keys:
            for path, value in flatten_values(sheet.rows[key].values).items():
                first_key, first_value = first_by_field.setdefault(path, (key, value))
                if first_value != value:
                    for own, other in ((key, first_key), (first_key, key)):
                        line = sheet.rows[other].line
                        yield own, f"was left out: line {line} gives that film another {path[-1]}"


def _list_shorter_keys(key: str) -> set[str]:
    """Return the other keys that match every file that `key` matches."""
    suffix = PurePosixPath(key).suffix
    forms = {key, key.removesuffix(suffix) if suffix in MEDIA_SUFFIXES else key}
    suffixes = {
        form[index + 1 :] for form in forms for index, char in enumerate(form) if char == "/"
    }
    return (forms | suffixes) - {key}


def _drop_row(sheet: MetadataSheet, key: str, message: str) -> None:
    line, label, _ = sheet.rows.pop(key)
    sheet.errors.append((line, f"{label} {message}"))
