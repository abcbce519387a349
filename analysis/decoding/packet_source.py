"""The packets of one stream from any position on, across the parts of a transport stream."""

from collections.abc import Iterator
from contextlib import ExitStack

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from analysis.core.media import VIDEO_STREAM, StreamLayout
from analysis.decoding.container import open_container, open_media_file
from analysis.decoding.demux import MAX_RESYNC_ATTEMPTS, is_end_marker
from analysis.decoding.streams import select_service
from analysis.decoding.transport import TransportPart
from analysis.sources.source import Source


class PacketSource:
    """`key` is a stream's index, or `VIDEO_STREAM`. `stream` changes from part to part."""

    stream: av.VideoStream | av.AudioStream

    def __init__(self, source: Source, layout: StreamLayout, key: int) -> None:
        self._source, self._key = source, key
        self._format = layout.info.format
        self._parts = [part for part in layout.parts if key in part.pids]
        self._is_damaged = layout.is_damaged
        self._opened = ExitStack()
        self.reopen_file()

    @property
    def part_start_s(self) -> float:
        return self._parts[self._part_index].start_s if self._parts else 0.0

    def close(self) -> None:
        self._opened.close()

    def reopen_file(self) -> None:
        """Reopen the file, since not every container can seek to its start."""
        self.close()
        with ExitStack() as opened:
            self.file = opened.enter_context(open_media_file(self._source))
            if self._parts:
                self._open_part(0)
            else:
                container = opened.enter_context(open_container(self.file))
                video = select_service(container).main_video
                stream = video if self._key == VIDEO_STREAM else container.streams[self._key]
                self._use_container(container, stream)
                self._indexed_stream = video or self.stream
            self._opened = opened.pop_all()

    def seek_time(self, timestamp_s: float) -> None:
        """Seek in a file without parts or splices, whose timestamps are unique."""
        self._discard_others(None)
        stream = self._indexed_stream
        self._container.seek(round(timestamp_s / float(stream.time_base or 1)), stream=stream)

    def seek_byte(self, offset: int) -> None:
        if self._parts:
            ended_count = sum(part.end_byte <= offset for part in self._parts)
            index = min(ended_count, len(self._parts) - 1)
            if index != self._part_index:
                self._open_part(index)
            part = self._parts[index]
            offset = max(0, min(offset, part.end_byte) - part.start_byte)
        self._container.seek(offset, unsupported_byte_offset=True)

    def iter_packets(self) -> Iterator[av.Packet]:
        yield from self._iter_container_packets()
        while self._parts and self._part_index + 1 < len(self._parts):
            self._open_part(self._part_index + 1)
            yield from self._iter_container_packets()

    def _open_part(self, index: int) -> None:
        # It holds no resource but memory, and its decoder may outlive it, so it is not closed.
        part, self._part_index = self._parts[index], index
        file = TransportPart(self.file, part.start_byte, part.end_byte)
        container = file.open_container(self._format)
        streams = (stream for stream in container.streams if stream.id == part.pids[self._key])
        self._use_container(container, next(streams, None))

    def _use_container(self, container: InputContainer, stream: Stream | None) -> None:
        assert isinstance(stream, av.VideoStream | av.AudioStream)
        self._container, self.stream = container, stream

    def _discard_others(self, stream: Stream | None) -> None:
        """Have the demuxer skip the other streams' data, which may be most of the file."""
        for other in self._container.streams:
            other.discard = Discard.default if stream in (None, other) else Discard.all

    def _iter_container_packets(self) -> Iterator[av.Packet]:
        self._discard_others(self.stream)
        for _ in range(MAX_RESYNC_ATTEMPTS):
            try:
                packets = self._container.demux(self.stream)
                yield from (packet for packet in packets if not is_end_marker(packet))
            except av.InvalidDataError, av.EOFError, av.BlockingIOError:
                continue
            except av.error.OSError:
                if not self._is_damaged:
                    raise
            return
