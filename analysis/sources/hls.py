"""HLS streams whose playlists and segments lie in one directory tree."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from analysis.sources.source import FileRange, Resource, Source, Track, join_ranges
from analysis.sources.tree import MAX_RESOURCE_COUNT, FileTree, Package, PackageError, PackageFiles

_DESCRIPTION = "HLS stream"
_SEGMENT_SUFFIXES = (".ts", ".m4s", ".aac")
_MAX_VARIANT_COUNT = 200


class _Run(NamedTuple):
    """Segments with continuous timestamps and one initialisation section."""

    ranges: list[FileRange]
    start_s: Fraction
    duration_s: Fraction


def find_package(tree: FileTree, directory: Path) -> Package | None:
    """A playlist that a master names is a part of it. A list of songs is no package."""
    listed, files = tree.list_directory(directory).files, PackageFiles(tree, directory, "stream")
    names, parts, has_error = [], set[str](), False
    for name in sorted(n for n in listed if n.lower().endswith(".m3u8") and n[0] != "."):
        try:
            if b"#EXT-X-" not in files.read_document(files.find_file(name)):
                if sum(map(_is_segment_name, listed)) < 2:
                    continue
                has_error = True
            parts.update(_iter_part_paths(files, name, is_top=True))
        except PackageError:
            has_error = True
        names.append(name)
    if has_error:  # the segments' names are unknown
        parts.update(f"{directory}/{name}" for name in listed if _is_segment_name(name))
    paths = [directory / name for name in names if f"{directory}/{name}" not in parts]
    return Package(paths or [directory / names[0]], parts) if names else None


def load_source(tree: FileTree, path: Path) -> Source:
    """Return the variant with the highest bandwidth, and its renditions of sound and subtitles."""
    tree.stat_file(path.parent, path.name)
    files, name, renditions = PackageFiles(tree, path.parent, _DESCRIPTION), path.name, []
    if variants := (master := _read_playlist(files, name)).playlists:
        best = max(variants, key=lambda variant: variant.stream_info.bandwidth or 0)
        groups = {"AUDIO": best.stream_info.audio, "SUBTITLES": best.stream_info.subtitles}
        renditions = [each for each in master.media if each.group_id == groups.get(each.type, "")]
        name = _locate_uri(files, best.uri, "")
    runs, sounds = _read_runs(files, name), [each for each in renditions if each.type == "AUDIO"]
    is_multiplex = not sounds or not all(each.uri for each in sounds)
    tracks = [Track("multiplex" if is_multiplex else "picture", _to_resources(runs, []))]
    for each in sorted(renditions, key=lambda each: (each.type, each.default != "YES")):
        uri = each.uri and _locate_uri(files, each.uri, "")
        if uri and uri != name and "describes-video" not in (each.characteristics or ""):
            resources = _to_resources(_read_runs(files, uri), runs)
            media: Any = "sound" if each.type == "AUDIO" else "subtitles"
            tracks.append(Track(media, resources, each.language or "", each.forced == "YES"))
    is_generic = path.stem.lower() in ("index", "master", "main", "playlist", "manifest", "stream")
    title = path.parent.name if is_generic else path.stem
    if len(tracks) == len(runs) == 1:
        return files.finish_source(Source(path, tuple(runs[0].ranges), kind="hls", title=title))
    return files.finish_source(Source(path, tracks=tuple(tracks), kind="hls", title=title))


def _read_playlist(files: PackageFiles, name: str) -> Any:
    import m3u8  # slow to import

    data = files.read_document(files.find_file(name))
    if data.count(b"\n") > 4 * MAX_RESOURCE_COUNT:
        raise files.create_error(f"is malformed: {name} has over {4 * MAX_RESOURCE_COUNT:,} lines")
    try:
        playlist = m3u8.loads(data.decode("utf-8-sig"))
    except Exception as error:  # m3u8 raises many types for malformed attributes
        raise files.create_error(f"is malformed: {name} is not a valid playlist") from error
    if len(playlist.playlists) + len(playlist.media) > _MAX_VARIANT_COUNT:
        raise files.create_error(f"is malformed: {name} has over {_MAX_VARIANT_COUNT} variants")
    return playlist


def _iter_part_paths(files: PackageFiles, name: str, *, is_top: bool) -> Iterator[str]:
    playlist = _read_playlist(files, name)
    children = [*playlist.playlists, *playlist.iframe_playlists, *playlist.media] * is_top
    child_uris = {each.uri for each in children}
    for uri in {each.uri for each in (*playlist.segments, *playlist.segment_map)} | child_uris:
        with suppress(PackageError):  # `load_source` reports it, if the chosen variant has it
            relative = _locate_uri(files, uri, posixpath.dirname(name))
            if path := files.find_path(relative):
                yield path
                if uri in child_uris:
                    yield from _iter_part_paths(files, relative, is_top=False)


def _read_runs(files: PackageFiles, name: str) -> list[_Run]:
    playlist, base = _read_playlist(files, name), posixpath.dirname(name)
    if any(key and key.method != "NONE" for key in playlist.keys):
        raise files.create_error("is encrypted")
    if not playlist.segments:
        raise files.create_error(f"is malformed: {name} lists no segment")
    if not (playlist.is_endlist or playlist.playlist_type == "vod"):
        raise files.create_error(f"is still being written: {name} lacks #EXT-X-ENDLIST")
    runs: list[_Run] = []
    header, next_byte = None, 0
    try:
        for segment in playlist.segments:
            section, previous_header = segment.init_section, header
            header = section and _find_range(files, section, base, 0)
            if not runs or segment.discontinuity or header != previous_header:
                start_s = runs[-1].start_s + runs[-1].duration_s if runs else Fraction()
                runs.append(_Run([header] if header else [], start_s, Fraction()))
            part = _find_range(files, segment, base, next_byte)
            next_byte = part.start_byte + part.size_bytes
            runs[-1].ranges.append(part)
            duration_s = runs[-1].duration_s + Fraction(round(segment.duration * 10**6), 10**6)
            runs[-1] = runs[-1]._replace(duration_s=duration_s)
    except (ValueError, TypeError, OverflowError) as error:
        raise files.create_error(f"is malformed: {name} has an invalid segment") from error
    return runs


def _find_range(files: PackageFiles, item: Any, base: str, default_start: int) -> FileRange:
    name = _locate_uri(files, item.uri, base)
    if not item.byterange:
        return files.find_file(name)
    size_text, _, start_text = item.byterange.partition("@")
    start, size = int(start_text or default_start), int(size_text)
    if start < 0 or size <= 0:
        raise ValueError("a byte range is negative")
    return files.find_file(name, min_bytes=start + size).slice_bytes(start, size)


def _to_resources(runs: list[_Run], main_runs: list[_Run]) -> tuple[Resource, ...]:
    """A rendition has the timestamps of the main stream, if it has the same discontinuities."""
    if len(runs) != len(main_runs):
        return tuple(Resource(join_ranges(*r.ranges), r.start_s, r.duration_s) for r in runs)
    return tuple(
        Resource(join_ranges(*run.ranges), *main[1:], clock=join_ranges(*main.ranges))
        for run, main in zip(runs, main_runs, strict=True)
    )


def _locate_uri(files: PackageFiles, uri: str | None, base: str) -> str:
    return files.locate_name(unquote((uri or "").partition("?")[0]), base)


def _is_segment_name(name: str) -> bool:
    stem, suffix = posixpath.splitext(name.lower())
    return suffix in _SEGMENT_SUFFIXES and stem[-1:].isdecimal()
