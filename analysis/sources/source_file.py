"""Random access to the bytes of a source, whichever files and backend hold them."""

import errno
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate

from analysis.backends import RandomAccessFile, get_backend, is_remote
from analysis.core.errors import MediaError, ReadError
from analysis.sources.source import FileRange, Source


class JoinedFile:
    """`ranges` end to end. One file is open at a time.

    A demuxer may take a failed read for the end of the file, so the first error is kept.
    """

    descriptor = None

    def __init__(self, ranges: Sequence[FileRange]) -> None:
        self._ranges = ranges
        self._starts = list(accumulate((each.size_bytes for each in ranges), initial=0))
        self.size_bytes = self._starts[-1]
        self.error: OSError | None = None
        self._open: tuple[str, RandomAccessFile] | None = None

    def read_at(self, size: int, offset: int) -> bytes:
        if self.error:
            raise self.error
        parts, end = [], min(offset + size, self.size_bytes)
        try:
            while offset < end:
                index = bisect_right(self._starts, offset) - 1
                part = self._ranges[index].slice_bytes(offset - self._starts[index], end - offset)
                parts.append(self._read_range(part))
                offset += part.size_bytes
        except OSError as error:
            self.error = error
            raise
        return b"".join(parts)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _read_range(self, part: FileRange) -> bytes:
        if not self._open or self._open[0] != part.path:
            self.close()
            self._open = part.path, get_backend(part.path).open_file(part.path, part.status)
        data = self._open[1].read_at(part.size_bytes, part.start_byte)
        if len(data) < part.size_bytes:
            raise OSError(errno.ESTALE, "a file became shorter while it was read", part.path)
        return data


@contextmanager
def open_source_file(source: Source) -> Iterator[RandomAccessFile]:
    """Open the bytes of a source without tracks. I/O errors in the block become `ReadError`."""
    with translate_read_errors(), closing(_open_file(source)) as file:
        try:
            yield file
        finally:
            if isinstance(file, JoinedFile) and file.error:
                raise file.error


@contextmanager
def translate_read_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(f"the file can't be read: {error.strerror}") from error


def read_ranges(ranges: Sequence[FileRange], max_bytes: int, offset: int = 0) -> bytes:
    with closing(JoinedFile(ranges)) as file:
        return file.read_at(max_bytes, offset)


def _open_file(source: Source) -> RandomAccessFile:
    if source.ranges:
        return JoinedFile(source.ranges)
    path = str(source.path)
    status = get_backend(path).stat_file(path)
    if not status.is_regular:
        raise MediaError("not a regular file")
    if is_remote(path):
        return JoinedFile([FileRange(path, status, 0, status.size_bytes)])
    return get_backend(path).open_file(path)
