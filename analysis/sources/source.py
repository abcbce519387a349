"""The description of a movie's bytes and of their order in time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple, Self

from analysis.backends import FileStat, to_path
from analysis.core.timecode import Timecode


class FileRange(NamedTuple):
    path: str
    status: FileStat
    start_byte: int
    size_bytes: int

    def slice_bytes(self, start_byte: int, size_bytes: int) -> Self:
        """Return a part of this range, which is shorter than `size_bytes` if it ends first."""
        size_bytes = max(0, min(size_bytes, self.size_bytes - start_byte))
        return self._replace(start_byte=self.start_byte + start_byte, size_bytes=size_bytes)


@dataclass(frozen=True)
class Source:
    """One stream of bytes: the file at `path`, or else `ranges` joined. Or `tracks` of those."""

    path: Path
    ranges: tuple[FileRange, ...] = ()
    tracks: tuple[Track, ...] = ()
    frame_codec: str = ""
    """If set, each range is one image in this format."""
    kind: str = ""
    """The kind of package, or empty for a single file."""
    title: str = ""
    timecode: Timecode | None = None
    """The start timecode, if the package itself states one."""
    status: FileStat | None = None
    """The total size and the latest times of a package's files."""

    @property
    def media_tracks(self) -> list[Track]:
        return [track for track in self.tracks if track.media != "subtitles"]

    def iter_streams(self) -> Iterator[Source]:
        """Yield each distinct stream of bytes, track by track."""
        streams = (resource.source for track in self.tracks for resource in track.resources)
        return iter(dict.fromkeys(streams) or [self])


@dataclass(frozen=True)
class Resource:
    """An excerpt of `source`, placed at `start_s` in the movie."""

    source: Source
    start_s: Fraction = Fraction()
    duration_s: Fraction | None = None
    """None if it runs to the end of `source`."""
    entry_s: Fraction = Fraction()
    """Where the excerpt begins, counted from the first frame of `source`."""
    entry_timestamp_s: Fraction | None = None
    """In place of `entry_s`, the container's timestamp at which the excerpt begins."""
    clock: Source | None = None
    """A source with the same timestamps, from whose first frame `entry_s` counts instead."""

    @property
    def end_s(self) -> float:
        return math.inf if self.duration_s is None else float(self.start_s + self.duration_s)

    def get_entry_s(self, origin_s: float) -> float:
        """Return where the excerpt begins, counted from the container timestamp `origin_s`."""
        if self.entry_timestamp_s is None:
            return float(self.entry_s)
        return float(self.entry_timestamp_s) - origin_s


@dataclass(frozen=True)
class Track:
    media: Literal["picture", "sound", "multiplex", "subtitles"]
    resources: tuple[Resource, ...]
    language: str = ""
    is_forced: bool = False


type SourceLike = Source | Path


def to_source(source: SourceLike) -> Source:
    """Take a path for a single file. `packages.load_source` also resolves a package's path."""
    return source if isinstance(source, Source) else Source(source)


def join_ranges(*ranges: FileRange) -> Source:
    return Source(to_path(ranges[0].path), ranges)
