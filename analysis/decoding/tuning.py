"""FFmpeg settings that speed up decoding."""

import ctypes
import os
from functools import cache

import av

from analysis.core.media import MediaInfo

_SD_HEIGHT, _HD_HEIGHT = 480, 720
_EXTRA_THREADS, _MAX_THREADS = 4, 16
_LOWRES = 2  # halvings of each side
_MAX_JPEG2000_LEVELS, _MIN_REDUCED_WIDTH = 3, 448
MPEG2 = "mpeg2video"
# Their standards allow any exact enough inverse transform, and Xvid's is the fastest.
_STANDARD_IDCT = {MPEG2, "dnxhd", "mjpeg"}
_AV_CPU_FLAG_SLOW_GATHER = 0x2000000


@cache
def disable_gather_instructions() -> None:
    """Disable FFmpeg's gather instructions, which make scaling 4 times slower on Zen 5.

    PyAV has no API for this, but its extension module links the library that does.
    """
    ffmpeg = ctypes.CDLL(av._core.__file__)
    ffmpeg.av_force_cpu_flags(ffmpeg.av_get_cpu_flags() | _AV_CPU_FLAG_SLOW_GATHER)


def should_skip_frames(info: MediaInfo) -> bool:
    return min(info.width or 0, info.height or 0) >= _SD_HEIGHT


def enable_threading(codec: av.CodecContext) -> None:
    codec.thread_type = "AUTO"
    # Frame threads block on their reference frames, so extra threads keep the cores busy.
    codec.thread_count = min(len(os.sched_getaffinity(0)) + _EXTRA_THREADS, _MAX_THREADS)


def configure_video_decoder(stream: av.VideoStream) -> int:
    """Enable threading, and skip decoding work that has no effect on a downscaled HD frame.

    Return how many times smaller than their coded size the frames will be.
    """
    codec, is_hd = stream.cctx, stream.cctx.height >= _HD_HEIGHT
    enable_threading(codec)
    if codec.name in _STANDARD_IDCT:
        codec.options["idct"] = "xvid"
    if is_hd and codec.name == MPEG2:
        codec.options["lowres"] = str(_LOWRES)
        return 2**_LOWRES
    if is_hd:
        codec.options["skip_loop_filter"] = "all"
    elif codec.name == MPEG2:
        codec.thread_count = 1  # it uses slice threads, and SD slices are too small to benefit
    return 1


def reduce_jpeg2000(codec: av.VideoCodecContext, width: int) -> int:
    """Skip the finest wavelet levels of wide video. Return how many times smaller frames are."""
    if codec.name != "jpeg2000":
        return 1
    level_count = min(_MAX_JPEG2000_LEVELS, max(0, (width // _MIN_REDUCED_WIDTH).bit_length() - 1))
    codec.options["lowres"] = str(level_count)
    return 1 << level_count
