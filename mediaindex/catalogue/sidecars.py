"""Match sidecar subtitle files to movies, and reload them when they change."""

import logging
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from analysis.backends import get_backend, is_remote
from analysis.core.errors import MediaError
from analysis.core.media import MEDIA_SUFFIXES
from analysis.decoding.subtitles import SUFFIXES, SubtitleTrack
from analysis.decoding.subtitles.timing import to_movie_time
from mediaindex.catalogue import dialogue, discovery
from mediaindex.catalogue.discovery import File
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.timeout import Heartbeat, call_with_timeout
from mediaindex.models import Location, Movie, Subtitles
from mediaindex.models.fields import is_under
from mediaindex.models.visibility import allow_all_libraries

logger = logging.getLogger(__name__)

_SUBTITLE_DIRECTORY_NAMES = {"subs", "subtitles"}
# A tag after the movie's stem: `.en`, `.pt-BR.forced`, `_fra`, `.English.SDH`, `.mxf`.
_LAST_TAG = re.compile(r"(?:\.[^.]+|[ _-]+[a-z]{2,3}|\s*[(\[][^()\[\]]+[)\]])$")


class Sidecar(NamedTuple):
    file: File
    track: SubtitleTrack
    is_retryable: bool = False


def reconcile_sidecars(root: Path, sidecars: Iterable[File]) -> None:
    """Synchronise the stored subtitles under `root` with `sidecars`, found by a complete scan."""
    found = set(sidecars)
    stored = _load_stored_files(root)
    deleted_ids = [id_ for file in stored.keys() - found for id_ in stored[file]]
    Subtitles.objects.filter(id__in=deleted_ids).delete()
    if new := found - stored.keys():
        _attach_files(root, new)


def read_sidecars(path: Path, movie: Movie | None = None) -> list[Sidecar]:
    """Read the sidecars of the media file at `path`, except those already stored for `movie`.

    This blocks on file I/O, so call it outside a transaction.
    """
    directory, stem = path.parent, _get_movie_stem(path)

    def list_files(heartbeat: Heartbeat) -> list[File | None]:
        # A prefix in S3 has no time, so its listing is reused for a minute.
        version = int(time.monotonic() // 60) if is_remote(path) else directory.stat().st_mtime_ns
        package_stem = (
            "" if path.suffix.lower() in MEDIA_SUFFIXES and "#" not in path.name else stem
        )
        paths = _group_by_movie(directory, version, package_stem).get(stem, ())
        # Symlinks out of the directory are left to the scan, which knows the allowed root.
        inside = (file for file in paths if file.resolve().is_relative_to(directory.resolve()))
        return list(map(discovery.find_file, inside))

    try:
        files = call_with_timeout(directory, list_files)
    except OSError as error:
        logger.warning("Can't look for subtitles in %s: %s", directory, error.strerror)
        return []
    new_files = (file for file in files if file and not _is_stored(movie, file))
    return [_read_file(file, stem) for file in new_files]


@transaction.atomic
def store_all(movie: Movie, sidecars: Iterable[Sidecar]) -> None:
    for file, track, is_retryable in sidecars:
        lock_movie(movie)
        movie.subtitles.filter(path=file.path).delete()
        # A null `modified_ns` makes the next scan read the file again.
        fields = file._asdict() | ({"modified_ns": None} if is_retryable else {})
        cues = to_movie_time(track, movie.timecode, movie.duration_s)
        dialogue.store_track(movie, track._replace(cues=cues), **fields)


@allow_all_libraries()
def delete_orphans(movie_ids: Collection[int]) -> None:
    """Delete these movies' sidecar rows that are no longer next to one of their locations."""
    locations = Location.objects.filter(movie__in=movie_ids).values_list("movie", "path")
    directories = {(movie_id, path.parent) for movie_id, path in locations}
    stored = Subtitles.objects.filter(movie__in=movie_ids).exclude(path=None)
    orphan_ids = [
        id_
        for id_, movie_id, path in stored.values_list("id", "movie", "path")
        if path
        and not any(
            (movie_id, directory) in directories for directory in _list_movie_directories(path)
        )
    ]
    Subtitles.objects.filter(id__in=orphan_ids).delete()


def _list_movie_directories(sidecar_path: Path) -> list[Path]:
    directory = sidecar_path.parent
    return (
        [directory, directory.parent]
        if directory.name.lower() in _SUBTITLE_DIRECTORY_NAMES
        else [directory]
    )


@lru_cache(maxsize=16)  # avoids listing a directory once per movie
def _group_by_movie(directory: Path, version: int, package_stem: str) -> dict[str, list[Path]]:
    list_directory = get_backend(directory).list_directory
    listing = list_directory(str(directory))
    paths = [directory / name for name in listing.files if not name.startswith(".")]
    media_stems = {package_stem} | {
        _normalize_name(path.stem) for path in paths if path.suffix.lower() in MEDIA_SUFFIXES
    }
    for name in listing.directories:
        if name.lower() in _SUBTITLE_DIRECTORY_NAMES:
            paths += map((directory / name).joinpath, list_directory(f"{directory}/{name}").files)
    paths_by_stem = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in SUFFIXES:
            names = _list_candidate_stems(path.name)
            paths_by_stem[next((name for name in names if name in media_stems), names[0])].append(
                path
            )
    return paths_by_stem


def _load_stored_files(root: Path) -> dict[File, list[int]]:
    stored = defaultdict(list)
    rows = Subtitles.objects.filter(is_under("path", root))
    for id_, *file in rows.values_list("id", *File._fields):
        stored[File(*file)].append(id_)
    return stored


def _attach_files(root: Path, files: set[File]) -> None:
    movie_ids_by_stem: dict[tuple[Path, str], list[int | None]] = defaultdict(list)
    for path, movie_id in Location.objects.under(root).values_list("path", "movie"):
        movie_ids_by_stem[path.parent, _get_movie_stem(path)].append(movie_id)
    for file in sorted(files):
        directories = _list_movie_directories(file.path)
        keys = (
            (directory, name)
            for name in _list_candidate_stems(file.path.name)
            for directory in directories
        )
        if key := next((key for key in keys if key in movie_ids_by_stem), None):
            for movie in Movie.objects.filter(id__in=list(filter(None, movie_ids_by_stem[key]))):
                if not _is_stored(movie, file):
                    with suppress(Movie.DoesNotExist):  # purged during the read
                        store_all(movie, [_read_file(file, key[1])])


def _is_stored(movie: Movie | None, file: File) -> bool:
    return bool(movie and movie.subtitles.filter(**file._asdict()).exists())


def _read_file(file: File, movie_stem: str) -> Sidecar:
    from analysis.decoding.subtitles.sidecar import read_sidecar  # deferred: slow to import

    path, tags = file.path, _normalize_name(file.path.stem).removeprefix(movie_stem)
    try:
        return Sidecar(file, call_with_timeout(path.parent, lambda _: read_sidecar(path, tags)))
    except (MediaError, OSError) as error:
        logger.warning("%s: %s", path, error)
        track = SubtitleTrack(error_message=str(error))
        return Sidecar(file, track, is_retryable=isinstance(error, OSError))


def _list_candidate_stems(file_name: str) -> list[str]:
    """Return possible media file stems, longest first: `A.2.srt` gives `a.2` and `a`."""
    names = [_normalize_name(file_name.rpartition(".")[0])]
    while (shorter := _LAST_TAG.sub("", names[-1])) and shorter != names[-1]:
        names.append(shorter)
    return names


def _get_movie_stem(path: Path) -> str:
    """The sidecars of the package `reel.#.dpx` are named `reel`."""
    return _normalize_name(re.sub(r"[ ._-]*#$", "", path.stem))


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
