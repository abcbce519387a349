"""Stream a zip archive without buffering it whole."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any


class _StreamBuffer(io.RawIOBase):
    """A non-seekable sink, so that `zipfile` never rewrites bytes that were already sent."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data


def stream_zip(files: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    buffer = _StreamBuffer()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files:
            archive.writestr(name, text)
            yield buffer.drain()
    yield buffer.drain()
