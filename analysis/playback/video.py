"""Conversion of video for the browser: progressive, upright, in square pixels and BT.709."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import NamedTuple

import av
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image, ImageOps

from analysis.core.media import MediaInfo
from analysis.decoding.colour import get_matrix
from analysis.decoding.frame_reader import FrameReader
from analysis.decoding.hdr import convert_to_sdr, is_hdr
from analysis.features.record import Features

type Size = tuple[int, int]

# Limits on the long and the short side of the output.
FULL_HD, VIEWING_SIZE, TILE_SIZE = (1920, 1080), (960, 540), (480, 270)
X264_COLOUR_PARAMETERS = "colorprim=bt709:transfer=bt709:colormatrix=bt709"
_HD_HEIGHT = 720
_ROTATION_FILTERS = ((), ("transpose=cclock",), ("hflip", "vflip"), ("transpose=clock",))

type TimedFrame = tuple[float, av.VideoFrame]


def get_output_size(info: MediaInfo, limits: Size) -> Size:
    assert info.width
    assert info.height
    sides = info.width, info.height
    return _scale_to_even(sides, min(1, limits[0] / max(sides), limits[1] / min(sides)))


class StillFrameSource:
    """Returns one upright RGB image, or black if `image` is None, for every frame index."""

    def __init__(self, image: Image.Image | None, size: Size) -> None:
        self._frame = _convert_to_bt709(ImageOps.pad(image, size)) if image else _make_black(size)

    def get_frame(self, index: int) -> av.VideoFrame:
        return self._frame


class VideoFrameSource:
    """Returns a movie's frames by index. Sequential access needs no seek."""

    def __init__(self, reader: FrameReader[av.VideoFrame], features: Features, size: Size) -> None:
        self._reader, self._info, self._spans = reader, features.info, features.video_spans
        self._next_index: int | None = None
        self._size, self._black = size, _make_black(size)

    def get_frame(self, index: int) -> av.VideoFrame:
        time_s = float((index + 0.5) / self._info.timecode.rate)
        if not any(span.start_s <= time_s < span.end_s for span in self._spans):
            return self._black
        if index != self._next_index:
            self._frames = self._filter_frames(self._iter_frames_from(index))
            self._current, self._upcoming = self._black, next(self._frames, None)
        while self._upcoming and self._to_frame_index(self._upcoming[0]) <= index:
            self._current, self._upcoming = self._upcoming[1], next(self._frames, None)
        self._next_index = index + 1
        return self._current

    def _to_frame_index(self, time_s: float) -> int:
        return self._info.timecode.to_frame(time_s) - self._info.timecode.start_frame

    def _iter_frames_from(self, index: int) -> Iterator[TimedFrame]:
        """Return the source frames, starting with the one displayed at `index`."""
        frames = self._reader.iter_frames_from(float(index / self._info.timecode.rate))
        displayed: list[TimedFrame] = []
        for timed in frames:
            if self._to_frame_index(timed[0]) > index:
                return chain(displayed, [timed], frames)
            displayed = [timed]
        return iter(displayed)

    def _filter_frames(self, frames: Iterator[TimedFrame]) -> Iterator[TimedFrame]:
        for shape, run in groupby(frames, lambda timed: self._get_shape(timed[1])):
            graph = _build_filter_graph(shape, self._info, self._size)
            times_s: deque[float] = deque()  # the deinterlacer has a delay of one frame
            for count, (time_s, frame) in enumerate(run):
                times_s.append(time_s)
                frame.pts, frame.colorspace = count, get_matrix(frame)
                graph.push(frame)
                yield from _drain_graph(graph, times_s)
            graph.push(None)
            yield from _drain_graph(graph, times_s)

    def _get_shape(self, frame: av.VideoFrame) -> _FrameShape:
        return _FrameShape(
            frame.width,
            frame.height,
            frame.format.name,
            self._reader.pixel_aspect,
            frame.interlaced_frame and frame.height > _HD_HEIGHT,
        )


class _FrameShape(NamedTuple):
    """The frame properties that the filter graph depends on. They may change mid-stream."""

    width: int
    height: int
    pixel_format: str
    pixel_aspect: Fraction
    is_interlaced_hd: bool


def _build_filter_graph(shape: _FrameShape, info: MediaInfo, size: Size) -> Graph:
    width, height = size
    bounds = (height, width) if info.quarter_turns % 2 else (width, height)
    displayed = float(shape.width * shape.pixel_aspect), shape.height
    fit = _scale_to_even(displayed, min(bounds[0] / displayed[0], bounds[1] / displayed[1]))
    if max(abs(a - b) for a, b in zip(fit, bounds, strict=True)) <= 2:
        fit = bounds
    deinterlace = []
    if shape.is_interlaced_hd and 2 * fit[1] <= shape.height:
        deinterlace = ["field"]  # one field has enough lines for the output
    elif shape.is_interlaced_hd or 16 <= shape.height <= _HD_HEIGHT:
        deinterlace = ["bwdif=mode=send_frame:deint=interlaced"]
    filters = [
        *deinterlace,
        f"scale={fit[0]}:{fit[1]}:out_color_matrix=bt709:out_range=tv",
        "format=yuv420p",
        f"pad={bounds[0]}:{bounds[1]}:-1:-1",
        *_ROTATION_FILTERS[info.quarter_turns],
        "setsar=1",
        "buffersink",
    ]
    graph = Graph()
    source = graph.add_buffer(
        width=shape.width,
        height=shape.height,
        format=av.VideoFormat(shape.pixel_format),
        time_base=1 / info.timecode.rate,
    )
    graph.link_nodes(source, *(graph.add(*each.split("=", 1)) for each in filters)).configure()
    return graph


def _drain_graph(graph: Graph, times_s: deque[float]) -> Iterator[TimedFrame]:
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            frame = graph.vpull()
            yield times_s.popleft(), _convert_hdr_frame(frame) if is_hdr(frame.color_trc) else frame


def _make_black(size: Size) -> av.VideoFrame:
    frame = av.VideoFrame(*size, "yuv420p")
    for plane, level in zip(frame.planes, (16, 128, 128), strict=True):
        plane.update(bytes([level]) * plane.buffer_size)
    return frame


def _convert_hdr_frame(frame: av.VideoFrame) -> av.VideoFrame:
    return _convert_to_bt709(convert_to_sdr(frame.to_image(), frame.color_trc))


def _convert_to_bt709(image: Image.Image) -> av.VideoFrame:
    return av.VideoFrame.from_image(image).reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
    )


def _scale_to_even(sides: tuple[float, float], scale: float) -> Size:
    width, height = (2 * max(1, round(side * scale / 2)) for side in sides)
    return width, height
