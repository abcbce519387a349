"""Opening of a media file, without letting FFmpeg open any other file or URL."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from analysis.backends import RandomAccessFile
from analysis.backends.base import FileStream
from analysis.core.errors import MediaError
from analysis.decoding.tuning import disable_gather_instructions
from analysis.sources.headers import wave
from analysis.sources.source import SourceLike, to_source
from analysis.sources.source_file import open_source_file, translate_read_errors

# Their timestamps may jump at a splice, and their duration is an estimate.
BROADCAST_FORMATS = {"mpeg", "mpegts", "wtv"}

_BUFFER_BYTES = 1 << 17


@contextmanager
def open_media(source: SourceLike) -> Iterator[InputContainer]:
    """Open the container of `source`, and convert errors inside the block to `MediaError`."""
    with open_media_file(source) as file, open_container(file) as container:
        yield container


@contextmanager
def open_media_file(source: SourceLike) -> Iterator[RandomAccessFile]:
    """Open the bytes of `source`, and convert errors inside the block to `MediaError`."""
    with translate_media_errors(), open_source_file(to_source(source)) as file:
        if not file.size_bytes:
            raise MediaError("the file is empty")
        yield file


@contextmanager
def translate_media_errors() -> Iterator[None]:
    disable_gather_instructions()
    try:
        with translate_read_errors():
            yield
    except av.FFmpegError as error:
        raise MediaError(f"the file can't be decoded: {error.strerror}") from error


def get_format(container: InputContainer) -> str:
    """Return the first of FFmpeg's names for the container, as `MediaInfo.format` does."""
    return container.format.name.partition(",")[0]


def check_readable(file: RandomAccessFile) -> None:
    """Raise `OSError` if the disk or share is failing. Demuxers can't tell that from damage."""
    # Any other kind of file keeps its first error, and raises it again.
    end_byte = 1 if file.descriptor is None else file.size_bytes
    for offset in range(0, end_byte, _BUFFER_BYTES):
        file.read_at(_BUFFER_BYTES, offset)


def open_container(file: RandomAccessFile) -> InputContainer:
    # FFmpeg gets no name, so that none is parsed as a URL or pattern and playlists open nothing.
    options = {"protocol_whitelist": "fd"}
    if wave.has_samples_after_data(file):
        options["ignore_length"] = "1"
    try:
        if file.descriptor is None:
            options["protocol_whitelist"] = "none"
            return av.open(
                FileStream(file), "r", container_options=options, buffer_size=_BUFFER_BYTES
            )
        return av.open("fd:", container_options=options | {"fd": str(file.descriptor)})
    except (av.InvalidDataError, av.EOFError, av.ArgumentError, av.error.OSError) as error:
        if file.read_at(4, 4) == b"ftyp":
            cause = "its index is missing or damaged, as when a copy or a recording is cut short"
            raise MediaError(f"this MP4 or QuickTime file can't be opened: {cause}") from error
        raise MediaError("not a video, sound or picture file, or its header is damaged") from error
