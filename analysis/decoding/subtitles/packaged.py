"""The subtitles of any source: those inside its streams, and a package's own subtitle tracks."""

import re
from collections.abc import Callable, Iterable, Sequence

from analysis.core.errors import MediaError, ReadError
from analysis.core.text_encoding import decode_text
from analysis.decoding.probe import probe_media
from analysis.decoding.subtitles import MAX_CUES, Cue, SubtitleTrack, broadcast, cinema, subrip
from analysis.decoding.subtitles.embedded import read_embedded
from analysis.decoding.subtitles.languages import choose_language
from analysis.decoding.track_reader import probe_resource
from analysis.sources.headers import mxf
from analysis.sources.source import Resource, Source, Track
from analysis.sources.source_file import open_source_file, read_ranges
from analysis.sources.tree import MAX_DOCUMENT_BYTES, parse_xml

_TIMESTAMP_MAP = re.compile(r"X-TIMESTAMP-MAP=(?=.*MPEGTS:(\d{1,15}))(?=.*LOCAL:([\d:.]{5,20}))")
_MPEG_CLOCK_HZ = 90_000
# A map that puts the subtitles further from the picture's clock assumes another stream.
_MAX_CLOCK_OFFSET_S = 3600


def read_subtitles(source: Source, heartbeat: Callable[[], None]) -> list[SubtitleTrack]:
    if not source.tracks:
        info = probe_media(source)
        return [] if info.kind == "still" else read_embedded(source, info, heartbeat)
    texts = [track for track in source.tracks if track.media == "subtitles"]
    return [
        *_read_embedded_tracks(source, heartbeat),
        *(_read_track(source, track, number, heartbeat) for number, track in enumerate(texts, 1)),
    ]


def _read_embedded_tracks(package: Source, heartbeat: Callable[[], None]) -> list[SubtitleTrack]:
    """Join the tracks of the same name in the picture's resources."""
    tracks: dict[str, SubtitleTrack] = {}
    for resource in package.media_tracks[0].resources:
        if resource.source.frame_codec:
            continue
        info = probe_resource(package, resource.source)
        entry_s = resource.get_entry_s(info.origin_s)
        for track in read_embedded(resource.source, info, heartbeat):
            earlier = tracks.get(track.name, track._replace(cues=()))
            cues = [*earlier.cues, *_place_cues(track.cues, resource, entry_s)]
            tracks[track.name] = earlier._replace(cues=cues[:MAX_CUES])
    return list(tracks.values())


def _read_track(
    package: Source, track: Track, number: int, heartbeat: Callable[[], None]
) -> SubtitleTrack:
    cues: list[Cue] = []
    tags, error_message = [track.language], ""
    for resource in track.resources:
        heartbeat()
        try:
            if package.kind == "hls":
                part = _read_segments(package, resource, heartbeat)
            else:
                part = _read_document(resource.source)
        except ReadError:
            raise
        except (MediaError, ValueError) as error:
            error_message = f"{resource.source.path.name}: {error}"
        else:
            tags.append(part.language)
            cues += _place_cues(part.cues, resource, float(resource.entry_s))[
                : MAX_CUES - len(cues)
            ]
    name = f"Package subtitles {number}"
    return SubtitleTrack(choose_language(tags, cues), cues, name, track.is_forced, error_message)


def _read_document(source: Source) -> SubtitleTrack:
    with open_source_file(source) as file:
        if not (extent := mxf.find_timed_text(file)):
            raise MediaError("it holds no timed text that can be read")
        if extent.stop - extent.start > MAX_DOCUMENT_BYTES:
            raise MediaError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
        data = file.read_at(len(extent), extent.start)
    if (root := parse_xml(data)).tag in cinema.ROOT_TAGS:
        return cinema.parse_cinema_subtitles(root)
    return broadcast.parse_timed_text(decode_text(data, None, errors="replace")[0])


def _read_segments(
    package: Source, resource: Resource, heartbeat: Callable[[], None]
) -> SubtitleTrack:
    """Read WebVTT segments. A cue that spans several is repeated in each."""
    origin_s = probe_resource(package, resource.clock).origin_s if resource.clock else None
    cues: dict[Cue, None] = {}
    for segment in resource.source.ranges:
        heartbeat()
        text = read_ranges([segment], MAX_DOCUMENT_BYTES).decode("utf-8-sig", "replace")
        shift_s = 0.0
        if origin_s is not None and (match := _TIMESTAMP_MAP.search(text[:1000])):
            fields = reversed(match[2].split(":"))
            local_s = sum(float(field) * 60**power for power, field in enumerate(fields))
            offset_s = int(match[1]) / _MPEG_CLOCK_HZ - origin_s - local_s
            shift_s = offset_s if abs(offset_s) < _MAX_CLOCK_OFFSET_S else 0
        elif not resource.source.ranges[0].path.lower().endswith((".vtt", ".webvtt")):
            raise MediaError("its format can't be read")
        cues |= dict.fromkeys(_shift_cues(subrip.parse_subtitles(text), shift_s))
    return SubtitleTrack(cues=list(cues))


def _place_cues(cues: Sequence[Cue], resource: Resource, entry_s: float) -> list[Cue]:
    """Return the cues that `resource` shows, in movie time."""
    start_s, end_s = float(resource.start_s), resource.end_s
    return [
        Cue(max(cue.start_s, start_s), min(cue.end_s, end_s), cue.text)
        for cue in _shift_cues(cues, start_s - entry_s)
        if cue.end_s > start_s and cue.start_s < end_s
    ]


def _shift_cues(cues: Iterable[Cue], shift_s: float) -> list[Cue]:
    return [Cue(round(a + shift_s, 6), round(b + shift_s, 6), text) for a, b, text in cues]
