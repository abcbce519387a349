"""Probing of one container's properties before it is decoded."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Stream

from analysis.backends import RandomAccessFile
from analysis.core.errors import MediaError
from analysis.core.media import ContentKind, MediaInfo
from analysis.core.timecode import Timecode
from analysis.decoding.container import get_format, open_container, open_media_file
from analysis.decoding.demux import MAX_STREAMS
from analysis.decoding.frames import check_pixel_count
from analysis.decoding.image import read_image
from analysis.decoding.source_timecode import DEFAULT_RATE, MAX_RATE, MIN_RATE, read_source_timecode
from analysis.decoding.stated_duration import read_stated_duration_s
from analysis.decoding.streams import find_named_streams, get_codec_name, select_service
from analysis.decoding.transport import TRANSPORT_FORMAT, iter_transport_parts
from analysis.sources.encryption import check_unencrypted
from analysis.sources.source import Source

_VIDEO_SEARCH_BYTES = 32 << 20
_FIRST_FRAME_PACKETS = 2000
# A shorter audio lead is encoder delay, or the uneven start of a recording.
_AUDIO_LEAD_S = 2.0
# FFmpeg renders these text formats as video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}


def probe_stream(source: Source, audio_track_numbers: Sequence[int] = ()) -> MediaInfo:
    """Return the properties of a source without tracks."""
    if not source.ranges and (still := read_image(source.path)):
        return still.info
    with open_media_file(source) as file, _open_unencrypted(source, file) as container:
        if (count := len(container.streams)) > MAX_STREAMS:
            raise MediaError(f"the file has {count} tracks; the limit is {MAX_STREAMS}")
        if get_format(container) == TRANSPORT_FORMAT:
            info = _probe_transport_stream(file, audio_track_numbers)
        else:
            info = _probe_container(container, file, audio_track_numbers)
        if not info or container.format.name in _TEXT_FORMATS:
            raise MediaError("the file holds no picture or sound that can be decoded")
        declared_s = container.duration / av.time_base if container.duration else None
        return replace(info, declared_s=declared_s)


def _open_unencrypted(source: Source, file: RandomAccessFile) -> InputContainer:
    if source.ranges:
        check_unencrypted(file)
    return open_container(file)


def _probe_transport_stream(
    file: RandomAccessFile, audio_track_numbers: Sequence[int]
) -> MediaInfo | None:
    """A recording may begin just before its PIDs change, so the video may be in a later part."""
    first = None
    for part, container in iter_transport_parts(file):
        info = _probe_container(container, file, () if first else audio_track_numbers)
        if info and info.kind != "sound":
            if not first:
                return info
            return replace(
                info,
                origin_s=first.origin_s,
                sound_codec=first.sound_codec,
                sound_streams=first.sound_streams,
            )
        first = first or info
        if not part.has_end_before(_VIDEO_SEARCH_BYTES):
            break
    return first


def _probe_container(
    container: InputContainer, file: RandomAccessFile, audio_track_numbers: Sequence[int]
) -> MediaInfo | None:
    """Return None if it holds no video or audio that can be decoded."""
    service = select_service(container)
    video, audio_streams = (
        service.main_video,
        [audio for audio in service.audio_streams if audio.cctx],
    )
    if video and video.cctx:
        check_pixel_count(video.cctx.width, video.cctx.height)
    first = _decode_first_frame(container, video) if video else None
    if not (first or audio_streams):
        return None
    if not first:
        video = None
    turns = round(first.rotation / 90) % 4 if first else 0
    width, height = _get_display_size(video, first, turns) if video and first else (None, None)
    rate = _get_frame_rate(video) if video else None
    timecode = read_source_timecode(container, file, rate)
    named = find_named_streams(service.audio_streams, audio_track_numbers) if audio_streams else []
    return MediaInfo(
        kind=_detect_kind(container, video),
        container=container.format.name,
        picture_codec=get_codec_name(video) if video else None,
        sound_codec=get_codec_name(audio_streams[0]) if audio_streams else None,
        width=width,
        height=height,
        quarter_turns=turns,
        timecode=timecode or Timecode(rate or DEFAULT_RATE),
        has_timecode=timecode is not None,
        origin_s=_get_origin_s(first, audio_streams[0] if audio_streams else None),
        declared_s=None,
        sound_streams=tuple(named or (audio.index for audio in audio_streams)),
        stated_s=read_stated_duration_s(container, file),
    )


def _decode_first_frame(container: InputContainer, stream: av.VideoStream) -> av.VideoFrame | None:
    for packet in islice(container.demux(stream), _FIRST_FRAME_PACKETS):
        with suppress(av.FFmpegError):
            if stream.cctx and (frames := packet.decode()):
                return frames[0]
    return None


def _detect_kind(container: InputContainer, video: av.VideoStream | None) -> ContentKind:
    if not video:
        return "sound"
    is_image = container.format.name.endswith("_pipe") or video.frames == 1
    return "still" if is_image and not container.streams.audio else "video"


def _get_display_size(stream: av.VideoStream, frame: av.VideoFrame, turns: int) -> tuple[int, int]:
    width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
    return (frame.height, width) if turns % 2 else (width, frame.height)


def _get_frame_rate(stream: av.VideoStream) -> Fraction:
    rates = (rate for rate in (stream.guessed_rate, stream.average_rate) if rate)
    return next((Fraction(r.num, r.den) for r in rates if MIN_RATE <= r <= MAX_RATE), DEFAULT_RATE)


def _get_origin_s(first: av.VideoFrame | None, audio: Stream | None) -> float:
    audio_s = None
    if audio and audio.start_time is not None and audio.time_base:
        audio_s = float(audio.start_time * audio.time_base)
    if first is None or first.time is None:
        return audio_s or 0.0
    if audio_s is not None and first.time - audio_s > _AUDIO_LEAD_S:
        return audio_s
    return first.time
