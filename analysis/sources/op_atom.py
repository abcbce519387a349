"""OP-Atom MXF, which has a file for each track, as Avid systems write it.

A clip has the path of its first file, with `#` after the stem.
"""

import errno
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from analysis.sources.headers import mxf
from analysis.sources.source import FileRange, Resource, Source, Track, join_ranges
from analysis.sources.source_file import read_ranges
from analysis.sources.tree import FileTree, Package, PackageFiles

_MAX_DURATION_DIFFERENCE_S = 0.1


class _Atom(NamedTuple):
    name: str
    header: mxf.AtomHeader


def find_package(tree: FileTree, directory: Path) -> Package | None:
    clips = tree.call_cached(_group_atoms, directory)
    parts = [f"{directory}/{atom.name}" for atoms in clips.values() for atom in atoms]
    return Package([directory / name for name in clips], parts) if clips else None


def load_source(tree: FileTree, path: Path) -> Source:
    if not (atoms := tree.call_cached(_group_atoms, path.parent).get(path.name)):
        raise FileNotFoundError(errno.ENOENT, "No such OP-Atom clip", str(path))
    files, header = PackageFiles(tree, path.parent, "OP-Atom clip"), atoms[0].header
    if len(atoms) < header.track_count:
        raise files.create_error(
            "is incomplete or still being copied: "
            f"it has {len(atoms)} of {header.track_count} files"
        )
    tracks = (
        Track(
            "picture" if each.is_picture else "sound",
            (Resource(join_ranges(files.find_file(name, min_bytes=each.footer_byte + 1))),),
        )
        for name, each in atoms
    )
    title = header.name or posixpath.splitext(atoms[0].name)[0]
    return files.finish_source(Source(path, tracks=tuple(tracks), kind="op-atom", title=title))


def to_clip_name(file_name: str) -> str:
    stem, suffix = posixpath.splitext(file_name)
    return f"{stem}#{suffix}"


def read_atom_header(tree: FileTree, directory: Path, name: str) -> mxf.AtomHeader | None:
    """Return None unless the file is OP-Atom. Any other costs one small read."""
    with suppress(FileNotFoundError, PermissionError):
        status = tree.stat_file(directory, name)
        if status.is_regular and not status.is_archived:
            ranges = [FileRange(f"{directory}/{name}", status, 0, status.size_bytes)]
            tree.heartbeat()
            return mxf.read_atom_header(lambda size: read_ranges(ranges, size))
    return None


def list_mxf_names(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name.lower().endswith(".mxf") and name[0] != ".")


def _group_atoms(tree: FileTree, directory: Path) -> dict[str, list[_Atom]]:
    """Return the files of each clip that has several, or lacks some, with the picture first."""
    by_package: dict[bytes, list[_Atom]] = defaultdict(list)
    for name in list_mxf_names(tree.list_directory(directory).files):
        if header := read_atom_header(tree, directory, name):
            by_package[header.material_id].append(_Atom(name, header))
    groups: list[list[_Atom]] = []
    for atoms in by_package.values():
        atoms.sort(key=lambda atom: (not atom.header.is_picture, atom.header.track_id, atom.name))
        is_one_clip = not (len(atoms) > 1 and atoms[1].header.is_picture)
        groups += [atoms] if is_one_clip else ([atom] for atom in atoms)
    # Some writers give each file an id of its own. Sound then joins a picture of its duration.
    loose = [atoms for atoms in groups if atoms[0].header.track_count <= 1]
    pictures = [atoms for atoms in loose if atoms[0].header.is_picture and len(atoms) == 1]
    for sounds in loose:
        if not sounds[0].header.is_picture and (picture := _find_picture(sounds[0], pictures)):
            picture += sounds
            sounds.clear()
    return {
        to_clip_name(atoms[0].name): atoms
        for atoms in groups
        if atoms and max(len(atoms), atoms[0].header.track_count) > 1
    }


def _find_picture(sound: _Atom, pictures: list[list[_Atom]]) -> list[_Atom] | None:
    """Return the clip of the same duration whose name is most alike, unless two are."""
    by_prefix: dict[int, list[list[_Atom]]] = defaultdict(list)
    for atoms in pictures:
        if abs(atoms[0].header.duration_s - sound.header.duration_s) <= _MAX_DURATION_DIFFERENCE_S:
            pairs = enumerate(zip(atoms[0].name, sound.name, strict=False))
            by_prefix[next((i for i, (a, b) in pairs if a != b), len(sound.name))].append(atoms)
    best = by_prefix[max(by_prefix, default=0)]
    return best[0] if len(best) == 1 else None
