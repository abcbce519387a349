"""The subtitle tracks inside a movie. One that can't be read is returned with the cause."""

import time
from collections.abc import Callable
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from analysis.backends import RandomAccessFile
from analysis.core.media import MediaInfo
from analysis.decoding.container import open_container, open_media_file
from analysis.decoding.program_stream import PROGRAM_FORMAT, SUBPICTURE_IDS, StreamScanner
from analysis.decoding.streams import get_codec_name, select_service
from analysis.decoding.subtitles import MAX_CUES, Cue, SubtitleTrack, closed_captions
from analysis.decoding.subtitles.closed_captions import ANCILLARY_CODEC, CAPTION_CODEC
from analysis.decoding.subtitles.events import decode_cues
from analysis.decoding.subtitles.languages import choose_language
from analysis.sources.source import SourceLike, to_source

_TEXT_CODECS = {"ass", "mov_text", "srt", "ssa", "subrip", "text", "webvtt"}
_BITMAP_CODECS = {"dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "xsub"}
_BITMAP_MESSAGE = "its subtitles are pictures, which can't be read"
_HEARTBEAT_INTERVAL_S = 1.0
# About five minutes of a DVD, whose subpicture tracks show only in their packets.
_SUBPICTURE_SEARCH_BYTES = 256 << 20


def read_embedded(
    source: SourceLike, info: MediaInfo, heartbeat: Callable[[], None] = lambda: None
) -> list[SubtitleTrack]:
    """A file is read to its end only if it has a text track or closed captions."""
    heartbeat = _limit_rate(heartbeat)
    with open_media_file(source) as file, open_container(file) as container:
        streams = _list_subtitle_streams(container)
        cues, captions = _demux_streams(container, streams, info.origin_s, heartbeat)
        tracks = [
            _describe_track(number, stream, cues.get(stream.index))
            for number, stream in enumerate(streams, 1)
            if get_codec_name(stream) not in (CAPTION_CODEC, ANCILLARY_CODEC)
        ]
        if info.format == PROGRAM_FORMAT and not tracks:
            tracks = _find_subpicture_tracks(file)
    captions = captions or closed_captions.read_video_captions(to_source(source), info, heartbeat)
    return [
        track._replace(language=choose_language([track.language], track.cues))
        for track in (*tracks, *captions)
        if track.cues or track.error_message
    ]


def _list_subtitle_streams(container: InputContainer) -> list[Stream]:
    program = select_service(container).program
    return [
        stream
        for stream in (program.streams if program else container.streams)
        if stream.type == "subtitle" or get_codec_name(stream) in (ANCILLARY_CODEC, "ttml")
    ]


def _demux_streams(
    container: InputContainer, streams: list[Stream], origin_s: float, heartbeat: Callable[[], None]
) -> tuple[dict[int, list[Cue]], list[SubtitleTrack]]:
    """Return the text streams' cues by stream index, and the first caption stream's tracks."""
    cues: dict[int, list[Cue]] = {
        stream.index: [] for stream in streams if get_codec_name(stream) in _TEXT_CODECS
    }
    carriers = (
        each for each in streams if get_codec_name(each) in (CAPTION_CODEC, ANCILLARY_CODEC)
    )
    carrier, captions, end_s = next(carriers, None), closed_captions.CaptionDecoder(), 0.0
    if not (cues or carrier):
        return {}, []
    read_captions = closed_captions.create_packet_reader(carrier, captions) if carrier else None
    with suppress(av.InvalidDataError, av.EOFError):  # keep the cues before the damage
        for packet in container.demux():
            heartbeat()
            if packet.pts is None or not packet.time_base:
                continue
            time_s = float(packet.pts * packet.time_base) - origin_s
            end_s = max(end_s, time_s)
            if packet.stream_index in cues and len(cues[packet.stream_index]) < MAX_CUES:
                cues[packet.stream_index].extend(decode_cues(packet, origin_s))
            elif read_captions and packet.stream is carrier:
                read_captions(time_s, packet)
    return cues, captions.finish(end_s)


def _describe_track(number: int, stream: Stream, cues: list[Cue] | None) -> SubtitleTrack:
    codec = get_codec_name(stream)
    cause = _BITMAP_MESSAGE if codec in _BITMAP_CODECS else "its format can't be read"
    is_forced = Disposition.forced in stream.disposition
    return SubtitleTrack(
        stream.language or "",
        cues or [],
        f"Subtitle track {number} ({codec})",
        is_forced or "forced" in stream.metadata.get("title", "").lower(),
        cause if cues is None else "",
    )


def _find_subpicture_tracks(file: RandomAccessFile) -> list[SubtitleTrack]:
    found = StreamScanner(file).iter_new_streams(_SUBPICTURE_SEARCH_BYTES)
    ids = sorted(stream_id for stream_id, _ in found if stream_id in SUBPICTURE_IDS)
    return [
        SubtitleTrack(name=f"Subtitle track {number} (dvd_subtitle)", error_message=_BITMAP_MESSAGE)
        for number, _ in enumerate(ids, 1)
    ]


def _limit_rate(heartbeat: Callable[[], None]) -> Callable[[], None]:
    reported_at = time.monotonic()

    def call_if_due() -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > _HEARTBEAT_INTERVAL_S:
            reported_at = time.monotonic()
            heartbeat()

    return call_if_due
