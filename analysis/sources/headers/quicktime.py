"""QuickTime and MP4: the frame rate of the timecode track."""

import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction

from analysis.backends import RandomAccessFile

_SAMPLE_DESCRIPTION_PATH = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
# The format of the first entry, and the time scale and frame duration of a `tmcd` entry.
_SAMPLE_DESCRIPTION = struct.Struct(">12x4s16xII")
_MAX_BOX_COUNT = 1000


def read_timecode_rate(file: RandomAccessFile) -> Fraction | None:
    """Return the rate of the first `tmcd` track, which may differ from that of the video."""
    file_size = file.size_bytes
    for offset in _find_boxes(file, _SAMPLE_DESCRIPTION_PATH, 0, file_size):
        data = file.read_at(_SAMPLE_DESCRIPTION.size, offset)
        if len(data) == _SAMPLE_DESCRIPTION.size:
            entry_format, time_scale, frame_duration = _SAMPLE_DESCRIPTION.unpack(data)
            if entry_format == b"tmcd" and time_scale and frame_duration:
                return Fraction(time_scale, frame_duration)
    return None


def _find_boxes(
    file: RandomAccessFile, path: Sequence[bytes], start: int, end: int
) -> Iterator[int]:
    """Yield the payload offset of each box at `path` between the offsets `start` and `end`."""
    if not path:
        yield start
        return
    for _ in range(_MAX_BOX_COUNT):
        if start + 8 > end:
            return
        header = file.read_at(16, start)
        size, header_size = int.from_bytes(header[:4]) or end - start, 8
        if size == 1:
            size, header_size = int.from_bytes(header[8:]), 16
        if size < header_size:
            return
        if header[4:8] == path[0]:
            yield from _find_boxes(file, path[1:], start + header_size, min(end, start + size))
        start += size
