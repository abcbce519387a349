"""MPEG transport streams, split into parts wherever their programme tables change.

PyAV exposes only the streams that exist when a container is opened, each with a fixed decoder. So
each part is opened as a container of its own.
"""

import io
import os
import re
import zlib
from collections.abc import Hashable, Iterator
from functools import lru_cache

import av
from av.container import InputContainer

from analysis.backends import RandomAccessFile

TRANSPORT_FORMAT = "mpegts"

_PACKET_BYTES = 188
_PACKET_STRIDES = (188, 192, 204)
_SYNC_BYTE = 0x47
_PAT_PID, _PAT_TABLE, _PMT_TABLE = 0, 0, 2
# Registration, AC-3, E-AC-3, DTS, AAC and extension: they name the codec of a private stream.
_CODEC_DESCRIPTORS = {0x05, 0x6A, 0x7A, 0x7B, 0x7C, 0x7F}
_BLOCK_BYTES = 1 << 20
_SECTION_RANGE_BYTES = 1 << 18
_PES_RANGE_BYTES = 1 << 21
_PAT_LEAD_BYTES = 1 << 12
# FFmpeg looks no further for tables when it opens a container.
_PROBE_BYTES = 5_000_000
_REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))


class TransportPart(io.RawIOBase):
    """The bytes from `start_byte` to the next change of tables, as a file for FFmpeg.

    Without `end_byte`, the tables are scanned just ahead of each read, so the disk is read once.
    """

    def __init__(
        self, file: RandomAccessFile, start_byte: int = 0, end_byte: int | None = None
    ) -> None:
        self._file, self._position = file, 0
        self._scanner = None if end_byte else _TableScanner(file, start_byte)
        self._tail: bytes | None = None
        self.start_byte = start_byte
        self.end_byte = end_byte or file.size_bytes
        """Final once the part has been read to its end."""

    def open_container(self, format_name: str = TRANSPORT_FORMAT) -> InputContainer:
        options = {"skip_estimate_duration_from_pts": "1"}  # or it would seek past the scanner
        return av.open(self, "r", format_name, container_options=options, buffer_size=1 << 17)

    def find_end_byte(self) -> int:
        """Return the final `end_byte`, scanning whatever has not been read."""
        self._scan_until(self.end_byte)
        return self.end_byte

    def has_end_before(self, offset: int) -> bool:
        self._scan_until(min(offset, self.end_byte))
        return self.end_byte < offset

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.end_byte - self.start_byte)[whence]
        return self._position

    def read(self, size: int = _BLOCK_BYTES) -> bytes:
        offset = self.start_byte + self._position
        self._scan_until(offset + size + _PAT_LEAD_BYTES)
        if offset < self.end_byte:
            data = self._file.read_at(min(size, self.end_byte - offset), offset)
        else:
            if self._tail is None:
                self._tail = _read_pes_tails(self._file, self.end_byte)
            data = self._tail[offset - self.end_byte :][:size]
        self._position += len(data)
        return data

    def _scan_until(self, offset: int) -> None:
        if self._scanner and (change := self._scanner.find_change(offset)):
            self.end_byte = change


def iter_transport_parts(file: RandomAccessFile) -> Iterator[tuple[TransportPart, InputContainer]]:
    """Yield each part of a transport stream with its container, which is open until the next."""
    start_byte, file_size = 0, file.size_bytes
    while start_byte < file_size:
        part = TransportPart(file, start_byte)
        try:
            container = part.open_container()
        except av.InvalidDataError, av.EOFError:
            pass  # the part is too short to hold a frame
        else:
            with container:
                yield part, container
        start_byte = part.find_end_byte()


class _TableScanner:
    """Finds the first PAT or PMT that differs from the one before, in services, PIDs or codecs.

    It searches for packet headers and checks each section's CRC, so it needs no packet alignment.
    """

    def __init__(self, file: RandomAccessFile, start_byte: int) -> None:
        self._file, self._start_byte, self._offset = file, start_byte, start_byte
        self._pids = frozenset({_PAT_PID})
        self._layouts: dict[tuple[int, int], Hashable] = {}
        self._offsets: dict[tuple[int, int], int] = {}
        self._change: int | None = None

    def find_change(self, end_byte: int) -> int | None:
        """Scan at least up to `end_byte`, and return the offset of the change if one was found."""
        while self._change is None and self._offset < end_byte:
            data = self._file.read_at(_BLOCK_BYTES + _SECTION_RANGE_BYTES, self._offset)
            self._change = self._scan_block(data)
            self._offset += _BLOCK_BYTES
        return self._change

    def _scan_block(self, data: bytes) -> int | None:
        index = 0
        while match := _compile_headers(self._pids).search(data, index, _BLOCK_BYTES + 2):
            index = match.start() + 1
            for section in _iter_sections(data, match.start()):
                if change := self._compare_section(section, self._offset + match.start()):
                    return change
        return None

    def _compare_section(self, section: bytes, offset: int) -> int | None:
        layout: Hashable
        if section[0] == _PAT_TABLE:
            key, layout = (_PAT_TABLE, section[6]), (services := _parse_pat(section))
            self._pids |= {pid for _, pid in services}
        elif section[0] == _PMT_TABLE:
            key, layout = (_PMT_TABLE, int.from_bytes(section[3:5])), _parse_pmt(section)
        else:
            return None
        previous_offset, self._offsets[key] = self._offsets.get(key), offset
        if previous_offset is None:
            self._layouts[key] = layout
            return offset if offset - self._start_byte > _PROBE_BYTES else None
        if layout == self._layouts[key] or offset == self._start_byte:
            return None
        # Include the PAT just ahead of a new PMT: a short part may have no other.
        pat_offset = self._offsets.get((_PAT_TABLE, 0), 0)
        return pat_offset if max(previous_offset, offset - _PAT_LEAD_BYTES) < pat_offset else offset


@lru_cache
def _compile_headers(pids: frozenset[int], flags: tuple[int, ...] = (0x4000,)) -> re.Pattern[bytes]:
    """Match a packet of these PIDs at either priority; by default, one that starts a section."""
    words = sorted(
        pid | flag | priority for pid in pids for flag in flags for priority in (0, 0x2000)
    )
    return re.compile(b"\x47(?:%b)" % b"|".join(re.escape(word.to_bytes(2)) for word in words))


def _iter_sections(data: bytes, index: int) -> Iterator[bytes]:
    """Yield the valid, current sections that start in the packet at `index`."""
    payload = _get_payload(data, index)
    remaining = payload[1 + payload[0] :] if payload else b""
    while len(remaining) >= 3 and remaining[0] != 0xFF:
        size = 3 + _read_length(remaining, 1)
        section, remaining = remaining[:size], remaining[size:]
        if len(section) < size:
            section = _complete_section(data, index, section, size)
        # The CRC of MPEG-2 is zlib's with the bits of each byte reversed.
        is_valid = zlib.crc32(section.translate(_REVERSED_BITS)) == 0xFFFFFFFF
        if is_valid and len(section) >= 12 and section[5] & 1:
            yield section


def _complete_section(data: bytes, index: int, section: bytes, size: int) -> bytes:
    headers = _compile_headers(frozenset({_read_pid(data, index + 1)}), (0, 0x4000))
    for match in headers.finditer(data, index + _PACKET_BYTES, index + _SECTION_RANGE_BYTES):
        has_pointer = _has_unit_start(data, match.start())
        section += _get_payload(data, match.start())[has_pointer:]
        if len(section) >= size:
            break
    return section[:size]


def _get_payload(data: bytes, index: int) -> bytes:
    packet = data[index : index + _PACKET_BYTES]
    if len(packet) < _PACKET_BYTES or not packet[3] & 0x10:
        return b""
    return packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]


def _parse_pat(section: bytes) -> frozenset[tuple[int, int]]:
    """Return each service's id and PMT PID. Id 0 is the network table."""
    entries = (
        (int.from_bytes(section[index : index + 2]), _read_pid(section, index + 2))
        for index in range(8, len(section) - 4, 4)
    )
    return frozenset(entry for entry in entries if entry[0])


def _parse_pmt(section: bytes) -> frozenset[tuple[int, int, frozenset[int]]]:
    """Return each stream's PID, stream type and codec descriptor tags."""
    streams, index, end = set(), 12 + _read_length(section, 10), len(section) - 4
    while index + 5 <= end:
        stream_end = min(end, index + 5 + _read_length(section, index + 3))
        tags, tag_index = set(), index + 5
        while tag_index < stream_end:
            tags.add(section[tag_index])
            tag_index += 2 + section[tag_index + 1]
        codec_tags = frozenset(tags & _CODEC_DESCRIPTORS)
        streams.add((_read_pid(section, index + 1), section[index], codec_tags))
        index = stream_end
    return frozenset(streams)


def _read_pes_tails(file: RandomAccessFile, end_byte: int) -> bytes:
    """Return the packets after `end_byte` that complete the frames in progress there."""
    data = file.read_at(_PES_RANGE_BYTES, end_byte)
    strides = (size for size in _PACKET_STRIDES if set(data[: 4 * size : size]) == {_SYNC_BYTE})
    stride = next(strides, _PACKET_BYTES)
    tails, restarted_pids = [], set()
    for index in range(0, len(data) - _PACKET_BYTES + 1, stride):
        if data[index] != _SYNC_BYTE:
            break
        pid = _read_pid(data, index + 1)
        if _has_unit_start(data, index):
            restarted_pids.add(pid)
        elif pid not in restarted_pids:
            tails.append(data[index : index + stride])
    return b"".join(tails)


def _has_unit_start(data: bytes, index: int) -> bool:
    return bool(data[index + 1] & 0x40)


def _read_pid(data: bytes, index: int) -> int:
    return int.from_bytes(data[index : index + 2]) & 0x1FFF


def _read_length(data: bytes, index: int) -> int:
    return int.from_bytes(data[index : index + 2]) & 0xFFF
