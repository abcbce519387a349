"""Reading the duration that a file's header states, which a truncated file falls short of."""

import av
from av.container import InputContainer

from analysis.backends import RandomAccessFile
from analysis.decoding.container import get_format
from analysis.sources.headers import asf, wave

MAX_DURATION_S = 48 * 3600

# FFmpeg derives the duration of other formats from their size or their last timestamp.
_FORMATS_WITH_DURATION = {
    *("asf", "avi", "flv", "gxf", "matroska", "mov", "mxf", "rm"),
    *("aiff", "ape", "au", "caf", "flac", "mp3", "tta", "w64", "wav", "wv"),
}


def read_stated_duration_s(container: InputContainer, file: RandomAccessFile) -> float | None:
    """Return None if the header states no duration."""
    if get_format(container) not in _FORMATS_WITH_DURATION:
        return None
    header_s = _read_discarded_duration_s(container, file) or 0
    # A duration past the limit is the placeholder of a writer that could not seek.
    durations_s = [header_s] if 0 < header_s <= MAX_DURATION_S else []
    if container.duration and container.duration_estimation_method == "stream":
        durations_s.append(container.duration / av.time_base)
    return max(durations_s, default=None)


def _read_discarded_duration_s(container: InputContainer, file: RandomAccessFile) -> float | None:
    """FFmpeg replaces the duration of these formats with an estimate if the file is too small."""
    audio = next((stream for stream in container.streams.audio if stream.cctx), None)
    match get_format(container):
        case "wav" | "w64" if audio and audio.cctx.bit_rate:
            if container.duration_estimation_method != "stream":
                return (wave.read_data_size(file) or 0) * 8 / audio.cctx.bit_rate
        case "caf" if audio and audio.cctx.sample_rate:
            return audio.frames / audio.cctx.sample_rate
        case "avi" if container.streams.video:
            video = container.streams.video[0]
            return float(video.frames * video.time_base)
        case "asf":
            return asf.read_duration_s(file)
    return None
