"""WAV, RF64 and Wave64: the size of the sample data, and the timecode rate of Broadcast WAV."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from analysis.backends import RandomAccessFile
from analysis.core.timecode import Timecode

_MAX_CHUNK_COUNT = 1000
_MAX_TEXT_BYTES = 1 << 20
_PLACEHOLDER_RANGE_BYTES = 1 << 16
_MAX_PADDING_BYTES = 1 << 16
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_IXML_RATE = re.compile(rb"<TIMECODE_RATE>\s*(\d{1,6}(?:[/.]\d{1,6})?)\s*<")
_IXML_DROP_FRAME = re.compile(rb"<TIMECODE_FLAG>\s*DF\s*<")
_IXML_TIMESTAMP = re.compile(rb"<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_(HI|LO)>\s*(\d{1,10})\s*<")
# Field recorders write this into the `bext` description, as in `sSPEED=023.976-ND`.
_BEXT_SPEED = re.compile(rb"SPEED=(\d{1,3}(?:\.\d{1,3})?)-?(N?D)?")


class _Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int


def read_data_size(file: RandomAccessFile) -> int | None:
    """Return the stated size of the sample data, or None if the writer left a placeholder."""
    data = _find_chunk(file, b"data")
    if not data or not data.size:
        return None
    # Programs that write to a pipe state about the largest signed or unsigned 32-bit size.
    if any(0 <= limit - data.size < _PLACEHOLDER_RANGE_BYTES for limit in (1 << 31, 1 << 32)):
        return None
    return data.size


def has_samples_after_data(file: RandomAccessFile) -> bool:
    """Return whether the stated size is too small: it wrapped at 4 GB, or was never finalised."""
    if not (data := _find_chunk(file, b"data")):
        return False
    end = data.offset + data.size
    trailing_size = file.size_bytes - end
    if trailing_size <= _MAX_PADDING_BYTES:
        return False
    trailer = file.read_at(12, end)
    # Writers differ in how they pad a chunk of odd size, and Wave64 pads to 8 bytes.
    return not (trailer.startswith(b"ID3") or _CHUNK_NAME.match(trailer.lstrip(b"\0")))


def read_timecode_format(file: RandomAccessFile) -> Timecode | None:
    """Return the frame rate and drop-frame flag of the `iXML` chunk, or else of `bext`."""
    ixml = _read_chunk(file, b"iXML")
    with suppress(ValueError, ZeroDivisionError):
        if match := _IXML_RATE.search(ixml):
            return _build_format(match[1], is_drop_frame=bool(_IXML_DROP_FRAME.search(ixml)))
        if match := _BEXT_SPEED.search(_read_chunk(file, b"bext")):
            return _build_format(match[1], is_drop_frame=match[2] == b"D")
    return None


def read_timestamp(file: RandomAccessFile) -> int:
    """Return the samples since midnight by the `iXML` chunk, or 0 if it does not state them."""
    words = dict(_IXML_TIMESTAMP.findall(_read_chunk(file, b"iXML")))
    return int(words.get(b"HI", 0)) << 32 | int(words.get(b"LO", 0))


def _build_format(rate_text: bytes, *, is_drop_frame: bool) -> Timecode:
    rate = Fraction(rate_text.decode())
    if rate.denominator > 1:  # 23.976, 23.98 and 2997/100 are rounded NTSC rates
        rate = Fraction(round(rate) * 1000, 1001)
    return Timecode(rate, drop_frame=is_drop_frame and round(rate) % 30 == 0)


def _read_chunk(file: RandomAccessFile, name: bytes) -> bytes:
    chunk = _find_chunk(file, name)
    return file.read_at(min(chunk.size, _MAX_TEXT_BYTES), chunk.offset) if chunk else b""


def _find_chunk(file: RandomAccessFile, name: bytes) -> _Chunk | None:
    chunks = islice(_iter_chunks(file), _MAX_CHUNK_COUNT)
    return next((chunk for chunk in chunks if chunk.name == name), None)


def _iter_chunks(file: RandomAccessFile) -> Iterator[_Chunk]:
    signature, file_size = file.read_at(36, 0), file.size_bytes
    is_wave64 = signature[:4] == b"riff" and signature[24:28] == b"wave"
    if not is_wave64 and signature[8:12] != b"WAVE":
        return
    offset, header_size, alignment = (40, 24, 8) if is_wave64 else (12, 8, 2)
    while offset + header_size <= file_size:
        header = file.read_at(header_size, offset)
        if is_wave64:
            size = max(0, int.from_bytes(header[16:], "little") - header_size)
        elif header[:4] == b"data" and signature[12:16] == b"ds64":
            size = int.from_bytes(signature[28:], "little")
        else:
            size = int.from_bytes(header[4:], "big" if signature[:4] == b"RIFX" else "little")
        yield _Chunk(header[:4], offset + header_size, size)
        offset += header_size + size + -size % alignment
