"""The single sequential decoding pass over a file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import av
from av.stream import Discard, Stream

from analysis.core.errors import MediaError
from analysis.core.media import VIDEO_STREAM, MediaInfo, Splice, TransportRange
from analysis.core.selection import StreamSelection
from analysis.decoding import tuning
from analysis.decoding.audio import AudioChunk
from analysis.decoding.audio_tracks import AudioTrackProcessor
from analysis.decoding.clock import ContainerClock
from analysis.decoding.container import BROADCAST_FORMATS, check_readable, open_media_file
from analysis.decoding.coverage import DecodeCoverage
from analysis.decoding.demux import Demuxer
from analysis.decoding.frame_skipping import FrameSkipper
from analysis.decoding.frames import FrameScaler, ScaledFrame
from analysis.decoding.image import read_image
from analysis.decoding.packet_feeds import (
    FrameOrPacket,
    PacketFeed,
    select_audio_feed,
    select_skipping_feed,
)
from analysis.decoding.program_stream import PROGRAM_FORMAT
from analysis.decoding.stated_duration import MAX_DURATION_S
from analysis.decoding.streams import (
    configure_audio_decoder,
    decode_packet,
    get_codec_name,
    get_decoder_key,
    get_timestamp_s,
    to_seconds,
)
from analysis.decoding.transport import TRANSPORT_FORMAT
from analysis.decoding.windows import AudioWindow
from analysis.sources.source import SourceLike, to_source


class _OpenDecoder(NamedTuple):
    key: tuple[int, str]
    codec: av.CodecContext
    feed: PacketFeed


class Decoder:
    """Iterates over a file's video frames and audio. `coverage` records what was decoded."""

    def __init__(
        self,
        source: SourceLike,
        info: MediaInfo,
        decodes_video: bool = True,
        skips_frames: bool = False,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        """With `skips_frames`, low-motion frames of large video are skipped."""
        self._source, self._heartbeat = to_source(source), heartbeat
        self._decodes_video = decodes_video and info.kind != "sound"
        self._skips_frames = skips_frames and tuning.should_skip_frames(info)
        self.info, self.coverage = info, DecodeCoverage(info)
        self.splices: list[Splice] = []
        self.selection = StreamSelection()
        """Set when `iter_windowed` finishes."""
        self._demuxer = Demuxer(info, self.coverage, heartbeat)
        self._audio = AudioTrackProcessor(
            info.sound_streams, self._demuxer.audio_tracks, self.coverage
        )
        self._clock = ContainerClock(info.origin_s, may_jump=info.format in BROADCAST_FORMATS)
        self._frame_skipper = FrameSkipper(info.timecode.rate if self._skips_frames else None)
        self._decoders: dict[int, _OpenDecoder] = {}
        self._frame_s = float(1 / info.timecode.rate)
        self._splice_stream: int | None = None
        self._was_deferred = False

    @property
    def parts(self) -> list[TransportRange]:
        """Empty unless the file is an MPEG stream whose tracks change midway."""
        parts = self._demuxer.parts
        return parts if len(parts) > 1 or any(part.start_byte for part in parts) else []

    def iter_windowed(self) -> Iterator[ScaledFrame | AudioWindow]:
        """Iterate with the programme audio downmixed and split into windows."""
        for decoded in self:
            yield from (
                [decoded] if isinstance(decoded, ScaledFrame) else self._audio.add_chunk(decoded)
            )
        yield from self._audio.flush_windows()
        tracks = self._audio.finish()
        self.selection = StreamSelection(self._demuxer.services, self._demuxer.video_tracks, tracks)
        if late := next((track for track in tracks if track.is_analysed), None):
            self.info = replace(self.info, sound_codec=self.info.sound_codec or late.codec)

    def __iter__(self) -> Iterator[ScaledFrame | AudioChunk]:
        if self.info.kind == "still" and (still := read_image(self._source.path)):
            if still.error_message:
                self.coverage.add_warning(still.error_message)
            self.coverage.add_video(0.0, self._frame_s)
            yield FrameScaler(self.info)(
                still.to_frame(self.info.quarter_turns), 0.0, self._frame_s
            )
        else:
            yield from self._decode_streams()

    def _decode_streams(self) -> Iterator[ScaledFrame | AudioChunk]:
        with open_media_file(self._source) as file:
            for streams in self._demuxer.iter_parts(file):
                yield from self._switch_decoders(streams)
                for stream, packet in self._demuxer.iter_packets():
                    if decoder := self._decoders.get(stream):
                        yield from self._process_frames(stream, decoder.feed.add(packet))
                    elif stream == VIDEO_STREAM:
                        # Without the video's time, a pause in the audio would look like a splice.
                        timestamp_s = get_timestamp_s(packet)
                        self._clock.convert_timestamp(stream, timestamp_s, self._frame_s)
            yield from self._switch_decoders({})
            yield from self._audio.flush_bursts()
            if self.coverage.is_damaged:
                check_readable(file)

    def _switch_decoders(self, streams: dict[int, Stream]) -> Iterator[ScaledFrame | AudioChunk]:
        """Flush the decoders whose PID or codec has ended, and open those that `streams` need."""
        for key, decoder in list(self._decoders.items()):
            if key not in streams or get_decoder_key(streams[key]) != decoder.key:
                yield from self._process_frames(key, decoder.feed.flush())
                if key == VIDEO_STREAM:
                    yield from self._record_frames(self._frame_skipper.flush())
                del self._decoders[key]
        for key, stream in streams.items():
            if key == VIDEO_STREAM and not self._decodes_video:
                # In an MPEG stream, the video may be the only heartbeat and the only offset.
                if self.info.format not in (TRANSPORT_FORMAT, PROGRAM_FORMAT):
                    stream.discard = Discard.all
            elif key not in self._decoders:
                self._decoders[key] = self._open_decoder(key, stream)
        # Splices are recorded from the video stream or, without one, the first audio stream.
        self._splice_stream = VIDEO_STREAM if VIDEO_STREAM in self._decoders else None

    def _open_decoder(self, key: int, stream: Stream) -> _OpenDecoder:
        name = get_codec_name(stream)
        if isinstance(stream, av.VideoStream):
            feed = (
                select_skipping_feed(name, self.info.timecode.rate)
                if self._skips_frames
                else PacketFeed
            )
            self._downscale = FrameScaler(
                self.info, downscale_factor=tuning.configure_video_decoder(stream)
            )
        else:
            assert isinstance(stream, av.AudioStream)
            feed = select_audio_feed(name, self.info)
            configure_audio_decoder(stream)
        feed.prepare(stream.cctx)
        return _OpenDecoder(get_decoder_key(stream), stream.cctx, feed(partial(self._decode, key)))

    def _process_frames(
        self, stream: int, frames: Iterator[FrameOrPacket]
    ) -> Iterator[ScaledFrame | AudioChunk]:
        for frame in frames:
            duration_s = self._get_duration_s(frame)
            time_s = self._clock.convert_timestamp(
                stream, timestamp_s := get_timestamp_s(frame), duration_s
            )
            if self._splice_stream in (None, stream) and timestamp_s is not None:
                self._splice_stream = stream
                self._record_splice(time_s, timestamp_s - time_s)
            if time_s > MAX_DURATION_S:
                raise MediaError(f"the film runs past the limit of {MAX_DURATION_S // 3600} h")
            if isinstance(frame, av.AudioFrame):
                codec = self._decoders[stream].codec.codec
                yield from self._audio.add_frame(stream, time_s, frame, is_lossless=codec.lossless)
                continue
            load_frame = partial(self._load_frame, frame, time_s, duration_s)
            yield from self._record_frames(self._frame_skipper.add(load_frame))
            if self._was_deferred and isinstance(frame, av.VideoFrame):  # B-frames expire here
                yield from self._record_frames(self._frame_skipper.flush())
            self._was_deferred = isinstance(frame, av.Packet)

    def _load_frame(
        self, frame: av.VideoFrame | av.Packet, time_s: float, duration_s: float
    ) -> ScaledFrame | None:
        frames = [frame] if isinstance(frame, av.VideoFrame) else self._decode(VIDEO_STREAM, frame)
        for decoded in frames:
            assert isinstance(decoded, av.VideoFrame)
            return self._downscale(decoded, time_s, duration_s)
        return None

    def _record_frames(self, decodes_video: Iterator[ScaledFrame]) -> Iterator[ScaledFrame]:
        return (
            frame
            for frame in decodes_video
            if self.coverage.add_video(frame.time_s, frame.duration_s)
        )

    def _decode(
        self, stream: int, packet: av.Packet | None
    ) -> list[av.VideoFrame] | list[av.AudioFrame]:
        try:
            return decode_packet(self._decoders[stream].codec, packet)
        except av.FFmpegError:
            self.coverage.record_damage()
            self._audio.damaged_streams.add(stream)
            return []

    def _record_splice(self, time_s: float, origin_s: float) -> None:
        if abs(origin_s - (self.splices[-1] if self.splices else self.info).origin_s) > 1e-3:
            self.splices.append(Splice(time_s, self._demuxer.byte_offset, origin_s))

    def _get_duration_s(self, frame: FrameOrPacket) -> float:
        if isinstance(frame, av.AudioFrame):
            return frame.samples / frame.sample_rate
        return max(to_seconds(frame.duration, frame) or 0, self._frame_s)
