"""ASF (WMV and WMA): the play duration, which FFmpeg ignores in a truncated file."""

import struct

from analysis.backends import RandomAccessFile

_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# Play duration in units of 100 ns, preroll in milliseconds, and flags.
_FIELDS = struct.Struct("<64xQ8xQI")
_BROADCAST_FLAG = 1
_MAX_HEADER_BYTES = 1 << 20


def read_duration_s(file: RandomAccessFile) -> float | None:
    """Return None for a live stream, whose header states no valid duration."""
    data = file.read_at(_MAX_HEADER_BYTES, 0)
    offset = data.find(_FILE_PROPERTIES)
    if not 0 <= offset <= len(data) - _FIELDS.size:
        return None
    play_duration, preroll_ms, flags = _FIELDS.unpack_from(data, offset)
    return None if flags & _BROADCAST_FLAG else play_duration / 1e7 - preroll_ms / 1e3
