"""Blu-ray playlists in a BDMV directory."""

import struct
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from analysis.sources.source import Resource, Source, Track, join_ranges
from analysis.sources.tree import FileTree, Package, PackageError, PackageFiles

_DESCRIPTION = "Blu-ray"
_CLOCK_HZ = 45_000
# A play item's size, clip name, and first and last times.
_PLAY_ITEM = struct.Struct(">H5s7xII")
# A menu's background repeats one clip many times.
_MAX_REPEAT_COUNT = 3
_SOURCE_PACKET_BYTES = 192
_CLIP_PACKET_COUNT = struct.Struct(">56xI")


class _PlayItem(NamedTuple):
    clip: str
    in_s: Fraction
    out_s: Fraction


def find_package(tree: FileTree, directory: Path) -> Package | None:
    # A camcorder's BDMV has INDEX.BDM instead, and each of its clips is whole.
    index_name = tree.find_name(directory, "index.bdmv")
    if not index_name and (
        directory.name.upper() != "BDMV" or tree.find_name(directory, "INDEX.BDM")
    ):
        return None
    paths: dict[object, Path] = {}
    if playlists := tree.find_name(directory, "PLAYLIST"):
        for name in sorted(tree.list_directory(directory / playlists).files):
            if name.lower().endswith(".mpls") and not name.startswith("."):
                path = directory / playlists / name
                key: object = path
                with suppress(PackageError):  # loading it raises that again
                    key = items = _read_items(PackageFiles(tree, directory, _DESCRIPTION), path)
                    if max(Counter(items).values()) > _MAX_REPEAT_COUNT:
                        continue
                paths.setdefault(key, path)
    return Package(
        list(paths.values()) or [directory / (index_name or "index.bdmv")],
        [f"{directory}/{name}" for name in tree.list_directory(directory).directories],
    )


def load_source(tree: FileTree, path: Path) -> Source:
    if path.suffix.lower() == ".bdmv":
        raise PackageError(f"the {_DESCRIPTION} is incomplete: it has no playlist")
    tree.stat_file(path.parent, path.name)
    root = path.parent.parent
    files, resources, start_s = PackageFiles(tree, root, _DESCRIPTION), [], Fraction()
    for clip, in_s, out_s in _read_items(files, path):
        stream = files.find_file(f"STREAM/{clip}.m2ts", min_bytes=_read_clip_size(files, clip))
        resources.append(
            Resource(join_ranges(stream), start_s, out_s - in_s, entry_timestamp_s=in_s)
        )
        start_s += out_s - in_s
    disc_name = (root.parent if root.name.upper() == "BDMV" else root).name
    track = Track("multiplex", tuple(resources))
    return files.finish_source(
        Source(path, tracks=(track,), kind="bluray", title=f"{disc_name} {path.stem}")
    )


def _read_items(files: PackageFiles, path: Path) -> tuple[_PlayItem, ...]:
    data, items = files.read_document(files.find_file(f"{path.parent.name}/{path.name}")), []
    with suppress(struct.error):
        signature, start = struct.unpack_from(">4s4xI", data)
        (item_count,), offset = struct.unpack_from(">6xH", data, start), start + 10
        for _ in range(item_count):
            size, clip, *ticks = _PLAY_ITEM.unpack_from(data, offset)
            if not clip.isalnum() or ticks[0] >= ticks[1]:
                break
            items.append(_PlayItem(clip.decode(), *(Fraction(each, _CLOCK_HZ) for each in ticks)))
            offset += 2 + size
        if signature == b"MPLS" and 0 < len(items) == item_count:
            return tuple(items)
    raise files.create_error(f"is malformed: {path.name} is not a valid playlist")


def _read_clip_size(files: PackageFiles, clip: str) -> int:
    """Return the size that the clip's information file states, or 1 if there is none."""
    with suppress(PackageError, struct.error):
        data = files.read_document(files.find_file(f"CLIPINF/{clip}.clpi"))
        if data.startswith(b"HDMV"):
            return max(1, _CLIP_PACKET_COUNT.unpack_from(data)[0] * _SOURCE_PACKET_BYTES)
    return 1
