"""Random access to a stream of any source."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Protocol

from analysis.core.media import StreamLayout
from analysis.decoding.stream_reader import StreamReader
from analysis.decoding.track_reader import TrackReader, find_video_substream, list_audio_substreams
from analysis.sources.source import SourceLike, to_source


class FrameReader[Frame](Protocol):
    @property
    def pixel_aspect(self) -> Fraction:
        """That of the latest video frame."""

    def iter_frames_from(self, start_s: float) -> Iterator[tuple[float, Frame]]:
        """Return (time, frame) pairs, starting at or before `start_s`."""

    def close(self) -> None: ...


def open_frame_reader(
    source: SourceLike, layout: StreamLayout, index: int | None = None
) -> FrameReader[Any]:
    """Open the audio stream `index`, or the video stream if `index` is None."""
    source = to_source(source)
    if not source.tracks:
        return StreamReader(source, layout, index)
    substream = (
        find_video_substream(source) if index is None else list_audio_substreams(source)[index]
    )
    assert substream
    return TrackReader(substream)
