"""Reading the packets of one service from the start of a file to its end."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from analysis.backends import RandomAccessFile
from analysis.core.errors import MediaError
from analysis.core.media import VIDEO_STREAM, MediaInfo, TransportRange
from analysis.core.selection import Service, VideoTrack
from analysis.decoding.container import check_readable, open_container
from analysis.decoding.coverage import DecodeCoverage
from analysis.decoding.program_stream import PROGRAM_FORMAT, LateTrack, LateTrackFinder
from analysis.decoding.streams import (
    ServiceStreams,
    get_area,
    get_codec_name,
    is_commentary,
    select_service,
)
from analysis.decoding.transport import TRANSPORT_FORMAT, TransportPart, iter_transport_parts

MAX_STREAMS = 128
# A demuxer that has lost sync searches 64 kB per attempt.
MAX_RESYNC_ATTEMPTS = 20_000

_RESYNCING_FORMATS, _MAX_OVERHEAD_BYTES = {"matroska", "flv"}, 4096


@dataclass
class DemuxedTrack:
    """A video or audio track. In a transport stream its PID and codec may change."""

    number: int
    is_selected: bool = True
    is_commentary: bool = False
    """Whether each of its streams is marked as commentary or audio description."""
    has_packets: bool = False
    channel_count: int = 1
    codecs: list[str] = field(default_factory=list)


class Demuxer:
    """Yields packets by stream, and records the tracks and services that it found."""

    def __init__(
        self, info: MediaInfo, coverage: DecodeCoverage, heartbeat: Callable[[], None]
    ) -> None:
        self._info, self._coverage, self._heartbeat = info, coverage, heartbeat
        self._service_id: int | None = None
        self._start_byte = self._next_byte = 0
        self.byte_offset = 0
        """The offset in the file of the latest packet."""
        self.parts: list[TransportRange] = []
        self.audio_tracks: dict[int, DemuxedTrack] = {}
        self.services: list[Service] = []
        self._video_tracks: dict[int, DemuxedTrack] = {}
        self._late_finder: LateTrackFinder | None = None
        self._late_tracks: dict[int, LateTrack] = {}

    def add_video_track(self, codec: str) -> None:
        """Record the picture of a source that is not demuxed here."""
        self._video_tracks[1] = DemuxedTrack(1, codecs=[codec])

    @property
    def video_tracks(self) -> list[VideoTrack]:
        return [
            VideoTrack(track.number, ", ".join(track.codecs), track.is_selected)
            for track in self._video_tracks.values()
            if track.has_packets or track.is_selected
        ]

    def iter_parts(self, file: RandomAccessFile) -> Iterator[dict[int, Stream]]:
        """Yield the streams to decode in each part. Call `iter_packets` before taking the next."""
        self._file = file
        if self._info.format != TRANSPORT_FORMAT:
            with open_container(file) as container:
                streams = self._open_part(container)
                if self._info.format == PROGRAM_FORMAT:
                    yield from self._iter_program_parts(file, streams)
                else:
                    yield streams
            return
        for part, container in iter_transport_parts(file):
            self._start_byte, start_s = part.start_byte, self._coverage.reached_s
            yield self._open_part(container)
            pids = {key: stream.id for key, stream in self._streams.items()}
            self.parts.append(TransportRange(part.start_byte, part.find_end_byte(), start_s, pids))

    def iter_packets(self) -> Iterator[tuple[int, av.Packet]]:
        """Yield the packets of the current part, each with its stream's key."""
        keys = {stream.index: key for key, stream in self._streams.items()}
        seen_indices: set[int] = set()
        for packet in self._demux_container(self._container):
            if (index := packet.stream_index) not in seen_indices:
                seen_indices.add(index)
                self._record_first_packet(self._container.streams[index])
            self._check_contiguous(packet)
            if index in keys:
                self.byte_offset = self._start_byte + packet.pos if packet.pos else self.byte_offset
                yield keys[index], packet
            if self._late_finder:
                yield from self._iter_late_packets(self._late_finder, self.byte_offset)
                if self._late_finder.found:
                    return
        if self._late_finder:
            yield from self._iter_late_packets(self._late_finder, self._late_finder.size_bytes)

    def _iter_program_parts(
        self, file: RandomAccessFile, streams: dict[int, Stream]
    ) -> Iterator[dict[int, Stream]]:
        """A new part, with one more stream, begins wherever a late audio track is found."""
        known_ids = {stream.id for stream in self._container.streams}
        self._late_finder = finder = LateTrackFinder(file, known_ids)
        yield streams
        with ExitStack() as containers:
            while finder.found:
                stream_id, start_byte = finder.found.popleft()
                part = TransportPart(file, start_byte, finder.size_bytes)
                container = containers.enter_context(part.open_container(PROGRAM_FORMAT))
                streams |= self._open_late_track(container, stream_id, part)
                yield streams

    def _open_late_track(
        self, container: InputContainer, stream_id: int, part: TransportPart
    ) -> dict[int, Stream]:
        audio = next((each for each in container.streams.audio if each.id == stream_id), None)
        if not (audio and audio.cctx):
            self._coverage.add_warning("a sound track that begins midway can't be decoded")
            return {}
        for stream in container.streams:
            stream.discard = Discard.default if stream is audio else Discard.all
        key = self._add_audio_track(audio)
        self.audio_tracks[key] = DemuxedTrack(
            self.audio_tracks[key].number,
            has_packets=True,
            channel_count=audio.cctx.channels or 1,
            codecs=[get_codec_name(audio)],
        )
        start_s = self._coverage.reached_s
        self.parts.append(TransportRange(part.start_byte, part.end_byte, start_s, {key: stream_id}))
        self._late_tracks[key] = LateTrack(self._demux_container(container, audio), part.start_byte)
        return {key: audio}

    def _iter_late_packets(
        self, finder: LateTrackFinder, offset: int
    ) -> Iterator[tuple[int, av.Packet]]:
        finder.scan_ahead(offset)
        for key, track in self._late_tracks.items() if not finder.found else ():
            yield from ((key, packet) for packet in track.iter_packets_before(offset))

    def _demux_container(self, container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
        """Yield whatever can be demuxed. A failing disk or share is an error, not damage."""
        attempt_count = 0
        while attempt_count < MAX_RESYNC_ATTEMPTS:
            try:
                for packet in container.demux(*streams):
                    self._heartbeat()
                    if not is_end_marker(packet):
                        attempt_count = 0
                        yield packet
            except av.InvalidDataError, av.EOFError, av.BlockingIOError:
                self._coverage.record_damage()
                attempt_count += 1
            except av.error.OSError:
                check_readable(self._file)
                self._coverage.record_damage()
                return
            else:
                return

    def _check_contiguous(self, packet: av.Packet) -> None:
        """These demuxers skip damage without an error, which only a packet's offset reveals."""
        if self._info.format in _RESYNCING_FORMATS and packet.pos:
            if packet.pos - (self._next_byte or packet.pos) > _MAX_OVERHEAD_BYTES:
                self._coverage.mark_suspect()
            self._next_byte = packet.pos + packet.size

    def _open_part(self, container: InputContainer) -> dict[int, Stream]:
        self._container, self._service = container, select_service(container, self._service_id)
        self._tracks_by_index: dict[int, DemuxedTrack] = {}
        if program := self._service.program:
            self._service_id = program.id
            self._record_service(program.id, program.metadata, is_analysed=True)
        self._streams = self._assign_audio_streams(self._service)
        main_video = self._service.main_video
        if main_video:
            self._streams[VIDEO_STREAM] = main_video
        for number, video in enumerate(self._service.video_streams, 1):
            track = self._video_tracks.setdefault(number, DemuxedTrack(number, is_selected=False))
            track.is_selected |= video is main_video
            self._record_stream(track, video)
        return {
            key: stream
            for key, stream in self._streams.items()
            if stream.cctx and (key == VIDEO_STREAM or self.audio_tracks[key].is_selected)
        }

    def _assign_audio_streams(self, service: ServiceStreams) -> dict[int, Stream]:
        """A PID stays on its track, and a new PID continues the first track that has none."""
        previous_pids = self.parts[-1].pids if self.parts else {}
        keys_by_pid = {pid: key for key, pid in previous_pids.items() if key != VIDEO_STREAM}
        kept_keys = {keys_by_pid.get(audio.id) for audio in service.audio_streams}
        free_keys = [key for key in self.audio_tracks if key not in kept_keys]
        streams: dict[int, Stream] = {}
        for audio in service.audio_streams:
            key = keys_by_pid.get(audio.id)
            if key is None:
                key = free_keys.pop(0) if free_keys else self._add_audio_track(audio)
            track = self.audio_tracks[key]
            track.is_commentary &= is_commentary(audio)
            track.channel_count = max(track.channel_count, audio.cctx.channels if audio.cctx else 0)
            self._record_stream(track, audio)
            streams[key] = audio
        return streams

    def _add_audio_track(self, audio: av.AudioStream) -> int:
        if len(self.audio_tracks) >= MAX_STREAMS:
            raise MediaError(f"the file has more tracks than the limit of {MAX_STREAMS}")
        key = next(key for key in count(audio.index) if key not in self.audio_tracks)
        is_selected = bool(self.parts) or not audio.cctx or key in self._info.sound_streams
        self.audio_tracks[key] = DemuxedTrack(
            len(self.audio_tracks) + 1, is_selected, is_commentary=True
        )
        return key

    def _record_stream(self, track: DemuxedTrack, stream: Stream) -> None:
        self._tracks_by_index[stream.index] = track
        if (codec := get_codec_name(stream)) not in track.codecs:
            track.codecs.append(codec)

    def _record_first_packet(self, stream: Stream) -> None:
        """Only a stream that has packets counts as skipped: tables may list others."""
        if track := self._tracks_by_index.get(stream.index):
            track.has_packets = True
            main_video = self._service.main_video
            if main_video and isinstance(stream, av.VideoStream):
                # A smaller video stream is assumed to be a proxy of the same content.
                if stream is not main_video and not 0 < get_area(stream) < get_area(main_video):
                    self._coverage.add_warning(f"picture track {track.number} was not analysed")
                elif stream is main_video and (self._info.kind == "sound" or not main_video.cctx):
                    self._coverage.add_warning("the picture can't be decoded")
        elif stream.type in ("video", "audio"):
            for program in self._container.programs:
                if stream.index in (each.index for each in program.streams):
                    self._record_service(program.id, program.metadata, is_analysed=False)
        if stream not in self._streams.values():
            stream.discard = Discard.all

    def _record_service(self, id_: int, tags: dict[str, str], *, is_analysed: bool) -> None:
        name = "".join(filter(str.isprintable, tags.get("service_name", "")))
        if not any((each.id, each.is_analysed) == (id_, is_analysed) for each in self.services):
            self.services.append(service := Service(id_, name, is_analysed))
            if not is_analysed:
                self._coverage.add_warning(f"{service} was not analysed")


def is_end_marker(packet: av.Packet) -> bool:
    """PyAV ends a container with an empty packet per stream, which would flush its decoder."""
    return not packet.size and packet.pts is None and packet.dts is None
