"""Reading a file's start timecode, at the rate of the track that carries it."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from av.container import InputContainer

from analysis.backends import RandomAccessFile
from analysis.core.timecode import Timecode
from analysis.decoding.container import get_format
from analysis.sources.headers import mxf, quicktime, wave

DEFAULT_RATE = Fraction(25)
MIN_RATE, MAX_RATE = 1, 240


def read_source_timecode(
    container: InputContainer, file: RandomAccessFile, video_rate: Fraction | None
) -> Timecode | None:
    """Return the start timecode at `video_rate` or, without video, at the timecode's own rate."""
    for tags in (container.metadata, *(stream.metadata for stream in container.streams)):
        if label := tags.get("timecode") or tags.get("TIMECODE"):
            rate = _read_track_rate(container, file, label) or video_rate or DEFAULT_RATE
            with suppress(ValueError):
                return Timecode.parse(label, rate).convert_rate(video_rate or rate)
    return _read_time_reference(container, file, video_rate)


def _read_track_rate(
    container: InputContainer, file: RandomAccessFile, label: str
) -> Fraction | None:
    match get_format(container):
        case "mov":
            rate = quicktime.read_timecode_rate(file)
        case "mxf":
            rate = mxf.read_timecode_rate(file, label)
        case _:
            rate = None
    return rate if rate and MIN_RATE <= rate <= MAX_RATE else None


def _read_time_reference(
    container: InputContainer, file: RandomAccessFile, video_rate: Fraction | None
) -> Timecode | None:
    """Broadcast WAV counts samples since midnight. Without a stated rate, 0 means unset."""
    stated = wave.read_timecode_format(file)
    if stated and not MIN_RATE <= stated.rate <= MAX_RATE:
        stated = None
    reference = container.metadata.get("time_reference", "")
    sample_count = int(reference) if reference.isdecimal() else wave.read_timestamp(file)
    codec = next((stream.cctx for stream in container.streams.audio), None)
    if not ((stated or sample_count) and codec and codec.sample_rate):
        return None
    timecode = stated or Timecode(video_rate or DEFAULT_RATE)
    # Writers round the count down where a frame is not a whole number of samples.
    start_frame = int((sample_count + 1) * timecode.rate / codec.sample_rate)
    return replace(timecode, start_frame=start_frame % timecode.frames_per_day)
