"""Discover media files and packages by name and size.

Paths are plain strings here: creating a `Path` for each of 100,000 files costs more than `stat`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from analysis.backends import FileStat, Listing, get_backend, is_inside, is_remote, to_path
from analysis.backends.base import ARCHIVED_MESSAGE
from analysis.core.errors import MediaError
from analysis.core.media import MEDIA_SUFFIXES, STILL_SUFFIXES
from analysis.decoding.subtitles import SUFFIXES as SUBTITLE_SUFFIXES
from analysis.sources import dvd, op_atom, packages
from analysis.sources.tree import FileTree, Package
from mediaindex.core import config

MAX_PATH_BYTES = 2000  # near PostgreSQL's limit for an index entry
OUTSIDE_ROOT_MESSAGE = "the link leads outside its library, or the folder that was ingested"
_INVALID_KEY_MESSAGE = "its key has two slashes in a row; rename the object"

# Directories in which file servers keep thumbnails, snapshots and deleted files.
_SYSTEM_DIRECTORY_PATTERN = re.compile(
    r"@eadir|@recycle|@recently-snapshot|#recycle|[#~]snapshot|\$recycle\.bin|__macosx"
    r"|lost\+found|system volume information",
    re.IGNORECASE,
)
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_ARTWORK_PATTERN = re.compile(
    r"(.*[-_.])?(backdrop|banner|cover|fanart|folder|poster|thumb(nail)?)", re.IGNORECASE
)
_TIMED_MEDIA_SUFFIXES = MEDIA_SUFFIXES - STILL_SUFFIXES
_SCANNED_SUFFIXES = MEDIA_SUFFIXES | SUBTITLE_SUFFIXES | set(dvd.IMAGE_SUFFIXES)

# Media formats that a scan doesn't index, with the reason to report.
SKIP_REASONS_BY_SUFFIX = {
    f".{suffix}": cause
    for cause, suffixes in {
        "this kind of disc image can't be read; convert it to an ISO": "mdf nrg",
        "camera raw can't be indexed; export the film as one file": (
            "arx braw cine crm mcraw mlv nev r3d"
        ),
        "a scan skips this format; name the file to `ingest` to have it tried": (
            "264 265 amr ape au av1 dts dtshd dvr-ms ec3 evo h264 h265 hevc ismv ivf m4b mjpeg "
            "mlp mpa mpc mpv mxg ra spx thd tp tta vc1 vro vvc wv xvid"
        ),
    }.items()
    for suffix in suffixes.split()
}


class File(NamedTuple):
    path: Path
    size_bytes: int
    modified_ns: int


class FileStatus(NamedTuple):
    size_bytes: int = 0
    modified_ns: int = 0
    refusal: str = ""
    """The reason why the file can't be indexed, if known without decoding it."""


@dataclass
class DirectoryListing:
    found: dict[str, FileStatus] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    """Paths of artwork, and of the files and directories that are parts of a package."""
    subtitles: list[File] = field(default_factory=list)
    mounts: dict[str, int] = field(default_factory=dict)
    """The inode of each mount point, by path."""


def is_storable_path(path: str) -> bool:
    return len(os.fsencode(path)) <= MAX_PATH_BYTES


def get_file_status(path: str, tree: FileTree | None = None) -> FileStatus:
    """Return the status of a file, or the total of a package's files."""
    if not is_storable_path(path):
        return FileStatus(refusal=f"the path is longer than {MAX_PATH_BYTES} bytes")
    try:
        return _to_file_status(packages.stat_source(packages.load_source(to_path(path), tree)))
    except OSError as error:
        return FileStatus(refusal=error.strerror or str(error))
    except MediaError as error:
        return FileStatus(refusal=str(error))


def _to_file_status(status: FileStat) -> FileStatus:
    if not status.is_regular:
        return FileStatus(refusal="not a regular file")
    return FileStatus(status.size_bytes, status.modified_ns, ARCHIVED_MESSAGE * status.is_archived)


def find_file(path: str | Path) -> File | None:
    file_status = get_file_status(str(path))
    return (
        None
        if file_status.refusal
        else File(to_path(path), file_status.size_bytes, file_status.modified_ns)
    )


def is_missing(path: str | Path) -> bool:
    """Return whether `path` is known not to exist. Other errors return False."""
    try:
        # Only a name with `#` may stand for other files.
        if "#" in os.path.basename(path):
            packages.stat_source(packages.load_source(to_path(path)))
        else:
            get_backend(path).stat_file(str(path))
    except (OSError, MediaError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class DirectoryWalker:
    """Lists one directory tree. `root` must have its symlinks resolved."""

    def __init__(
        self,
        root: str,
        known: Mapping[str, FileStatus],
        allowed_root: str = "/",
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        """Files that match `known` are not opened. Symlinks must stay inside `allowed_root`."""
        self.listing = DirectoryListing()
        self._root, self._known, self._allowed_root = root, known, allowed_root
        self._tree = FileTree(heartbeat)
        # Skip the application's own directories, or stored stills would be indexed recursively.
        self._visited = {str(config.get_home_dir()), str(config.get_storage_dir())} - {root}
        self._known_clips: dict[str, list[str]] = defaultdict(list)
        for path in known:
            if path[-5:].lower() == "#.mxf":
                self._known_clips[os.path.dirname(path)].append(path)

    def run(self) -> DirectoryListing:
        """Raise `OSError` if S3 fails, since a partial listing would make files look missing."""
        if is_remote(self._root):
            self._list_objects()
        stack: list[tuple[str, int | None]] = [(self._root, None)]
        while stack:
            directory, parent_device = stack.pop()
            if directory in self._visited:
                continue
            self._visited.add(directory)
            try:
                listing = self._tree.list_directory(directory)
                subdirectories = self._scan_directory(directory, listing)
            except OSError as error:
                if is_remote(directory):
                    raise
                reason = f"the folder can't be read: {error.strerror}"
                self.listing.found[directory] = FileStatus(refusal=reason)
                continue
            self._tree.forget_directory(directory)
            if listing.device != parent_device:
                self.listing.mounts[directory] = listing.inode
            stack += ((path, listing.device) for path in sorted(subdirectories, reverse=True))
        return self.listing

    def _list_objects(self) -> None:
        """Fill the tree from one flat listing, which takes far fewer requests."""
        listings = self._tree.listings
        listings[self._root] = Listing()
        for relative, status in get_backend(self._root).iter_files(self._root):
            self._tree.heartbeat()
            directory, (*parents, name) = self._root, relative.split("/")
            if "" in parents:
                if os.path.splitext(name)[1].lower() in MEDIA_SUFFIXES:
                    refusal = FileStatus(refusal=_INVALID_KEY_MESSAGE)
                    self.listing.found[f"{directory}/{relative}"] = refusal
                continue
            for parent in parents:
                if f"{directory}/{parent}" not in listings:
                    listings[directory].directories.append(parent)
                    listings[f"{directory}/{parent}"] = Listing()
                directory = f"{directory}/{parent}"
            listings[directory].files[name] = status

    def _scan_directory(self, directory: str, listing: Listing) -> list[str]:
        """Add the directory's files to the listing, and return its subdirectories."""
        prefix, skipped = directory.rstrip("/") + "/", self.listing.skipped
        files = [name for name in listing.files if name[0] != "."]
        for package in packages.iter_packages(self._tree, to_path(directory)):
            self._add_package(package)
        self._add_atoms(directory, [name for name in files if prefix + name not in skipped])
        skipped.update(prefix + name for name in _find_artwork(files))

        for name in sorted(files):
            if (path := prefix + name) not in skipped:
                self._add_file(path, is_link=name in listing.links)
        subdirectories = (
            self._resolve_link(prefix + name) if name in listing.links else prefix + name
            for name in listing.directories
            if not (name[0] == "." or _SYSTEM_DIRECTORY_PATTERN.fullmatch(name))
            and prefix + name not in skipped
        )
        return list(filter(None, subdirectories))

    def _add_file(self, path: str, *, is_link: bool) -> None:
        suffix = os.path.splitext(path)[1].lower()
        if suffix in SKIP_REASONS_BY_SUFFIX:
            self.listing.found[path] = FileStatus(refusal=SKIP_REASONS_BY_SUFFIX[suffix])
        elif suffix not in _SCANNED_SUFFIXES or (is_link and not self._resolve_link(path)):
            return
        elif suffix in MEDIA_SUFFIXES:
            self.listing.found[path] = self._get_status(path)
        elif suffix in dvd.IMAGE_SUFFIXES:
            self._add_package(Package(dvd.list_title_paths(self._tree, to_path(path)), ()))
        elif path not in self.listing.found and not (status := self._get_status(path)).refusal:
            self.listing.subtitles.append(File(to_path(path), *status[:2]))

    def _add_package(self, package: Package) -> None:
        # A playlist in a subdirectory may be a part of a stream that was found above it.
        paths = [
            path for path in map(str, package.source_paths) if path not in self.listing.skipped
        ]
        self.listing.skipped.update(package.part_paths)
        for path in paths:
            self.listing.found[path] = get_file_status(path, self._tree)

    def _add_atoms(self, directory: str, names: Iterable[str]) -> None:
        """Add any OP-Atom clips. Headers are read only if an MXF file is new or changed."""
        statuses = {
            path: status
            for path in (f"{directory}/{name}" for name in op_atom.list_mxf_names(names))
            if (status := self._get_status(path)) != self._known.get(path)
        }
        clips = {path: self._known[path] for path in self._known_clips[directory]}
        if clips and _sum_statuses(clips.values()) == _sum_statuses(statuses.values()):
            self.listing.found |= clips
            self.listing.skipped.update(statuses)
            return
        parent = to_path(directory)
        headers = (
            op_atom.read_atom_header(self._tree, parent, os.path.basename(path))
            for path in statuses
        )
        package = any(headers) and op_atom.find_package(self._tree, parent)
        # The track files of an IMF or DCP are OP-Atom too.
        if package and self.listing.skipped.isdisjoint(package.part_paths):
            self._add_package(package)

    def _resolve_link(self, link: str) -> str | None:
        if is_inside(target := os.path.realpath(link), self._allowed_root):
            return target
        self.listing.found[link] = FileStatus(refusal=OUTSIDE_ROOT_MESSAGE)
        return None

    def _get_status(self, path: str) -> FileStatus:
        if is_storable_path(path):
            with suppress(OSError):
                return _to_file_status(self._tree.stat_file(*os.path.split(path)))
        return get_file_status(path)


def _sum_statuses(statuses: Iterable[FileStatus]) -> tuple[int, int]:
    """Return the total size and the latest time."""
    sizes, times, _ = zip(FileStatus(), *statuses, strict=True)
    return sum(sizes), max(times)


def _find_artwork(files: list[str]) -> list[str]:
    """Return the images that are cover art for a video or audio file in the same directory."""
    if not (images := [name for name in files if name.lower().endswith(_IMAGE_SUFFIXES)]):
        return []
    stems = {
        stem
        for stem, suffix in map(os.path.splitext, map(str.lower, files))
        if suffix in _TIMED_MEDIA_SUFFIXES
    }
    return [
        name
        for name in images
        if (stem := os.path.splitext(name)[0].lower()) in stems
        or (stems and _ARTWORK_PATTERN.fullmatch(stem))
    ]
