"""Selection of the service and its video and audio tracks among a container's streams."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.container.input import Program
from av.stream import Disposition, Stream

from analysis.core.errors import MediaError

_NOT_VIDEO = Disposition.attached_pic | Disposition.timed_thumbnails
_COMMENTARY = Disposition.comment | Disposition.visual_impaired


class ServiceStreams(NamedTuple):
    program: Program | None
    """None if the container has no services."""
    video_streams: list[av.VideoStream]
    audio_streams: list[av.AudioStream]

    @property
    def main_video(self) -> av.VideoStream | None:
        return max(self.video_streams, key=get_area, default=None)


def select_service(container: InputContainer, preferred_id: int | None = None) -> ServiceStreams:
    """Return the service with the largest video, or `preferred_id` while it has packets."""
    services = [_get_service(container, program) for program in container.programs]

    def rank_service(service: ServiceStreams) -> tuple[bool, bool, int, bool]:
        # The tables of a recording often list services whose packets it lacks.
        area = get_area(service.main_video) if service.main_video else 0
        has_audio = any(audio.cctx and audio.cctx.sample_rate for audio in service.audio_streams)
        is_preferred = service.program is not None and service.program.id == preferred_id
        return bool(area), is_preferred and (bool(area) or has_audio), area, has_audio

    return max(services, key=rank_service, default=None) or _get_service(container, None)


def find_named_streams(
    audio_streams: Sequence[av.AudioStream], numbers: Sequence[int]
) -> list[int]:
    """Return the stream indices of the audio tracks with these `numbers`, counted from 1."""
    for number in numbers:
        if not 1 <= number <= len(audio_streams):
            raise MediaError(
                f"sound track {number} is wanted, but the file has {len(audio_streams)}"
            )
        if not audio_streams[number - 1].cctx:
            raise MediaError(f"sound track {number} is in a format that can't be decoded")
    return sorted({audio_streams[number - 1].index for number in numbers})


def get_area(stream: av.VideoStream) -> int:
    return stream.cctx.width * stream.cctx.height if stream.cctx else 0


def get_codec_name(stream: Stream) -> str:
    return stream.cctx.codec.canonical_name if stream.cctx else stream.name or "unknown"


def get_decoder_key(stream: Stream) -> tuple[int, str]:
    """Streams with the same key, in consecutive parts of a transport stream, share a decoder."""
    return stream.id, get_codec_name(stream)


def is_commentary(stream: Stream) -> bool:
    return bool(stream.disposition & _COMMENTARY)


def configure_audio_decoder(stream: av.AudioStream) -> None:
    if stream.cctx.name == "s302m":  # by default it rejects the frames that hold SMPTE 337 bursts
        stream.cctx.options["non_pcm_mode"] = "copy"


def decode_packet(codec: av.CodecContext, packet: av.Packet | None) -> list[Any]:
    """Return the frames of `packet` or, given None, those that `codec` still holds."""
    if packet is None:
        packet = av.Packet()
        packet.time_base = codec.pkt_timebase  # or the frames would have none
    return list(codec.decode(packet))


def _get_service(container: InputContainer, program: Program | None) -> ServiceStreams:
    """A stream that no table lists may belong to any service."""
    excluded = {stream.index for other in container.programs for stream in other.streams}
    excluded -= {stream.index for stream in program.streams} if program else set()
    videos = (video for video in container.streams.video if not video.disposition & _NOT_VIDEO)
    return ServiceStreams(
        program,
        [video for video in videos if video.index not in excluded],
        [audio for audio in container.streams.audio if audio.index not in excluded],
    )


def get_timestamp_s(frame: av.VideoFrame | av.AudioFrame | av.Packet) -> float | None:
    return to_seconds(frame.pts, frame)


def to_seconds(ticks: int | None, frame: av.VideoFrame | av.AudioFrame | av.Packet) -> float | None:
    time_base = frame.time_base
    return None if ticks is None or not time_base else ticks * time_base.num / time_base.den
