"""Numbered images, with the WAV files beside them. `reel.0001.dpx` is a frame of `reel.#.dpx`."""

import errno
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

from analysis.sources.source import Resource, Source, Track, join_ranges
from analysis.sources.tree import FileTree, Package, PackageFiles

MIN_FRAMES = 10
CODECS_BY_SUFFIX = {
    ".bmp": "bmp",
    ".dpx": "dpx",
    ".exr": "exr",
    ".png": "png",
    ".tga": "targa",
    **dict.fromkeys((".j2c", ".j2k", ".jp2"), "jpeg2000"),
    **dict.fromkeys((".jpeg", ".jpg"), "mjpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".ari", ".cin", ".dng"), ""),
}

# Consecutive frames compress to nearly the same size, unlike consecutive photos.
_FRAME_SIZE_STEP = 0.05
_FRAME_ONLY_SUFFIXES = {".ari", ".cin", ".dpx", ".exr", ".j2c", ".j2k"}
_NUMBERED = re.compile(
    rf"(|.*\D)(\d{{1,12}})({'|'.join(map(re.escape, CODECS_BY_SUFFIX))})", re.IGNORECASE | re.DOTALL
)
_CAMERA = re.compile(r"(_?(img|dsc|mg|dji|gopr|pict|pxl|sam)[a-z]?|p|photo|picture|scan)[\W_\d]*")
_AUDIO_SUFFIXES = (".wav", ".bwf", ".rf64", ".w64")
_SEPARATORS = " ._-"

type Frames = list[tuple[int, str]]


def find_package(tree: FileTree, directory: Path) -> Package | None:
    sequences, parts = tree.call_cached(_find_sequences, directory), []
    for name, frames in sequences.items():
        parts += [*(frame for _, frame in frames), *_list_audio_names(tree, directory / name)]
    paths = [directory / name for name in sequences]
    return Package(paths, [f"{directory}/{name}" for name in parts]) if paths else None


def load_source(tree: FileTree, path: Path) -> Source:
    if not (frames := tree.call_cached(_find_sequences, path.parent).get(path.name)):
        raise FileNotFoundError(errno.ENOENT, "No such image sequence", str(path))
    files = PackageFiles(tree, path.parent, "image sequence")
    if not (codec := CODECS_BY_SUFFIX[path.suffix.lower()]):
        raise files.create_error(f"is of {path.suffix} files, which can't be decoded")
    for (before, _), (after, name) in pairwise(frames):
        if after == before:
            raise files.create_error(f"is malformed: {name} repeats the frame number {after}")
        if after != before + 1:
            raise files.create_error(
                f"is incomplete or still being copied: frame {before + 1} is missing"
            )
    images = Source(path, tuple(files.find_file(name) for _, name in frames), frame_codec=codec)
    sounds = (join_ranges(files.find_file(name)) for name in _list_audio_names(tree, path))
    tracks = (
        Track("picture", (Resource(images),)),
        *(Track("sound", (Resource(sound),)) for sound in sounds),
    )
    title = _get_prefix(path) or path.parent.name
    return files.finish_source(Source(path, tracks=tracks, kind="image-sequence", title=title))


def parse_frame_number(name: str) -> int:
    match = _NUMBERED.fullmatch(name)
    return int(match[2]) if match else 0


def _find_sequences(tree: FileTree, directory: Path) -> dict[str, Frames]:
    runs: dict[tuple[str, str], Frames] = defaultdict(list)
    for name in tree.list_directory(directory).files:
        if (match := _NUMBERED.fullmatch(name)) and name[0] != ".":
            runs[match[1], match[3]].append((int(match[2]), name))

    def get_size(name: str) -> int:
        return tree.stat_file(directory, name).size_bytes

    return {
        f"{prefix}#{suffix}": frames
        for (prefix, suffix), run in runs.items()
        if _is_sequence(prefix, suffix, frames := sorted(run), get_size)
    }


def _is_sequence(prefix: str, suffix: str, frames: Frames, get_size: Callable[[str], int]) -> bool:
    if suffix.lower() in _FRAME_ONLY_SUFFIXES:
        return len(frames) > 1
    if len(frames) < MIN_FRAMES or _CAMERA.fullmatch(prefix.lower()):
        return False
    if median(after - before for (before, _), (after, _) in pairwise(frames)) != 1:
        return False
    sizes = (get_size(name) for _, name in frames[:100])
    return median(abs(a - b) / max(a, b, 1) for a, b in pairwise(sizes)) < _FRAME_SIZE_STEP


def _list_audio_names(tree: FileTree, path: Path) -> list[str]:
    """Return the WAV files that are named like the sequence, or all if it is the only one."""
    names = sorted(
        name
        for name in tree.list_directory(path.parent).files
        if name.lower().endswith(_AUDIO_SUFFIXES) and name[0] != "."
    )
    pattern = re.compile(rf"{re.escape(_get_prefix(path))}[{_SEPARATORS}]", re.IGNORECASE)
    matching = list(filter(pattern.match, names))
    is_alone = len(tree.call_cached(_find_sequences, path.parent)) == 1
    return matching or (names if is_alone else [])


def _get_prefix(path: Path) -> str:
    return path.stem.removesuffix("#").rstrip(_SEPARATORS)
