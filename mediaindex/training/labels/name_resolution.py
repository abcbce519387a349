"""Resolve the name in a label to a file near the label file, or to a catalogued movie."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from analysis.core.media import MEDIA_SUFFIXES
from analysis.core.tables import normalise_heading
from analysis.training.labels import LabelDocument
from analysis.training.labels import discovery as labels_discovery
from mediaindex.catalogue import discovery
from mediaindex.catalogue.discovery import File
from mediaindex.libraries.metadata_import.keys import normalise_key
from mediaindex.models import Location, Movie

# A movie id, or a file that is not in the catalogue.
type LabelTarget = int | File


class TargetResolver:
    def __init__(self) -> None:
        self._paths_by_directory: dict[Path, dict[str, set[Path]]] = {}
        self._cache: dict[tuple[Path, str], LabelTarget] = {}

    def resolve(self, document: LabelDocument, name: str) -> LabelTarget:
        """Return the target of `name`. Raise `ValueError` if there is none or several."""
        key = document.path.parent, name
        if key not in self._cache:
            self._cache[key] = self._find(document, name)
        return self._cache[key]

    def _find(self, document: LabelDocument, name: str) -> LabelTarget:
        if "\0" in name:
            raise ValueError("a file's name can't hold a NUL")
        for paths in self._iter_path_candidates(document, name):
            if len(paths) > 1:
                raise ValueError(f"{name!r} may be {' or '.join(map(str, sorted(paths)[:3]))}")
            if paths and (file := _find_file(paths.pop())):
                return self._movie_ids_by_file.get(file, file)
        for key in (normalise_key(name), normalise_heading(name)):
            if len(movie_ids := self._movie_ids_by_name.get(key, set())) > 1:
                raise ValueError(
                    f"{name!r} fits {len(movie_ids)} films; give the file's whole path"
                )
            if movie_ids:
                return next(iter(movie_ids))
        raise ValueError(f"there is no file {name!r}, and no such film in the catalogue")

    def _iter_path_candidates(self, document: LabelDocument, name: str) -> Iterator[set[Path]]:
        directory = document.path.parent
        for path in (directory / name, directory / name.replace("\\", "/")):
            if path.is_absolute():  # false for an upload
                yield {path}
        if directory.is_absolute() and document.format == "mediaeval":
            for root in filter(None, (directory, document.search_root)):
                yield set(self._index_directory(root).get(normalise_heading(name), ()))

    def _index_directory(self, directory: Path) -> dict[str, set[Path]]:
        if directory not in self._paths_by_directory:
            index = self._paths_by_directory[directory] = defaultdict(set)
            for path in labels_discovery.iter_files(directory):
                if path.suffix.lower() in MEDIA_SUFFIXES:
                    index[normalise_heading(path.stem)].add(path)
        return self._paths_by_directory[directory]

    @cached_property
    def _movie_ids_by_file(self) -> dict[File, int]:
        indexed = Location.objects.exclude(movie=None)
        rows = indexed.values_list("movie", "path", "size_bytes", "modified_ns")
        return {File(path, size, time): movie_id for movie_id, path, size, time in rows}

    @cached_property
    def _movie_ids_by_name(self) -> dict[str, set[int]]:
        index = defaultdict(set)
        for file, movie_id in self._movie_ids_by_file.items():
            parts = normalise_key(file.path).split("/")
            for key in (
                normalise_heading(file.path.stem),
                *("/".join(parts[i:]) for i in range(len(parts))),
            ):
                index[key].add(movie_id)
        listed = Movie.objects.filter(locations__isnull=False)
        for movie_id, *names in listed.values_list("id", "title", "identifier", "checksum"):
            for name in names:
                index[normalise_heading(name)].add(movie_id)
        index.pop("", None)
        return index


def _find_file(path: Path) -> File | None:
    """Return the file at `path`, with its parent resolved as `ingest` does."""
    return discovery.find_file(Path(os.path.realpath(path.parent), path.name))
