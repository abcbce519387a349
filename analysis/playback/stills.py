"""Extraction of full-size stills after scoring.

decord counts frames whereas indexing uses timestamps, and seeking is unreliable in damaged files,
so each still is verified against the filmstrip's thumbnail.
"""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.filter import Graph
from PIL import Image

from analysis.backends import is_remote
from analysis.core.errors import MediaError
from analysis.decoding.colour import BT601, get_matrix
from analysis.decoding.filmstrip import Filmstrip, Still, encode_jpeg
from analysis.decoding.frame_reader import FrameReader, open_frame_reader
from analysis.decoding.frames import to_upright_image
from analysis.decoding.hdr import is_hdr
from analysis.decoding.image import MAX_SIDE, read_image
from analysis.features.record import Features
from analysis.sources.source import Source, SourceLike, to_source

_QUALITY = 85
_THREADS = 4
# decord reads a whole file to index its frames, and estimates timestamps in other containers.
_INDEXED_CONTAINERS, _MAX_INDEXED_BYTES = {"mov", "matroska"}, 32 << 20
_SAME_TIME_S = 0.002
_MAX_DIFFERENCE_LEVELS = 6

type Heartbeat = Callable[[], None]
type Frames = Iterator[tuple[float, Image.Image]]


def read_stills(
    source: SourceLike,
    features: Features,
    times_s: Sequence[float],
    filmstrip: Filmstrip,
    heartbeat: Heartbeat = lambda: None,
) -> list[Still | None]:
    """Return the embedded frame nearest to each of `times_s`, or None without video."""
    embedded_s = [filmstrip.find_nearest(time_s) for time_s in times_s]
    stills = {at_s: filmstrip.read(at_s) for at_s in embedded_s if at_s is not None}
    info = features.info
    if stills and info.width and info.height:
        scale = min(1, MAX_SIDE / max(info.width, info.height))
        size = (max(1, round(info.width * scale)), max(1, round(info.height * scale)))
        with suppress(RuntimeError, MediaError, OSError, av.FFmpegError):
            thumbnails = dict(sorted(stills.items()))
            for time_s, image in _read_frames(source, features, thumbnails, heartbeat):
                heartbeat()
                stills[time_s] = encode_jpeg(image.resize(size), _QUALITY)
    return [None if at_s is None else Still(at_s, stills[at_s]) for at_s in embedded_s]


def _read_frames(
    source: SourceLike, features: Features, thumbnails: dict[float, bytes], heartbeat: Heartbeat
) -> Frames:
    """Yield the full-size frame at each time in `thumbnails`, if it matches that small JPEG."""
    if features.info.kind == "still" and (still := read_image(to_source(source).path)):
        yield from ((time_s, still.rgb) for time_s in thumbnails)
        return
    with closing(open_frame_reader(source, features.layout)) as reader:
        if _can_use_decord(to_source(source), features, reader):
            for time_s, image in _read_with_decord(to_source(source).path, list(thumbnails)):
                heartbeat()
                if _matches_thumbnail(image, thumbnails[time_s]):
                    yield time_s, image
            return
        for time_s, thumbnail in thumbnails.items():
            if neighbours := _read_neighbours(
                reader, time_s, features.info.timecode.rate, heartbeat
            ):
                # The thumbnail is a blend of both fields, so it is compared with the woven frame.
                image = to_upright_image(neighbours[1], features.info)
                if _matches_thumbnail(image, thumbnail):
                    if neighbours[1].interlaced_frame:
                        image = to_upright_image(_deinterlace_frame(neighbours), features.info)
                    yield time_s, image


def _can_use_decord(source: Source, features: Features, reader: FrameReader[av.VideoFrame]) -> bool:
    """decord takes untagged video as BT.601, and neither deinterlaces nor tone-maps."""
    if features.info.format not in _INDEXED_CONTAINERS or source.kind or is_remote(source.path):
        return False
    if source.path.stat().st_size > _MAX_INDEXED_BYTES:
        return False
    for _, frame in reader.iter_frames_from(0):
        is_plain = not (frame.interlaced_frame or is_hdr(frame.color_trc))
        return is_plain and get_matrix(frame) in (frame.colorspace, BT601)
    return False


def _read_with_decord(path: Path, times_s: list[float]) -> Frames:
    # decord loads every NVIDIA library that it finds (340 MB), so import it lazily. Import torch
    # first, or one of those libraries overrides its matrix kernels and crashes.
    import torch  # noqa: F401, I001
    import decord

    with suppress(decord.DECORDError):
        # The reader decodes ahead for as long as it lives, so it must not outlive this call.
        reader = decord.VideoReader(str(path.absolute()), num_threads=_THREADS)
        starts_s = reader.get_frame_timestamp(range(len(reader)))[:, 0].tolist()
        for time_s in times_s:
            index = bisect_left(starts_s, starts_s[0] + time_s - _SAME_TIME_S)
            if index < len(starts_s) and starts_s[index] - starts_s[0] < time_s + _SAME_TIME_S:
                yield time_s, Image.fromarray(reader[index].asnumpy())


def _read_neighbours(
    reader: FrameReader[av.VideoFrame], time_s: float, rate: Fraction, heartbeat: Heartbeat
) -> list[av.VideoFrame]:
    """Return the frames before, at and after `time_s`, or none if no frame begins there.

    The frame at `time_s` stands in for a neighbour that is missing or has another format.
    """
    frames, previous = reader.iter_frames_from(max(0, time_s - 1 / rate)), None
    for at_s, frame in frames:
        heartbeat()
        frame.colorspace = get_matrix(frame)
        if abs(at_s - time_s) < _SAME_TIME_S:
            _, following = next(frames, (None, None))
            return [
                other if other and _get_format(other) == _get_format(frame) else frame
                for other in (previous, frame, following)
            ]
        if at_s > time_s:
            break
        previous = frame
    return []


def _get_format(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, frame.format.name


def _deinterlace_frame(neighbours: list[av.VideoFrame]) -> av.VideoFrame:
    """Return the middle frame's first field. What doesn't move keeps the lines of both."""
    graph, middle = Graph(), neighbours[1]
    source = graph.add_buffer(
        width=middle.width, height=middle.height, format=middle.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("bwdif", "send_frame"), graph.add("buffersink")).configure()
    for frame in neighbours:
        graph.push(frame)
    graph.vpull()  # the frame before
    deinterlaced = graph.vpull()
    deinterlaced.colorspace = middle.colorspace
    return deinterlaced


def _matches_thumbnail(image: Image.Image, thumbnail: bytes) -> bool:
    other = Image.open(io.BytesIO(thumbnail))
    a, b = (np.asarray(each.convert("L").resize((64, 36)), np.int16) for each in (image, other))
    return bool(np.quantile(np.abs(a - b - np.median(a - b)), 0.99) <= _MAX_DIFFERENCE_LEVELS)
