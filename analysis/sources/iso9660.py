"""The files in one top-level directory of a disc image. Every DVD-Video has ISO 9660 tables."""

import struct
from collections.abc import Iterator

from analysis.sources.source import FileRange
from analysis.sources.source_file import read_ranges
from analysis.sources.tree import PackageError

SECTOR_BYTES = 2048

_DESCRIPTOR_SECTOR, _ROOT_RECORD = 16, 156
# A record's size, first sector, data size and name length.
_RECORD = struct.Struct("<BxI4xI18xB")
_MAX_DIRECTORY_BYTES = 1 << 20


def list_image_directory(image: FileRange, name: str) -> dict[str, FileRange]:
    """Return the files of the directory `name`, by their names in capitals."""
    volume = read_ranges([image], SECTOR_BYTES, _DESCRIPTOR_SECTOR * SECTOR_BYTES)
    if len(volume) == SECTOR_BYTES and volume.startswith(b"\x01CD001"):
        _, sector, size_bytes, _ = _RECORD.unpack_from(volume, _ROOT_RECORD)
        root = dict(_iter_records(image, image.slice_bytes(sector * SECTOR_BYTES, size_bytes)))
        if name in root:
            return dict(_iter_records(image, root[name]))
    raise PackageError(
        "the disc image is not of a DVD-Video, or is still being copied; "
        "unpack any other disc into a folder"
    )


def _iter_records(image: FileRange, directory: FileRange) -> Iterator[tuple[str, FileRange]]:
    data, offset = read_ranges([directory], _MAX_DIRECTORY_BYTES), 0
    while offset + _RECORD.size <= len(data):
        record_bytes, sector, size_bytes, name_length = _RECORD.unpack_from(data, offset)
        if record_bytes < _RECORD.size:  # no record crosses a sector's end
            offset += SECTOR_BYTES - offset % SECTOR_BYTES
            continue
        name = (
            data[offset + _RECORD.size : offset + record_bytes][:name_length]
            .decode("latin-1")
            .partition(";")[0]
        )
        yield name.upper(), image.slice_bytes(sector * SECTOR_BYTES, size_bytes)
        offset += record_bytes
