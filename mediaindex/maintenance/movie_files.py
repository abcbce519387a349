"""Verify each movie's result and stored files.

Rows are tuples and paths are strings here, since model instances would take most of the time.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from analysis.backends import get_backend
from analysis.decoding.filmstrip import verify_filmstrip
from mediaindex.catalogue.stills import to_milliseconds
from mediaindex.core import storage
from mediaindex.maintenance.backup import StatusCallback
from mediaindex.models import FeatureSet, Movie, Result, Segment
from mediaindex.scoring import integrity
from mediaindex.scoring.features import MovieFeatureStore

_BATCH_SIZE = 1000


class _FeatureFile(NamedTuple):
    settings_key: str
    size_bytes: int
    checksum: str


def find_faults(quick: bool, on_progress: StatusCallback) -> Iterator[tuple[int, list[str]]]:
    """Yield the id of each damaged movie, with its faults. With `quick`, no file is read."""
    current = Result.objects.filter(movie=OuterRef("id"), is_current=True)
    movies = list(Movie.objects.order_by("id").values_list("id", "checksum", Exists(current)))
    checker = _FileChecker(quick)
    for batch in batched(enumerate(movies, 1), _BATCH_SIZE, strict=False):
        id_range = batch[0][1][0], batch[-1][1][0]
        feature_files, stills_ms = defaultdict(list), defaultdict(list)
        feature_sets = FeatureSet.objects.filter(movie__id__range=id_range)
        for movie_id, *fields in feature_sets.values_list("movie", *_FeatureFile._fields):
            feature_files[movie_id].append(_FeatureFile(*fields))
        segments = Segment.objects.filter(
            result__movie__id__range=id_range, result__is_current=True
        )
        for movie_id, time_ms in segments.values_list("result__movie", "still_ms"):
            if time_ms is not None:
                stills_ms[movie_id].append(time_ms)

        for number, (movie_id, checksum, has_result) in batch:
            on_progress(f"Checking films: {number:,} of {len(movies):,}")
            files = feature_files[movie_id]
            faults = []
            if not (files and all(checker.is_intact(movie_id, checksum, each) for each in files)):
                faults.append("its features are missing or damaged")
            faults += checker.find_image_faults(checksum, stills_ms[movie_id])
            if faults := faults + ["it has no result"] * (not has_result):
                yield movie_id, faults


class _FileChecker:
    def __init__(self, quick: bool) -> None:
        self._quick, self._root = quick, str(storage.get_path(""))
        self._backend = get_backend(self._root)

    def is_intact(self, movie_id: int, checksum: str, file: _FeatureFile) -> bool:
        name = storage.get_features_name(checksum, file.settings_key)
        if file.checksum and not self._quick:
            return hashlib.sha256(self._read_file(name)).hexdigest() == file.checksum
        if self._get_size_bytes(name) != file.size_bytes:
            return False
        movie = None if self._quick else Movie.objects.filter(id=movie_id).first()
        return not movie or integrity.is_intact(MovieFeatureStore(movie), file.settings_key)

    def find_image_faults(self, checksum: str, stills_ms: Iterable[int]) -> list[str]:
        name = storage.get_filmstrip_name(checksum)
        if self._quick and self._get_size_bytes(name) is not None:
            return []
        if self._quick or (times_s := verify_filmstrip(self._read_file(name))) is None:
            return ["its filmstrip is missing or damaged"]
        without_thumbnail = set(stills_ms).difference(
            map(to_milliseconds, times_s) if stills_ms else ()
        )
        if all(
            self._get_size_bytes(storage.get_still_name(checksum, ms)) for ms in without_thumbnail
        ):
            return []
        return ["some of its stills are missing"]

    def _read_file(self, name: str) -> bytes:
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return self._backend.read_bytes(f"{self._root}/{name}")
        return b""

    def _get_size_bytes(self, name: str) -> int | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._backend.stat_file(f"{self._root}/{name}").size_bytes
        return None
