"""Detection of the copy protection of discs, whose streams would decode as damage."""

from analysis.backends import RandomAccessFile
from analysis.sources.iso9660 import SECTOR_BYTES
from analysis.sources.tree import PackageError

_SAMPLE_BYTES = 1 << 19
_PACK_START, _VIDEO_START = b"\0\0\1\xba", b"\0\0\1\xe0"
_SCRAMBLING_BITS = 0x30
_SOURCE_PACKET_BYTES, _ALIGNED_UNIT_BYTES, _SYNC_OFFSET, _SYNC_BYTE = 192, 6144, 4, 0x47


def check_unencrypted(file: RandomAccessFile) -> None:
    data = file.read_at(_SAMPLE_BYTES, 0)
    sectors = (data[start : start + 21] for start in range(0, len(data) - 21, SECTOR_BYTES))
    if any(
        sector.startswith(_PACK_START)
        and sector[14:18] == _VIDEO_START
        and sector[20] & (0xC0 | _SCRAMBLING_BITS) > 0x80
        for sector in sectors
    ):
        raise PackageError("the DVD is encrypted with CSS")
    # AACS leaves only the first 16 bytes of each aligned unit clear.
    units, packets = (
        set(data[_SYNC_OFFSET::stride]) for stride in (_ALIGNED_UNIT_BYTES, _SOURCE_PACKET_BYTES)
    )
    if units == {_SYNC_BYTE} and len(packets) > 16:
        raise PackageError("the Blu-ray is encrypted with AACS")
