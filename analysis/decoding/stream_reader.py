"""Random access to one stream, with the frame times that the indexing pass assigned."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice

import av

from analysis.core.media import VIDEO_STREAM, Splice, StreamLayout
from analysis.decoding.container import BROADCAST_FORMATS
from analysis.decoding.packet_source import PacketSource
from analysis.decoding.streams import (
    configure_audio_decoder,
    decode_packet,
    get_decoder_key,
    get_timestamp_s,
)
from analysis.decoding.tuning import enable_threading
from analysis.sources.source import Source

# Seeking is imprecise, so each retry seeks further back. The fallback is the start of the file.
_SEEK_OFFSETS_S = (0, 0.7, 2, 5, 12, 30, 90)
_ROUNDING_S = 0.002
# Around a splice, a packet may belong to either clock.
_SPLICE_MARGIN_S = 2.0
_BISECTION_TOLERANCE_BYTES = 1 << 15
# Only these formats timestamp every frame, so only in them can frames be skipped safely.
_FULLY_TIMESTAMPED_FORMATS = {"mov", "matroska", "mpegts"}


class StreamReader[Frame: (av.VideoFrame, av.AudioFrame)]:
    """Reads the audio stream `index`, or the video stream if `index` is None."""

    def __init__(
        self,
        source: Source,
        layout: StreamLayout,
        index: int | None = None,
        configure_video: Callable[[av.VideoStream], object] | None = None,
    ) -> None:
        self._index, self._info, self._configure_video = index, layout.info, configure_video
        self._splices = [Splice(0.0, 0, self._info.origin_s), *layout.splices]
        self._has_parts = bool(layout.parts)
        self._source = PacketSource(source, layout, VIDEO_STREAM if index is None else index)
        self.close = self._source.close
        self._use_stream(self._source.stream)

    @property
    def pixel_aspect(self) -> Fraction:
        """That of the latest video frame."""
        assert isinstance(self.stream, av.VideoStream)
        # A broadcast may switch from 4:3 to 16:9. Elsewhere the container's ratio takes precedence.
        source = self.stream.cctx if self._info.format in BROADCAST_FORMATS else self.stream
        aspect = source.sample_aspect_ratio
        return Fraction(aspect.num, aspect.den) if aspect else Fraction(1)

    def iter_frames_from(self, start_s: float) -> Iterator[tuple[float, Frame]]:
        """Return (time, frame) pairs, starting at or before `start_s`."""
        for before_s in _SEEK_OFFSETS_S:
            if start_s - before_s <= 0:
                break
            with suppress(av.FFmpegError):
                if splices := self._seek(start_s - before_s):
                    frames = self._assign_times(
                        self._from_key_frame(splices, start_s), splices, start_s
                    )
                    first = next(frames, None)
                    if first and first[0] <= start_s + _ROUNDING_S:
                        return chain([first], frames)
        self._source.reopen_file()
        return self._assign_times(
            self._source.iter_packets(), self._splices, start_s, expected_s=0.0
        )

    def _use_stream(self, stream: av.VideoStream | av.AudioStream) -> None:
        self.stream = stream
        if not stream.cctx.is_open:
            enable_threading(stream.cctx)
            if isinstance(stream, av.AudioStream):
                configure_audio_decoder(stream)
            elif self._configure_video:
                self._configure_video(stream)

    def _seek(self, time_s: float) -> Sequence[Splice]:
        """Seek to about `time_s`. Return the splices in effect from there on, or () on failure."""
        if len(self._splices) == 1 and not self._has_parts:
            self._source.seek_time(time_s + self._info.origin_s)
            return self._splices
        # With discontinuities, timestamps are not unique, so seek by byte offset.
        end_byte = self._source.file.size_bytes
        for index, splice in reversed(list(enumerate(self._splices))):
            if self._info.format in BROADCAST_FORMATS and time_s > splice.time_s + _SPLICE_MARGIN_S:
                self._seek_by_bisection(splice, end_byte, time_s)
                return self._splices[index:]
            time_s, end_byte = min(time_s, splice.time_s - _SPLICE_MARGIN_S), splice.byte
        return ()

    def _seek_by_bisection(self, splice: Splice, high: int, time_s: float) -> None:
        low = splice.byte
        while high - low > _BISECTION_TOLERANCE_BYTES:
            middle = (low + high) // 2
            self._source.seek_byte(middle)
            times_s = (
                _get_packet_time_s(each, splice)
                for each in islice(self._source.iter_packets(), 100)
            )
            found_s = next((each for each in times_s if each is not None), float("inf"))
            low, high = (middle, high) if splice.time_s <= found_s <= time_s else (low, middle)
        self._source.seek_byte(low)

    def _from_key_frame(self, splices: Sequence[Splice], start_s: float) -> Iterator[av.Packet]:
        """Yield the packets from the next key frame, or none if that is after `start_s`."""
        packets = self._source.iter_packets()
        for packet in packets:
            if packet.is_keyframe:
                yield packet
                yield from packets
            elif (_get_packet_time_s(packet, splices[0]) or 0) > start_s + 1:
                return

    def _assign_times(
        self,
        packets: Iterator[av.Packet],
        splices: Sequence[Splice],
        start_s: float,
        expected_s: float | None = None,
    ) -> Iterator[tuple[float, Frame]]:
        splice, *later = splices
        for frame in self._decode_packets(packets, splices, start_s):
            time_s = expected_s
            if (timestamp_s := get_timestamp_s(frame)) is not None:
                # A track may be absent from some parts, and miss their splices.
                reached_s = max(expected_s or 0, self._source.part_start_s)
                while later and reached_s and _is_past(later[0], splice, timestamp_s, reached_s):
                    splice = later.pop(0)
                time_s = timestamp_s - splice.origin_s
            if time_s is not None:
                expected_s = time_s + self._get_duration_s(frame)
                yield time_s, frame

    def _decode_packets(
        self, packets: Iterator[av.Packet], splices: Sequence[Splice], start_s: float
    ) -> Iterator[Frame]:
        is_picture = self._index is None
        can_skip = (
            is_picture and len(splices) == 1 and self._info.format in _FULLY_TIMESTAMPED_FORMATS
        )
        self._use_stream(self._source.stream)
        for packet in packets:
            stream = self._source.stream
            if stream is not self.stream and get_decoder_key(stream) != get_decoder_key(
                self.stream
            ):
                yield from self._decode_packet(None)
                self._use_stream(stream)
            if can_skip:
                # Before `start_s`, only reference frames need decoding.
                ends_s = (_get_packet_time_s(packet, splices[0]) or start_s) + 0.2
                ends_s += float((packet.duration or 0) * packet.time_base)
                self.stream.cctx.skip_frame = "NONREF" if ends_s < start_s else "DEFAULT"
            yield from self._decode_packet(packet)
        yield from self._decode_packet(None)

    def _decode_packet(self, packet: av.Packet | None) -> list[Frame]:
        with suppress(av.FFmpegError):
            return decode_packet(self.stream.cctx, packet)
        return []

    def _get_duration_s(self, frame: Frame) -> float:
        if isinstance(frame, av.AudioFrame):
            return frame.samples / frame.sample_rate
        return float(max(frame.duration * frame.time_base, 1 / self._info.timecode.rate))


def _get_packet_time_s(packet: av.Packet, splice: Splice) -> float | None:
    if packet.pts is None or not packet.time_base:
        return None
    return float(packet.pts * packet.time_base) - splice.origin_s


def _is_past(splice: Splice, before: Splice, timestamp_s: float, expected_s: float) -> bool:
    """Return whether `timestamp_s` belongs to the timeline that starts at `splice`."""
    old_s, new_s = (abs(timestamp_s - each.origin_s - expected_s) for each in (before, splice))
    elapsed_s = expected_s - splice.time_s
    return elapsed_s > _SPLICE_MARGIN_S or (elapsed_s > -_SPLICE_MARGIN_S and new_s < old_s)
