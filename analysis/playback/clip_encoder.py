"""Encoding of clips: H.264 and AAC in MP4, with exactly the requested frames of each movie."""

from collections.abc import Callable, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType

from analysis.core.media import MediaInfo
from analysis.features.record import Features
from analysis.playback import video
from analysis.playback.audio import SAMPLE_RATE
from analysis.playback.burn_in import TimecodeOverlay
from analysis.playback.movie_reader import MovieReader
from analysis.sources.source import SourceLike

_X264 = {"preset": "veryfast", "crf": "20", "x264-params": video.X264_COLOUR_PARAMETERS}
_AAC_BIT_RATE = 192_000
_SOUND_ONLY_SIZE = 640, 360
# A frame at any broadcast rate lasts a whole number of these ticks.
_MIXED_RATE_TIME_BASE = Fraction(1, 120_000)
_BLOCK_FRAMES = 25


class ClipInput(NamedTuple):
    source: SourceLike
    load_features: Callable[[], Features]
    """Called twice, so that a reel holds only one movie's features in memory."""
    frames: range
    chapter: str = ""


def encode_clip(
    target: Path,
    inputs: Sequence[ClipInput],
    *,
    burns_timecode: bool,
    report_progress: Callable[[float], None],
) -> None:
    """Write `inputs` end to end. Each keeps its frame rate, and is fitted into the largest size."""
    infos = [each.load_features().info for each in inputs]
    rates = [info.timecode.rate for info in infos]
    durations_s = (len(each.frames) / rate for each, rate in zip(inputs, rates, strict=True))
    starts_s = list(accumulate(durations_s, initial=Fraction()))
    with av.open(str(target), "w", "mp4", container_options={"movflags": "faststart"}) as output:
        writer = _ClipWriter(output, _choose_size(infos), rates)
        _add_chapters(output, inputs, starts_s)
        overlay = TimecodeOverlay(writer.size) if burns_timecode else None
        for (source, load_features, frames, _), info in zip(inputs, infos, strict=True):
            timecode = info.timecode
            with closing(MovieReader(source, load_features(), writer.size)) as reader:
                for offset in range(0, len(frames), _BLOCK_FRAMES):
                    block = frames[offset : offset + _BLOCK_FRAMES]
                    for index in block:
                        frame = reader.get_frame(index)
                        if overlay:
                            label = timecode.format_frame(timecode.start_frame + index)
                            frame = overlay.draw_label(frame, label)
                        writer.write_frame(frame, 1 / timecode.rate)
                    writer.write_samples(reader.read_samples(block, writer.missing_sample_count))
                    report_progress(float(writer.time_s / starts_s[-1]))
        writer.flush_encoders()


class _ClipWriter:
    def __init__(self, output: OutputContainer, size: video.Size, rates: list[Fraction]) -> None:
        self._output, self.size = output, size
        self.time_s, self._sample_count = Fraction(), 0
        self._time_base = 1 / rates[0] if len(set(rates)) == 1 else _MIXED_RATE_TIME_BASE
        self._video = output.add_stream("libx264", max(rates), _X264, time_base=self._time_base)
        self._video.cctx.width, self._video.cctx.height = size
        audio = output.add_stream("aac", SAMPLE_RATE, layout="stereo", bit_rate=_AAC_BIT_RATE)
        assert isinstance(audio, av.AudioStream)
        self._audio = audio

    @property
    def missing_sample_count(self) -> int:
        """The number of samples by which the sound is behind the picture."""
        return round(self.time_s * SAMPLE_RATE) - self._sample_count

    def write_frame(self, frame: av.VideoFrame, duration_s: Fraction) -> None:
        frame.pts, frame.time_base = round(self.time_s / self._time_base), self._time_base
        frame.duration = round(duration_s / self._time_base)
        frame.pict_type = PictureType.NONE  # otherwise the reader's key frames are copied
        self.time_s += duration_s
        self._output.mux(self._video.encode(frame))

    def write_samples(self, samples: np.ndarray) -> None:
        planes = np.ascontiguousarray(samples.T, np.float32)
        frame = av.AudioFrame.from_ndarray(planes, "fltp", "stereo")
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = self._sample_count
        self._sample_count += len(samples)
        self._output.mux(self._audio.encode(frame))

    def flush_encoders(self) -> None:
        self._output.mux(self._video.encode() + self._audio.encode())


def _choose_size(infos: list[MediaInfo]) -> video.Size:
    sizes = [video.get_output_size(info, video.FULL_HD) for info in infos if info.width]
    return max(sizes, key=lambda size: size[0] * size[1], default=_SOUND_ONLY_SIZE)


def _add_chapters(
    output: OutputContainer, inputs: Sequence[ClipInput], starts_s: list[Fraction]
) -> None:
    bounds_ms = pairwise(round(time_s * 1000) for time_s in starts_s)
    output.set_chapters(
        [
            {
                "id": number,
                "start": start_ms,
                "end": end_ms,
                "time_base": Fraction(1, 1000),
                "metadata": {"title": each.chapter},
            }
            for number, (each, (start_ms, end_ms)) in enumerate(zip(inputs, bounds_ms, strict=True))
            if each.chapter
        ]
    )
