"""The audio tracks that begin midway through an MPEG program stream.

A program stream has no table of its tracks. FFmpeg finds those in its first and last seconds, and
PyAV hides any that appear later. So each of those is read from a container of its own, opened at
the track's first packet.
"""

import re
from collections import deque
from collections.abc import Collection, Iterator

import av

from analysis.backends import RandomAccessFile

PROGRAM_FORMAT = "mpeg"
SUBPICTURE_IDS = range(0x20, 0x40)

# FFmpeg's stream ids: MPEG audio, and AC-3, DTS, LPCM and TrueHD in private stream 1.
_AUDIO_IDS = {*range(0x1C0, 0x1E0), *range(0x80, 0x90), *range(0x98, 0xD0)}
_PRIVATE_STREAM_ID = 0x1BD
_PES_START = re.compile(rb"\x00\x00\x01[\xbd\xc0-\xdf]")
_NEXT_START = re.compile(rb"\x00\x00\x01[\xb9-\xff]|\x00{4}|\Z")
_MPEG1_PES_HEADER = re.compile(
    rb"\xff*(?:[\x40-\x7f].)?(?:[\x20-\x2f].{4}|[\x30-\x3f].{9}|\x0f)", re.DOTALL
)
_BLOCK_BYTES = 1 << 20
_MAX_PES_BYTES = (1 << 16) + 10
# Fewer may be a start code that damage or sample data imitates.
_MIN_PACKET_COUNT = 2


class StreamScanner:
    """Finds the first packet of each audio or subpicture stream, by FFmpeg's stream id."""

    def __init__(self, file: RandomAccessFile) -> None:
        self._file, self._scanned_bytes = file, 0
        self._offsets: dict[int, list[int]] = {}
        self.size_bytes = file.size_bytes

    def iter_new_streams(self, end_byte: int) -> Iterator[tuple[int, int]]:
        """Scan at least up to `end_byte`, and yield the id and offset of each new stream."""
        while self._scanned_bytes < min(end_byte, self.size_bytes):
            start, self._scanned_bytes = self._scanned_bytes, self._scanned_bytes + _BLOCK_BYTES
            data = self._file.read_at(_BLOCK_BYTES + _MAX_PES_BYTES, start)
            for match in _PES_START.finditer(data, 0, _BLOCK_BYTES + 3):
                if (stream_id := _read_stream_id(data, match.start())) is not None:
                    offsets = self._offsets.setdefault(stream_id, [])
                    if len(offsets) < _MIN_PACKET_COUNT:
                        offsets.append(start + match.start())
                        if len(offsets) == _MIN_PACKET_COUNT:
                            yield stream_id, offsets[0]


class LateTrackFinder:
    """Scans just ahead of the main container, so that the disk is read once."""

    def __init__(self, file: RandomAccessFile, known_ids: Collection[int]) -> None:
        self._scanner, self._known_ids = StreamScanner(file), known_ids
        self.size_bytes = self._scanner.size_bytes
        self.found: deque[tuple[int, int]] = deque()
        """The stream id and first byte of each track that is still to be opened."""

    def scan_ahead(self, offset: int) -> None:
        self.found.extend(
            (stream_id, start_byte)
            for stream_id, start_byte in self._scanner.iter_new_streams(offset + _MAX_PES_BYTES)
            if stream_id in _AUDIO_IDS and stream_id not in self._known_ids
        )


class LateTrack:
    """One track's packets, released as the main container passes their offsets."""

    def __init__(self, packets: Iterator[av.Packet], start_byte: int) -> None:
        self._packets, self._start_byte = packets, start_byte
        self._next = next(packets, None)

    def iter_packets_before(self, offset: int) -> Iterator[av.Packet]:
        # Only the first frame of a PES packet has an offset.
        while self._next is not None and self._start_byte + (self._next.pos or 0) <= offset:
            yield self._next
            self._next = next(self._packets, None)


def _read_stream_id(data: bytes, index: int) -> int | None:
    """Return None unless a PES packet starts at `index` and another start code follows it."""
    header, end = index + 6, index + 6 + int.from_bytes(data[index + 4 : index + 6])
    if not (header + 3 < end <= len(data) and _NEXT_START.match(data, end)):
        return None
    if data[header] & 0xC0 == 0x80:
        payload = header + 3 + data[header + 2]
    elif match := _MPEG1_PES_HEADER.match(data, header, end):
        payload = match.end()
    else:
        return None
    if payload >= end:
        return None
    stream_id = int.from_bytes(data[index + 2 : index + 4])
    return data[payload] if stream_id == _PRIVATE_STREAM_ID else stream_id
