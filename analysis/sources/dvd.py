"""DVD-Video titles, from a VIDEO_TS directory or from a disc image.

The longest title has the path of VIDEO_TS.IFO or of the image. Title 2 of `disc.iso` is otherwise
`disc#2.iso`.
"""

import errno
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from analysis.sources.iso9660 import SECTOR_BYTES, list_image_directory
from analysis.sources.source import FileRange, Source
from analysis.sources.source_file import JoinedFile
from analysis.sources.tree import MAX_RESOURCE_COUNT, FileTree, Package, PackageError, PackageFiles

IMAGE_SUFFIXES = (".iso", ".img")

_MANAGER_NAME = "VIDEO_TS.IFO"
_PART_NAME = re.compile(r"(video_ts|vts_\d\d_\d)\.(vob|ifo)", re.IGNORECASE)
_NUMBERED_STEM = re.compile(r"(.*)#([1-9]\d?)", re.DOTALL)
_MAX_TITLE_COUNT, _MAX_VOB_COUNT = 99, 9
# Offsets in the IFO files, and in a navigation pack.
_TITLE_TABLE, _CHAPTER_TABLE, _CHAIN_TABLE = 0xC4, 0xC8, 0xCC
_CHAIN_CELL_COUNT, _CHAIN_CELL_TABLE = 0x03, 0xE8
_INTERLEAVED_UNIT = 0x429
_CELL = struct.Struct(">B7xI8xI")
_ANGLE_BLOCK, _FIRST_IN_BLOCK, _INTERLEAVED = 1, 1, 0x04

type Sectors = tuple[range, ...]


def find_package(tree: FileTree, directory: Path) -> Package | None:
    names = [name for name in tree.list_directory(directory).files if _PART_NAME.fullmatch(name)]
    # A lone VOB outside VIDEO_TS is a movie of its own.
    if len(names) <= (directory.name.upper() != "VIDEO_TS"):
        return None
    path = directory / (tree.find_name(directory, _MANAGER_NAME) or _MANAGER_NAME)
    return Package(list_title_paths(tree, path), [f"{directory}/{name}" for name in names])


def list_title_paths(tree: FileTree, path: Path) -> list[Path]:
    """`path` is VIDEO_TS.IFO or a disc image."""
    with suppress(PackageError, OSError):  # loading `path` raises it again
        _, *others = tree.call_cached(_read_titles, path)
        return [path, *(path.with_stem(f"{path.stem}#{number}") for number in sorted(others))]
    return [path]


def load_source(tree: FileTree, path: Path) -> Source:
    match = _NUMBERED_STEM.fullmatch(path.stem)
    if not match or tree.find_name(path.parent, path.name):
        return next(iter(tree.call_cached(_read_titles, path).values()))
    titles = tree.call_cached(_read_titles, path.with_stem(match[1]))
    if not (source := titles.get(int(match[2]))):
        raise FileNotFoundError(errno.ENOENT, "The DVD has no such title", str(path))
    return source


class _Disc:
    def __init__(self, tree: FileTree, path: Path) -> None:
        self.files = PackageFiles(tree, path.parent, "DVD")
        self._image_files: dict[str, FileRange] | None = None
        self.title = path.stem
        if path.suffix.lower() in IMAGE_SUFFIXES:
            tree.stat_file(path.parent, path.name)  # a missing image is not an incomplete one
            self._image_files = list_image_directory(self.files.find_file(path.name), "VIDEO_TS")
        else:
            is_standard = path.parent.name.upper() == "VIDEO_TS"
            self.title = (path.parent.parent if is_standard else path.parent).name

    def has_file(self, name: str) -> bool:
        if self._image_files is None:
            return bool(self.files.find_path(name))
        return name in self._image_files

    def find_file(self, name: str) -> FileRange:
        if self._image_files is None:
            return self.files.find_file(name)
        if name not in self._image_files:
            raise self.files.create_error(f"is incomplete: {name} is missing")
        return self._image_files[name]

    def read_information(self, name: str, signature: bytes) -> bytes:
        backup = name.replace(".IFO", ".BUP")
        file = self.find_file(backup if not self.has_file(name) and self.has_file(backup) else name)
        if not (data := self.files.read_document(file)).startswith(signature):
            raise self.files.create_error(f"is malformed: {name} is not an IFO file")
        return data


def _read_titles(tree: FileTree, path: Path) -> dict[int, Source]:
    """Return the distinct titles by number, the longest first."""
    disc, title_sets = _Disc(tree, path), {}
    ranges_by_number: dict[int, tuple[FileRange, ...]] = {}
    try:
        manager = disc.read_information(_MANAGER_NAME, b"DVDVIDEO-VMG")
        table = _read_integer(manager, _TITLE_TABLE) * SECTOR_BYTES
        for index in range(min(_read_integer(manager, table, "H"), _MAX_TITLE_COUNT)):
            set_number, number_in_set = struct.unpack_from("6xBB", manager, table + 8 + 12 * index)
            if (prefix := f"VTS_{set_number:02}") not in title_sets:
                title_sets[prefix] = disc.read_information(f"{prefix}_0.IFO", b"DVDVIDEO-VTS")
            names = (f"{prefix}_{number}.VOB" for number in range(1, _MAX_VOB_COUNT + 1))
            last = max((n for n, name in enumerate(names, 1) if disc.has_file(name)), default=1)
            objects = [disc.find_file(f"{prefix}_{n}.VOB") for n in range(1, last + 1)]
            sectors = _list_sectors(title_sets[prefix], number_in_set, objects)
            if max((each.stop for each in sectors), default=0) > _count_sectors(objects):
                raise disc.files.create_error(
                    f"is incomplete or still being copied: {prefix}_{last}.VOB ends too early"
                )
            ranges = tuple(part for each in sectors for part in _slice_sectors(objects, each))
            if ranges and ranges not in ranges_by_number.values():
                ranges_by_number[index + 1] = ranges
    except (struct.error, ValueError) as error:
        raise disc.files.create_error("is malformed: a table in an IFO file is damaged") from error
    if not ranges_by_number:
        raise disc.files.create_error("has no title")
    ordered = sorted(ranges_by_number.items(), key=lambda item: -_count_sectors(item[1]))
    return {
        number: disc.files.finish_source(
            Source(path, ranges, kind="dvd", title=disc.title + f" title {number}" * bool(rank))
        )
        for rank, (number, ranges) in enumerate(ordered)
    }


def _list_sectors(title_set: bytes, number: int, objects: Sequence[FileRange]) -> Sectors:
    """Return the sectors that a title plays in its first angle, with adjacent runs merged."""
    runs: list[range] = []
    cells = (c for chain in _list_chains(title_set, number) for c in _iter_cells(title_set, chain))
    for flags, first, last in cells:
        if first > last or len(runs) > MAX_RESOURCE_COUNT:
            raise ValueError("a cell is out of range")
        if flags >> 4 & 3 == _ANGLE_BLOCK and flags >> 6 != _FIRST_IN_BLOCK:
            continue
        cell = range(first, last + 1)
        for run in _iter_interleaved_units(objects, cell) if flags & _INTERLEAVED else [cell]:
            is_adjacent = runs and runs[-1].stop == run.start
            runs.append(range(runs.pop().start, run.stop) if is_adjacent else run)
    return tuple(runs)


def _list_chains(title_set: bytes, number: int) -> list[int]:
    """Return the numbers of the program chains that the title's chapters lie in."""
    table = _read_integer(title_set, _CHAPTER_TABLE) * SECTOR_BYTES
    title_count, last_byte = struct.unpack_from(">H2xI", title_set, table)
    if not 1 <= number <= title_count:
        raise ValueError("a title is out of range")
    offsets = [*struct.unpack_from(f">{title_count}I", title_set, table + 8), last_byte + 1]
    chapters = range(offsets[number - 1], offsets[number] - 3, 4)[:999]
    return list(dict.fromkeys(_read_integer(title_set, table + each, "H") for each in chapters))


def _iter_cells(title_set: bytes, chain_number: int) -> Iterator[tuple[int, int, int]]:
    table = _read_integer(title_set, _CHAIN_TABLE) * SECTOR_BYTES
    if not 1 <= chain_number <= _read_integer(title_set, table, "H"):
        raise ValueError("a program chain is out of range")
    chain = table + _read_integer(title_set, table + 8 * chain_number + 4)
    cells = chain + _read_integer(title_set, chain + _CHAIN_CELL_TABLE, "H")
    for index in range(_read_integer(title_set, chain + _CHAIN_CELL_COUNT, "B")):
        yield _CELL.unpack_from(title_set, cells + index * _CELL.size)


def _iter_interleaved_units(objects: Sequence[FileRange], cell: range) -> Iterator[range]:
    """Angles and branches alternate on the disc. Each unit's first pack points to the next unit."""
    with closing(JoinedFile(objects)) as file:
        start = cell.start
        while start < cell.stop:
            pointers = file.read_at(8, start * SECTOR_BYTES + _INTERLEAVED_UNIT)
            last_offset, next_offset = struct.unpack(">II", pointers)
            if not last_offset:
                yield range(start, cell.stop)
                return
            yield range(start, min(start + last_offset + 1, cell.stop))
            if next_offset <= last_offset:
                return
            start += next_offset


def _slice_sectors(objects: Sequence[FileRange], sectors: range) -> Iterator[FileRange]:
    start, end = sectors.start * SECTOR_BYTES, sectors.stop * SECTOR_BYTES
    for file in objects:
        if start < file.size_bytes and end > 0:
            yield file.slice_bytes(max(start, 0), end - max(start, 0))
        start, end = start - file.size_bytes, end - file.size_bytes


def _count_sectors(ranges: Sequence[FileRange]) -> int:
    return sum(each.size_bytes for each in ranges) // SECTOR_BYTES


def _read_integer(data: bytes, offset: int, code: str = "I") -> int:
    return struct.unpack_from(f">{code}", data, offset)[0]
