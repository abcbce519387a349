"""Cached directory listings, and the files of one package, confined to its directory."""

import posixpath
import xml.etree.ElementTree as ET
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from analysis.backends import FileStat, Listing, get_backend, is_inside
from analysis.backends.base import ARCHIVED_MESSAGE
from analysis.core.errors import MediaError
from analysis.sources.source import FileRange, Source
from analysis.sources.source_file import read_ranges

MAX_DOCUMENT_BYTES = 16 << 20
MAX_RESOURCE_COUNT = 100_000


class PackageError(MediaError):
    """A package is malformed, incomplete or encrypted."""


class Package(NamedTuple):
    """What a format found in a directory."""

    source_paths: Collection[Path]
    """One for each movie. `load_source` gives its source, or the reason that it has none."""
    part_paths: Collection[str]
    """The files and directories that are no movies of their own."""


class FileTree:
    """Lists each directory and reads each document once, during one scan or one lookup."""

    def __init__(self, heartbeat: Callable[[], None] = lambda: None) -> None:
        self.heartbeat = heartbeat
        self.listings: dict[str, Listing] = {}
        self._results: dict[Hashable, Any] = {}

    def list_directory(self, path: str | Path) -> Listing:
        if (text := str(path)) not in self.listings:
            self.listings[text] = get_backend(text).list_directory(text, self.heartbeat)
        return self.listings[text]

    def stat_file(self, directory: str | Path, name: str) -> FileStat:
        files = self.list_directory(directory).files
        if not (status := files.get(name)):
            self.heartbeat()
            path = posixpath.join(directory, name)
            files[name] = status = get_backend(path).stat_file(path)
        return status

    def find_name(self, directory: str | Path, name: str) -> str | None:
        """Return `name` as `directory` spells it. Copying a disc often changes the letter case."""
        listing = self.list_directory(directory)
        if name in listing.files or name in listing.directories:
            return name
        return self.call_cached(_index_names, str(directory)).get(name.lower())

    def call_cached[K: Hashable, T](self, function: Callable[[FileTree, K], T], key: K) -> T:
        if (function, key) not in self._results:
            self._results[function, key] = function(self, key)
        return self._results[function, key]

    def forget_directory(self, path: str) -> None:
        """Free the memory of a directory that a scan has finished."""
        self.listings.pop(path, None)
        self._results.clear()


class PackageFiles:
    """Finds the files that a package names, and records them for `finish_source`."""

    def __init__(self, tree: FileTree, root: Path, description: str) -> None:
        self.tree, self.root, self._description = tree, root, description
        self._statuses: dict[str, FileStat] = {}

    def create_error(self, problem: str) -> PackageError:
        return PackageError(f"the {self._description} {problem}")

    def locate_name(self, name: str, base: str = "") -> str:
        """Return the path, relative to the root, of a `name` that is relative to `base`."""
        relative = posixpath.normpath(posixpath.join(base, name))
        if "://" in name or "\0" in name or relative.partition("/")[0] in ("", ".", ".."):
            # A URL is not quoted, since it may hold a token.
            subject = "a URL" if "://" in name else repr(name[:100])
            raise self.create_error(f"names a file outside itself: {subject}")
        return relative

    def find_path(self, relative: str) -> str | None:
        """Return the path of an existing file, in its own letter case."""
        path = str(self.root)
        for part in relative.split("/"):
            try:
                name = self.tree.find_name(path, part)
            except FileNotFoundError, NotADirectoryError:
                return None
            if name is None:
                return None
            is_link, path = name in self.tree.list_directory(path).links, f"{path}/{name}"
            resolve = get_backend(path).resolve_path
            if is_link and not is_inside(resolve(path), resolve(str(self.root))):
                raise self.create_error(f"names a file outside itself: the link {relative}")
        return path

    def find_file(self, name: str, base: str = "", min_bytes: int = 1) -> FileRange:
        relative = self.locate_name(name, base)
        path = self.find_path(relative)
        try:
            status = self.tree.stat_file(*posixpath.split(path)) if path else None
        except FileNotFoundError:
            status = None
        if not (path and status and status.is_regular):
            raise self.create_error(f"is incomplete: {relative[:200]} is missing")
        if status.is_archived:
            raise self.create_error(f"needs {relative}, but {ARCHIVED_MESSAGE}")
        if status.size_bytes < min_bytes:
            raise self.create_error(
                f"is incomplete or still being copied: {relative} has {status.size_bytes:,} "
                f"of at least {min_bytes:,} bytes"
            )
        self._statuses[path] = status
        return FileRange(path, status, 0, status.size_bytes)

    def read_document(self, file: FileRange) -> bytes:
        if file.size_bytes > MAX_DOCUMENT_BYTES:
            limit = f"the limit of {MAX_DOCUMENT_BYTES >> 20} MB"
            raise self.create_error(
                f"is malformed: {posixpath.basename(file.path)} is over {limit}"
            )
        self.tree.heartbeat()
        return read_ranges([file], MAX_DOCUMENT_BYTES)

    def read_xml(self, file: FileRange) -> ET.Element:
        try:
            return parse_xml(self.read_document(file))
        except ValueError as error:
            name = posixpath.basename(file.path)
            raise self.create_error(f"is malformed: {name} is not valid XML: {error}") from error

    def finish_source(self, source: Source) -> Source:
        sizes, modified, changed, *_ = zip(*self._statuses.values(), strict=True)
        return replace(source, status=FileStat(sum(sizes), max(modified), max(changed)))


class _LimitedBuilder(ET.TreeBuilder):
    """Drops namespaces, which vary between versions of each standard."""

    _MAX_ELEMENT_COUNT = 500_000
    _element_count = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Any:
        self._element_count += 1
        if self._element_count > self._MAX_ELEMENT_COUNT:
            raise ValueError(f"it has over {self._MAX_ELEMENT_COUNT:,} elements")
        return super().start(tag.rpartition("}")[2], attributes)

    def doctype(self, *declaration: object) -> None:
        raise ValueError("it has a DOCTYPE, which may define entities")


def parse_xml(data: bytes) -> ET.Element:
    """Raise `ValueError` for malformed XML."""
    try:
        return ET.fromstring(data, ET.XMLParser(target=_LimitedBuilder()))
    except (ET.ParseError, LookupError) as error:
        raise ValueError(str(error)) from error


def _index_names(tree: FileTree, directory: str) -> dict[str, str]:
    listing = tree.list_directory(directory)
    return {name.lower(): name for name in (*listing.files, *listing.directories)}
