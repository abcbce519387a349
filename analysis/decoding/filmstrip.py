"""A movie's thumbnails: an uncompressed zip of JPEGs, each named by its time."""

import io
import struct
import zlib
from bisect import bisect_left
from typing import IO, NamedTuple, Self
from zipfile import ZipFile, ZipInfo

from PIL import Image

from analysis.core.spans import Span

# The zip records. `fields` are the version needed, the flags, the method and the time.
_MEMBER = struct.Struct("<4x10sII4xHH")
_DIRECTORY_ENTRY = struct.Struct("<4s2x10sIIIHH10xI")
_DIRECTORY_END = struct.Struct("<4s8xII2x")


class Still(NamedTuple):
    time_s: float
    """The time of the frame in `jpeg`."""
    jpeg: bytes


def encode_jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _format_member_name(time_s: float) -> str:
    return f"{time_s:.6f}.jpg"


def verify_filmstrip(data: bytes) -> list[float] | None:
    """Return the thumbnails' times, or None if the file is damaged.

    It takes only the layout that `FilmstripWriter` gives, and is ten times as fast as `ZipFile`.
    """
    members, offset = [], 0
    try:
        while data.startswith(b"PK\3\4", offset):
            fields, crc, size, name_size, extra_size = _MEMBER.unpack_from(data, offset)
            name = data[(start := offset + _MEMBER.size) : start + name_size]
            start += name_size + extra_size
            if zlib.crc32(data[start : start + size]) != crc:
                return None
            members.append((fields, crc, size, size, name_size, offset, name))
            offset = start + size
        directory_start = offset
        for member in members:
            signature, *entry, extra_size, member_offset = _DIRECTORY_ENTRY.unpack_from(
                data, offset
            )
            name = data[(start := offset + _DIRECTORY_ENTRY.size) : start + member[4]]
            if signature != b"PK\1\2" or (*entry, member_offset, name) != member:
                return None
            offset = start + len(name) + extra_size
        end = _DIRECTORY_END.unpack_from(data, len(data) - _DIRECTORY_END.size)
        if end != (b"PK\5\6", offset - directory_start, directory_start):
            return None
        return [float(member[-1].removesuffix(b".jpg")) for member in members]
    except struct.error, ValueError:
        return None


class FilmstripWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file, "w")

    def add(self, time_s: float, image: Image.Image) -> None:
        # A bare ZipInfo has a fixed date, which makes the output reproducible.
        self._zip.writestr(ZipInfo(_format_member_name(time_s)), encode_jpeg(image, quality=72))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()


class Filmstrip:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        self.times_s = sorted(float(name.removesuffix(".jpg")) for name in self._zip.namelist())

    def find_nearest(self, time_s: float, within: Span | None = None) -> float | None:
        """Return the time of the thumbnail nearest to `time_s` inside `within`, if there is one."""
        first, last = 0, len(self.times_s)
        if within:
            first, last = (bisect_left(self.times_s, edge_s) for edge_s in within)
        after = bisect_left(self.times_s, time_s, first, last)
        neighbours = self.times_s[max(first, after - 1) : min(last, after + 1)]
        return min(neighbours, key=lambda other_s: abs(other_s - time_s), default=None)

    def read(self, time_s: float) -> bytes:
        """Return the JPEG at `time_s`, which must be one of `times_s`."""
        return self._zip.read(_format_member_name(time_s))
