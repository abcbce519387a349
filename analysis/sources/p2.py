"""The clips of a P2 card. A clip has the path of its picture file, with `#` after the stem."""

import errno
import posixpath
import xml.etree.ElementTree as ET
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from analysis.sources import op_atom
from analysis.sources.source import Resource, Source, Track, join_ranges
from analysis.sources.tree import FileTree, Package, PackageError, PackageFiles

_DESCRIPTION = "P2 clip"
_CONNECTION = "ClipContent/Relation/Connection"


def is_card(tree: FileTree, directory: Path) -> bool:
    return directory.name.upper() == "CONTENTS" and all(
        tree.find_name(directory, name) for name in ("VIDEO", "AUDIO", "CLIP")
    )


def find_package(tree: FileTree, directory: Path) -> Package | None:
    """A recording that spans several clips is one movie."""
    if not is_card(tree, directory):
        return None
    files = PackageFiles(tree, directory, _DESCRIPTION)
    video = directory / (tree.find_name(directory, "VIDEO") or "")
    names = op_atom.list_mxf_names(tree.list_directory(video).files)
    continuations = set()
    for name in names:
        with suppress(PackageError):
            continuations.add(_get_next_clip(_read_clip(files, posixpath.splitext(name)[0])))
    firsts = [name for name in names if posixpath.splitext(name)[0].upper() not in continuations]
    return Package(
        [video / op_atom.to_clip_name(name) for name in firsts or names[:1]],
        [f"{directory}/{name}" for name in tree.list_directory(directory).directories],
    )


def load_source(tree: FileTree, path: Path) -> Source:
    files, clip = PackageFiles(tree, path.parent.parent, _DESCRIPTION), path.stem[:-1].upper()
    if not files.find_path(f"VIDEO/{clip}.MXF"):
        raise FileNotFoundError(errno.ENOENT, "No such P2 clip", str(path))
    title = _read_clip(files, clip).findtext("ClipContent/ClipMetadata/UserClipName", "").strip()
    resources: dict[int, list[Resource]] = defaultdict(list)
    start_s, seen = Fraction(), set()
    # The rest of a recording may be on another card.
    while clip and clip not in seen and files.find_path(f"VIDEO/{clip}.MXF"):
        seen.add(clip)
        document = _read_clip(files, clip)
        names = [f"VIDEO/{clip}.MXF", *_list_audio_names(files, clip, document)]
        duration_s = None
        for index, name in enumerate(names):
            file = files.find_file(name)
            directory, file_name = posixpath.split(file.path)
            header = op_atom.read_atom_header(tree, path.with_segments(directory), file_name)
            files.find_file(name, min_bytes=header.footer_byte + 1 if header else 1)
            duration_s = duration_s or (header and header.duration_s) or None
            resources[index].append(Resource(join_ranges(file), start_s, duration_s))
        clip = _get_next_clip(document) if duration_s else ""
        start_s += duration_s or 0
    tracks = (Track("sound" if i else "picture", tuple(each)) for i, each in resources.items())
    return files.finish_source(
        Source(path, tracks=tuple(tracks), kind="p2", title=title[:500] or path.stem[:-1])
    )


def _read_clip(files: PackageFiles, clip: str) -> ET.Element:
    return files.read_xml(files.find_file(f"CLIP/{clip}.XML"))


def _get_next_clip(document: ET.Element) -> str:
    name = document.findtext(f"{_CONNECTION}/Next/ClipName", "").strip().upper()
    return name if name.isalnum() else ""


def _list_audio_names(files: PackageFiles, clip: str, document: ET.Element) -> list[str]:
    """Return the channels that the clip's XML lists, and any further ones that exist."""
    listed_count = len(document.findall("ClipContent/EssenceList/Audio"))
    names = (f"AUDIO/{clip}{index:02}.MXF" for index in range(16))
    return [name for i, name in enumerate(names) if i < listed_count or files.find_path(name)]
