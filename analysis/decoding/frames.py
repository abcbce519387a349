"""Downscaling of decoded video frames."""

import math
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

from analysis.core.errors import MediaError
from analysis.core.media import MediaInfo
from analysis.decoding.colour import get_matrix
from analysis.decoding.hdr import convert_to_sdr

MAX_PIXELS = 16_384 * 8_640
SMALL_PIXELS = 352 * 198
SIGNATURE_SIZE = (64, 36)


class ScaledFrame(NamedTuple):
    time_s: float
    duration_s: float
    small: av.VideoFrame
    """In square pixels, but not yet upright."""
    signature: np.ndarray
    """Luma and chroma planes, (3, 36, 64), for comparing frames."""
    skipped_count: int = 0
    """The number of frames skipped immediately before this one."""


def check_pixel_count(width: int, height: int) -> None:
    """Raise `MediaError` if a frame of this size is over `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise MediaError(f"the picture is {width}x{height}; the limit is {limit}")


class FrameScaler:
    """Scales every frame of a movie to one size, whatever its own size and pixel format."""

    def __init__(self, info: MediaInfo, downscale_factor: int = 1) -> None:
        """`downscale_factor` is how many times smaller than their coded size the frames come."""
        assert info.width
        assert info.height
        scale = math.sqrt(SMALL_PIXELS / (info.width * info.height))
        width, height = (2 * max(8, round(side * scale / 2)) for side in (info.width, info.height))
        self._size = (height, width) if info.quarter_turns % 2 else (width, height)
        self._small, self._signature = VideoReformatter(), VideoReformatter()
        self._downscale_factor = downscale_factor

    def __call__(self, frame: av.VideoFrame, time_s: float, duration_s: float) -> ScaledFrame:
        frame.colorspace = get_matrix(frame, self._downscale_factor)  # `small` inherits it
        small = _scale_frame(self._small, frame, self._size, "yuv420p")
        signature = _scale_frame(self._signature, small, SIGNATURE_SIZE, "yuv444p")
        # Three times faster than `to_ndarray`.
        width, height = SIGNATURE_SIZE
        planes = np.frombuffer(b"".join(map(bytes, signature.planes)), np.uint8)
        return ScaledFrame(time_s, duration_s, small, planes.reshape(3, height, -1)[..., :width])


def _scale_frame(
    scaler: VideoReformatter, frame: av.VideoFrame, size: tuple[int, int], pixel_format: str
) -> av.VideoFrame:
    interpolation = Interpolation.AREA if frame.width > size[0] else Interpolation.BICUBIC
    return scaler.reformat(frame, *size, pixel_format, interpolation=interpolation, threads=1)


def to_upright_image(frame: av.VideoFrame, info: MediaInfo) -> Image.Image:
    # The frame's own reformatter would be shared between two threads.
    rgb = VideoReformatter().reformat(frame, format="rgb24", threads=1).to_ndarray()
    image = Image.fromarray(np.rot90(rgb, info.quarter_turns))
    return convert_to_sdr(image, frame.color_trc)
