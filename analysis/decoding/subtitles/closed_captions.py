"""CEA-608 captions: in the video's frames, in a QuickTime track, or in MXF ancillary data."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import batched, islice

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer
from av.stream import Stream
from av.subtitles.codeccontext import SubtitleCodecContext

from analysis.core.media import VIDEO_STREAM, MediaInfo
from analysis.decoding.clock import ContainerClock
from analysis.decoding.container import BROADCAST_FORMATS, open_media, open_media_file
from analysis.decoding.coverage import DecodeCoverage
from analysis.decoding.demux import Demuxer
from analysis.decoding.streams import (
    decode_packet,
    get_codec_name,
    get_decoder_key,
    get_timestamp_s,
    select_service,
)
from analysis.decoding.subtitles import MAX_CUES, SubtitleTrack, strip_markup
from analysis.decoding.subtitles.events import iter_event_texts
from analysis.decoding.subtitles.screens import Screen, merge_screens
from analysis.decoding.tuning import MPEG2, enable_threading
from analysis.sources.source import Source

CAPTION_CODEC, ANCILLARY_CODEC = "eia_608", "smpte_436m_anc"

type PacketReader = Callable[[float, av.Packet], None]

_CARRIER_CODECS = {MPEG2, "h264", "hevc"}
_CHANNELS_BY_FIELD = {"first": "CC1", "second": "CC3"}
_TIME_BASE = Fraction(1, 1_000_000)
_CAPTION_FRAME_S = 1001 / 30_000
_SAMPLE_POSITIONS = (0, 0.25, 0.5, 0.75)
_SAMPLE_FRAMES, _MAX_SAMPLE_PACKETS = 3, 300
# "Erase displayed memory" in each field, which makes the decoder emit the last screen.
_ERASE_SCREEN = bytes.fromhex("fc942c fd152c")


class CaptionDecoder:
    """Takes the caption bytes of each frame in presentation order, and decodes both fields."""

    def __init__(self) -> None:
        self._codecs = {field: _create_codec(field) for field in _CHANNELS_BY_FIELD}
        self._screens: dict[str, list[Screen]] = {field: [] for field in _CHANNELS_BY_FIELD}

    def add_data(self, time_s: float, data: bytes) -> None:
        packet = av.Packet(data)
        packet.pts, packet.time_base = round(time_s / _TIME_BASE), _TIME_BASE
        for field, codec in self._codecs.items():
            with suppress(av.FFmpegError):
                if (decoded := codec.decode2(packet)) and len(self._screens[field]) < MAX_CUES:
                    rows = [
                        strip_markup(row)
                        for text in iter_event_texts(decoded)
                        for row in text.split(r"\N")
                    ]
                    self._screens[field].append(Screen(decoded.pts / av.time_base, time_s, rows))

    def finish(self, end_s: float) -> list[SubtitleTrack]:
        self.add_data(end_s, _ERASE_SCREEN)
        return [
            SubtitleTrack(cues=cues, name=f"Closed captions ({_CHANNELS_BY_FIELD[field]})")
            for field, screens in self._screens.items()
            if (cues := merge_screens(screens))
        ]


def create_packet_reader(stream: Stream, captions: CaptionDecoder) -> PacketReader:
    """Return a function that adds a packet of a caption or ancillary stream to `captions`."""

    def read_sample(time_s: float, packet: av.Packet) -> None:
        # A QuickTime sample holds a run of frames, with one triplet a frame for each field.
        frame_counts: Counter[int] = Counter()
        for triplet in map(bytes, batched(bytes(packet), 3, strict=False)):
            captions.add_data(time_s + frame_counts[triplet[0]] * _CAPTION_FRAME_S, triplet)
            frame_counts[triplet[0]] += 1

    def read_ancillary_data(time_s: float, packet: av.Packet) -> None:
        with suppress(av.FFmpegError):
            for unwrapped in unwrapper.filter(packet):
                captions.add_data(time_s, bytes(unwrapped))

    if get_codec_name(stream) == CAPTION_CODEC:
        return read_sample
    unwrapper = BitStreamFilterContext("smpte436m_to_eia608", stream)
    return read_ancillary_data


def read_video_captions(
    source: Source, info: MediaInfo, heartbeat: Callable[[], None]
) -> list[SubtitleTrack]:
    """Decode the whole video, but only if sample frames carry caption data."""
    with open_media(source) as container:
        if not _has_caption_data(container):
            return []
    captions, time_s, frame_s = CaptionDecoder(), 0.0, float(1 / info.timecode.rate)
    clock = ContainerClock(info.origin_s, may_jump=info.format in BROADCAST_FORMATS)
    for frame in _iter_frames(source, info, heartbeat):
        time_s = clock.convert_timestamp(VIDEO_STREAM, get_timestamp_s(frame), frame_s)
        if data := _get_caption_data(frame):
            captions.add_data(time_s, data)
    return captions.finish(time_s + frame_s)


def _create_codec(field: str) -> SubtitleCodecContext:
    codec = av.CodecContext.create(CAPTION_CODEC, "r")
    assert isinstance(codec, SubtitleCodecContext)
    codec.options["data_field"] = field
    codec.pkt_timebase = _TIME_BASE
    return codec


def _has_caption_data(container: InputContainer) -> bool:
    """An encoder that carries captions pads every frame, even where nothing is said."""
    video = select_service(container).main_video
    if not (video and video.cctx and get_codec_name(video) in _CARRIER_CODECS):
        return False
    _configure_decoder(video)
    for position in _SAMPLE_POSITIONS:
        with suppress(av.FFmpegError):
            if position:
                offset = round(position * (container.duration or 0))
                container.seek((container.start_time or 0) + offset)
            packets = islice(container.demux(video), _MAX_SAMPLE_PACKETS)
            frames = (frame for packet in packets for frame in _decode_frames(video.cctx, packet))
            if any(map(_get_caption_data, islice(frames, _SAMPLE_FRAMES))):
                return True
    return False


def _iter_frames(
    source: Source, info: MediaInfo, heartbeat: Callable[[], None]
) -> Iterator[av.VideoFrame]:
    demuxer, video = Demuxer(info, DecodeCoverage(info), heartbeat), None
    with open_media_file(source) as file:
        for streams in demuxer.iter_parts(file):
            stream = streams.get(VIDEO_STREAM)
            if isinstance(stream, av.VideoStream) and not (
                video and video[0] == get_decoder_key(stream)
            ):
                yield from _decode_frames(video[1], None) if video else ()
                _configure_decoder(stream)
                enable_threading(stream.cctx)
                video = get_decoder_key(stream), stream.cctx
            for key, packet in demuxer.iter_packets():
                if video and key == VIDEO_STREAM:
                    yield from _decode_frames(video[1], packet)
        yield from _decode_frames(video[1], None) if video else ()


def _configure_decoder(stream: av.VideoStream) -> None:
    """Skip the work that only the pixels need."""
    stream.cctx.options |= {"skip_loop_filter": "all", "skip_idct": "all"}


def _decode_frames(codec: av.CodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
    with suppress(av.FFmpegError):
        return decode_packet(codec, packet)
    return []


def _get_caption_data(frame: av.VideoFrame) -> bytes:
    side_data = frame.side_data.get("A53_CC")
    return bytes(side_data) if side_data else b""
