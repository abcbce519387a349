"""IMF compositions (SMPTE ST 2067-3) and DCPs (ST 429-7 and Interop), found by their asset map."""

import posixpath
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from analysis.core.timecode import Timecode
from analysis.sources.source import Resource, Source, Track, join_ranges
from analysis.sources.source_file import read_ranges
from analysis.sources.tree import MAX_RESOURCE_COUNT, FileTree, Package, PackageError, PackageFiles

type Media = Literal["picture", "sound", "subtitles"]

ASSET_MAP_NAMES = ("ASSETMAP.xml", "ASSETMAP")

_DESCRIPTION = "IMF or DCP package"
_MEDIA_BY_TAG: dict[str, Media] = {
    **dict.fromkeys(("MainImageSequence", "MainPicture"), "picture"),
    **dict.fromkeys(("MainAudioSequence", "MainSound"), "sound"),
    **dict.fromkeys(
        (
            *("SubtitlesSequence", "HearingImpairedCaptionsSequence", "ForcedNarrativeSequence"),
            *(
                "MainSubtitle",
                "MainCaption",
                "MainClosedCaption",
                "ClosedCaption",
                "ClosedSubtitle",
            ),
        ),
        "subtitles",
    ),
}
_HEAD_BYTES = 1 << 14
_MAX_DIRECTORY_DEPTH = 3


class _AssetMap(NamedTuple):
    names: dict[str, str]
    """By asset id, the path relative to the package."""
    sizes: dict[str, int]
    """By asset id, as the packing lists state."""
    playlist_names: list[str]


def find_package(tree: FileTree, directory: Path) -> Package | None:
    if not (map_name := _find_asset_map(tree, directory)):
        return None
    files = PackageFiles(tree, directory, _DESCRIPTION)
    try:
        assets = tree.call_cached(_read_asset_map, directory)
        paths = filter(None, map(files.find_path, assets.names.values()))
        return Package([directory / name for name in assets.playlist_names], list(paths))
    except PackageError:
        listing = tree.list_directory(directory)
        parts = [name for name in listing.files if name.lower().endswith(".mxf")]
        return Package(
            [directory / map_name], [f"{directory}/{name}" for name in parts or listing.directories]
        )


def load_source(tree: FileTree, path: Path) -> Source | None:
    """`path` is a composition playlist. An asset map gives the reason that it has no playlist."""
    roots = (each for each in path.parents[:_MAX_DIRECTORY_DEPTH] if _find_asset_map(tree, each))
    if not (root := next(roots, None)):
        return None
    files, assets = PackageFiles(tree, root, _DESCRIPTION), tree.call_cached(_read_asset_map, root)
    playlist = files.read_xml(files.find_file(str(path.relative_to(root))))
    if playlist.tag != "CompositionPlaylist":
        raise files.create_error(f"has no composition playlist in {path.name}")
    is_imf = playlist.find("SegmentList") is not None
    builder = _TrackBuilder(files, assets)
    try:
        if is_imf:
            builder.add_segments(playlist)
        else:
            builder.add_reels(playlist)
        tracks, timecode = builder.build_tracks(), _read_timecode(playlist)
    except (ValueError, ZeroDivisionError) as error:
        raise files.create_error(f"is malformed: {path.name}: {error}") from error
    title = playlist.findtext("ContentTitle") or playlist.findtext("ContentTitleText") or ""
    return files.finish_source(
        Source(
            path,
            tracks=tracks,
            kind="imf" if is_imf else "dcp",
            title=title.strip()[:500],
            timecode=timecode,
        )
    )


class _TrackBuilder:
    def __init__(self, files: PackageFiles, assets: _AssetMap) -> None:
        self._files, self._assets = files, assets
        self._resources: dict[tuple[str, str], list[Resource]] = defaultdict(list)
        self._languages: dict[tuple[str, str], str] = {}
        self._resource_count = 0

    def add_segments(self, playlist: ET.Element) -> None:
        start_s, default_rate = Fraction(), _parse_rate(playlist.findtext("EditRate"))
        for segment in playlist.iterfind("SegmentList/Segment"):
            ends_s = [start_s]
            for sequence in self._iter_known(segment, "SequenceList/*"):
                ends_s.append(start_s)
                key = sequence.tag, sequence.findtext("TrackId", "").strip()
                for item in sequence.iterfind("ResourceList/Resource"):
                    for _ in range(_parse_count(item, "RepeatCount", 1)):
                        ends_s[-1] += self._add_resource(key, item, ends_s[-1], default_rate)
            start_s = max(ends_s)

    def add_reels(self, playlist: ET.Element) -> None:
        start_s = Fraction()
        for reel in playlist.iterfind("ReelList/Reel"):
            durations_s = []
            for item in self._iter_known(reel, "AssetList/*"):
                is_text = _MEDIA_BY_TAG[item.tag] == "subtitles"
                key = item.tag, item.findtext("Language", "").strip() if is_text else ""
                self._languages[key] = key[1]
                durations_s.append(self._add_resource(key, item, start_s, None))
            start_s += max(durations_s, default=0)

    def build_tracks(self) -> tuple[Track, ...]:
        tracks = [
            Track(
                _MEDIA_BY_TAG[key[0]],
                tuple(resources),
                self._languages.get(key, ""),
                is_forced=key[0] == "ForcedNarrativeSequence",
            )
            for key, resources in self._resources.items()
        ]
        if all(track.media == "subtitles" for track in tracks):
            raise ValueError("it has no picture or sound")
        return tuple(sorted(tracks, key=lambda track: track.media))

    def _iter_known(self, parent: ET.Element, path: str) -> Iterator[ET.Element]:
        for element in parent.iterfind(path):
            if element.tag == "MainStereoscopicPicture" or element.find(".//LeftEye") is not None:
                raise self._files.create_error("is stereoscopic, which is not supported")
            if element.tag in _MEDIA_BY_TAG:
                yield element

    def _add_resource(
        self, key: tuple[str, str], item: ET.Element, start_s: Fraction, rate: Fraction | None
    ) -> Fraction:
        """Return the resource's duration."""
        self._resource_count += 1
        if self._resource_count > MAX_RESOURCE_COUNT:
            raise ValueError(f"it has over {MAX_RESOURCE_COUNT:,} resources")
        if item.find("KeyId") is not None:
            raise self._files.create_error("is encrypted")
        asset_id = _parse_id(item.findtext("TrackFileId") or item.findtext("Id"))
        if not (name := self._assets.names.get(asset_id)):
            raise self._files.create_error(
                f"is incomplete: it lacks the asset {asset_id[:60]}, as a supplemental package does"
            )
        source = join_ranges(
            self._files.find_file(name, min_bytes=self._assets.sizes.get(asset_id, 1))
        )
        if not rate or item.find("EditRate") is not None:
            rate = _parse_rate(item.findtext("EditRate"))
        entry = _parse_count(item, "EntryPoint", 0)
        tag = "SourceDuration" if item.find("SourceDuration") is not None else "Duration"
        if item.find(tag) is None:
            count = _parse_count(item, "IntrinsicDuration") - entry
        else:
            count = _parse_count(item, tag)
        if count <= 0:
            raise ValueError(f"a resource of {name} has no duration")
        self._resources[key].append(Resource(source, start_s, count / rate, entry / rate))
        return count / rate


def _find_asset_map(tree: FileTree, directory: Path) -> str | None:
    return next(filter(None, (tree.find_name(directory, name) for name in ASSET_MAP_NAMES)), None)


def _read_asset_map(tree: FileTree, root: Path) -> _AssetMap:
    files, assets = PackageFiles(tree, root, _DESCRIPTION), _AssetMap({}, {}, [])
    document = files.read_xml(files.find_file(_find_asset_map(tree, root) or ""))
    for asset in document.iterfind("AssetList/Asset"):
        text = asset.findtext("ChunkList/Chunk/Path", "").strip().removeprefix("file:///")
        name = files.locate_name(text)
        if not files.find_path(name):  # by the standard it is a URI, but few writers escape it
            name = files.locate_name(unquote(text))
        assets.names[_parse_id(asset.findtext("Id"))] = name
    for name in assets.names.values():
        if posixpath.splitext(name)[1].lower() not in (".xml", ".cpl", ".pkl", ""):
            continue
        file = files.find_file(name)
        head = read_ranges([file], _HEAD_BYTES).replace(b"\0", b"")
        if b"CompositionPlaylist" in head and b"<PackingList" not in head:
            assets.playlist_names.append(file.path.removeprefix(f"{root}/"))
        elif b"PackingList" in head:
            for asset in files.read_xml(file).iterfind("AssetList/Asset"):
                with suppress(ValueError):
                    assets.sizes[_parse_id(asset.findtext("Id"))] = _parse_count(asset, "Size")
    if not assets.playlist_names:
        raise files.create_error("is incomplete: it has no composition playlist")
    return assets


def _read_timecode(playlist: ET.Element) -> Timecode | None:
    if not (label := playlist.findtext("CompositionTimecode/TimecodeStartAddress", "").strip()):
        return None
    is_drop_frame = playlist.findtext("CompositionTimecode/TimecodeDropFrame", "").strip()
    label = label[:8] + (";" if is_drop_frame in ("1", "true") else ":") + label[9:]
    rate = _parse_rate(playlist.findtext("EditRate"))
    label_rate = _parse_count(playlist, "CompositionTimecode/TimecodeRate", round(rate))
    return Timecode.parse(label, rate * label_rate / max(1, round(rate))).convert_rate(rate)


def _parse_id(text: str | None) -> str:
    return (text or "").strip().lower()


def _parse_rate(text: str | None) -> Fraction:
    words = (text or "").split()
    if len(words) != 2 or not all(map(_is_count, words)) or not all(map(int, words)):
        raise ValueError(f"the EditRate {(text or '')[:30]!r} is not like '24 1'")
    return Fraction(*map(int, words))


def _parse_count(parent: ET.Element, tag: str, default: int | None = None) -> int:
    text = parent.findtext(tag, "" if default is None else str(default)).strip()
    if not _is_count(text):
        raise ValueError(f"the {tag} {text[:30]!r} is not a whole number")
    return int(text)


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) <= 15
