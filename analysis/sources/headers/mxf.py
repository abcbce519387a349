"""MXF header metadata (SMPTE ST 377-1): timecode rate, OP-Atom identity, and timed text."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from analysis.backends import RandomAccessFile
from analysis.core.timecode import Timecode

_HEADER_PARTITION = bytes.fromhex("060e2b34020501010d0102010102")
_STRUCTURAL_SET = bytes.fromhex("060e2b34025301010d01010101")
_TIMECODE_COMPONENT, _TIMELINE_TRACK = b"\x01\x14\x00", b"\x01\x3b\x00"
_START_TIMECODE, _ROUNDED_BASE, _DROP_FRAME, _EDIT_RATE = 0x1501, 0x1502, 0x1503, 0x4B01
_MATERIAL_PACKAGE, _SOURCE_PACKAGE = b"\x01\x36\x00", b"\x01\x37\x00"
_PICTURE_DESCRIPTORS = {b"\x01\x27\x00", b"\x01\x28\x00", b"\x01\x29\x00", b"\x01\x51\x00"}
_SOUND_DESCRIPTORS = {b"\x01\x42\x00", b"\x01\x47\x00", b"\x01\x48\x00"}
_INSTANCE_ID, _PACKAGE_ID, _PACKAGE_NAME, _PACKAGE_TRACKS = 0x3C0A, 0x4401, 0x4402, 0x4403
_TRACK_ID, _TRACK_SEQUENCE, _DATA_DEFINITION, _DURATION = 0x4801, 0x4803, 0x0201, 0x0202
_ESSENCE_DEFINITION = re.compile(
    # SMPTE's picture and sound, and the earlier labels that Avid writes.
    rb".{8}\x01\x03\x02\x02[\x01\x02].*|\x80\x7d\x00\x60\x08\x14\x3e\x6f.{8}",
    re.DOTALL,
)
_OP_ATOM = re.compile(rb"\x06\x0e\x2b\x34\x04\x01\x01.\x0d\x01\x02\x01\x10", re.DOTALL)
_TIMED_TEXT_ELEMENT = bytes.fromhex("0d01030117")
_MAX_HEADER_BYTES = 1 << 20
_PARTITION_BYTES, _KEY_BYTES = 128, 16
_MAX_PACKET_COUNT = 10_000

type Fields = dict[int, bytes]


class AtomHeader(NamedTuple):
    material_id: bytes
    """The same in all the files of a clip."""
    name: str
    is_picture: bool
    duration_s: Fraction
    track_count: int
    """The number of picture and sound tracks in the whole clip."""
    track_id: int
    footer_byte: int
    """The offset of the footer, or 0 if the header doesn't state it."""


def read_timecode_rate(file: RandomAccessFile, label: str) -> Fraction | None:
    """Return the rate of the timecode component that starts at `label`."""
    sets = list(_iter_structural_sets(file.read_at(_MAX_HEADER_BYTES, 0)))
    edit_rates = [_get_edit_rate(fields) for kind, fields in sets if kind == _TIMELINE_TRACK]
    for kind, fields in sets:
        if kind == _TIMECODE_COMPONENT and (base := _get_integer(fields, _ROUNDED_BASE)):
            is_drop_frame = bool(_get_integer(fields, _DROP_FRAME)) and base % 30 == 0
            # The component holds the rate rounded; only an edit rate tells 23.976 from 24.
            default = Fraction(base * 1000, 1001) if is_drop_frame else Fraction(base)
            rate = next((rate for rate in edit_rates if round(rate) == base), default)
            timecode = Timecode(rate, _get_integer(fields, _START_TIMECODE), is_drop_frame)
            if timecode.format_time(0) == label:
                return rate
    return None


def read_atom_header(read_head: Callable[[int], bytes]) -> AtomHeader | None:
    """Return None unless the file is OP-Atom, which only its header partition states."""
    head = read_head(_PARTITION_BYTES)
    if not (head.startswith(_HEADER_PARTITION) and _OP_ATOM.search(head)):
        return None
    sets = list(_iter_structural_sets(read_head(_MAX_HEADER_BYTES)))
    by_id = {fields.get(_INSTANCE_ID): fields for _, fields in sets}
    kinds = {kind for kind, _ in sets}
    material = next((fields for kind, fields in sets if kind == _MATERIAL_PACKAGE), None)
    if not material or not kinds & (_PICTURE_DESCRIPTORS | _SOUND_DESCRIPTORS):
        return None

    def iter_essence_tracks(package: Fields) -> Iterator[tuple[Fields, Fields]]:
        references = package.get(_PACKAGE_TRACKS, b"")
        for offset in range(8, len(references), _KEY_BYTES):
            track = by_id.get(references[offset : offset + _KEY_BYTES], {})
            sequence = by_id.get(track.get(_TRACK_SEQUENCE, b""), {})
            if _ESSENCE_DEFINITION.fullmatch(sequence.get(_DATA_DEFINITION, b"")):
                yield track, sequence

    durations_s = [
        max(0, int.from_bytes(sequence.get(_DURATION, b"")[:8], signed=True)) / rate
        for track, sequence in iter_essence_tracks(material)
        if (rate := _get_edit_rate(track))
    ]
    source = next((fields for kind, fields in sets if kind == _SOURCE_PACKAGE), {})
    value_offset, _ = _parse_length(head, _KEY_BYTES)
    return AtomHeader(
        material.get(_PACKAGE_ID, b""),
        material.get(_PACKAGE_NAME, b"").decode("utf-16-be", "replace").strip("\0 ")[:500],
        bool(kinds & _PICTURE_DESCRIPTORS),
        max(durations_s, default=Fraction()),
        len(durations_s),
        next((_get_integer(track, _TRACK_ID) for track, _ in iter_essence_tracks(source)), 0),
        int.from_bytes(head[value_offset + 24 : value_offset + 32]),
    )


def find_timed_text(file: RandomAccessFile) -> range | None:
    """Return the bytes of the XML document in a timed text file, or all if it is not MXF."""
    if file.read_at(len(_HEADER_PARTITION), 0) != _HEADER_PARTITION:
        return range(file.size_bytes)
    for key, value in islice(_iter_packets(file.read_at, 0, file.size_bytes), _MAX_PACKET_COUNT):
        if key[4] == 1 and key[8:].startswith(_TIMED_TEXT_ELEMENT):
            return value
    return None


def _iter_packets(
    read_at: Callable[[int, int], bytes], offset: int, end: int
) -> Iterator[tuple[bytes, range]]:
    """Yield the key of each KLV packet, and the offsets of its value."""
    while 0 <= offset < end - _KEY_BYTES:
        header = read_at(_KEY_BYTES + 9, offset)
        value_offset, size = _parse_length(header, _KEY_BYTES)
        yield header[:_KEY_BYTES], range(offset + value_offset, offset + value_offset + size)
        offset += value_offset + size


def _parse_length(data: bytes, offset: int) -> tuple[int, int]:
    """Return the offset after the BER length at `offset`, and its value."""
    if not data[offset] & 0x80:
        return offset + 1, data[offset]
    end = offset + 1 + (data[offset] & 0x7F)  # the low bits count the bytes of the length
    return end, int.from_bytes(data[offset + 1 : end][:8])


def _iter_structural_sets(data: bytes) -> Iterator[tuple[bytes, Fields]]:
    """Yield the kind of each set, and its fields by local tag."""
    start = data.find(_HEADER_PARTITION)
    for key, value in _iter_packets(lambda size, at: data[at : at + size], start, len(data)):
        if key.startswith(_STRUCTURAL_SET):
            yield key.removeprefix(_STRUCTURAL_SET), _parse_fields(data[value.start : value.stop])


def _parse_fields(data: bytes) -> Fields:
    fields, offset = {}, 0
    while offset + 4 <= len(data):
        tag, size = divmod(int.from_bytes(data[offset : offset + 4]), 1 << 16)
        fields[tag] = data[offset + 4 : offset + 4 + size]
        offset += 4 + size
    return fields


def _get_integer(fields: Fields, tag: int) -> int:
    return int.from_bytes(fields.get(tag, b"")[:8])


def _get_edit_rate(fields: Fields) -> Fraction:
    numerator, denominator = divmod(_get_integer(fields, _EDIT_RATE), 1 << 32)
    return Fraction(numerator, denominator) if denominator else Fraction()
