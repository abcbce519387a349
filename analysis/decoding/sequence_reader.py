"""The frames of an image sequence, and its frame rate and timecode."""

import math
import posixpath
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from analysis.core.errors import MediaError
from analysis.core.media import MediaInfo
from analysis.core.timecode import Timecode
from analysis.decoding.container import open_media_file, translate_media_errors
from analysis.decoding.frames import MAX_PIXELS
from analysis.decoding.stream_probe import probe_stream
from analysis.sources.headers import wave
from analysis.sources.image_sequence import parse_frame_number
from analysis.sources.source import FileRange, Source
from analysis.sources.source_file import read_ranges

_DEFAULT_RATE = Fraction(24)
_STANDARD_RATES = (
    *map(Fraction, (12, 15, 16, 18, 20, 24, 25, 30, 48, 50, 60)),
    *(Fraction(rate * 1000, 1001) for rate in (24, 30, 60)),
)
_MAX_RATE_ERROR = 0.02
_MAX_FRAME_BYTES = 1 << 30
_LINEAR = np.linspace(0, 1, 1 << 16)
_SRGB_LEVELS = (
    (255 * np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055))
    .round()
    .astype(np.uint8)
)
# Where a DPX header has its timecode and its two frame rates.
_DPX_TIMECODE, _DPX_RATES = 1920, (1724, 1940)
_DPX_HEADER_BYTES = 2048


class SequenceReader:
    def __init__(self, source: Source, rate: Fraction) -> None:
        self._frames, self._rate = source.ranges, rate
        codec = av.CodecContext.create(source.frame_codec, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_type, codec.thread_count = "SLICE", 0
        codec.options["max_pixels"] = str(MAX_PIXELS)
        self.codec = codec

    @property
    def pixel_aspect(self) -> Fraction:
        aspect = self.codec.sample_aspect_ratio
        return Fraction(aspect.num, aspect.den) if aspect else Fraction(1)

    def close(self) -> None:
        """No file is open between frames."""

    def iter_frames_from(self, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """A damaged frame is left out."""
        for index in range(max(0, math.floor(start_s * self._rate)), len(self._frames)):
            if frame := self.decode_frame(self._frames[index]):
                yield float(index / self._rate), frame

    def decode_frame(self, file: FileRange) -> av.VideoFrame | None:
        packet = av.Packet(read_ranges([file], _MAX_FRAME_BYTES))
        with suppress(av.FFmpegError):
            for frame in self.codec.decode(packet):
                return _convert_linear_light(frame) if self.codec.name == "exr" else frame
        return None


def probe_sequence(source: Source, sounds: Sequence[Source]) -> MediaInfo:
    first, reader = source.ranges[0], SequenceReader(source, _DEFAULT_RATE)
    with translate_media_errors():
        if not (frame := reader.decode_frame(first)):
            raise MediaError(f"its first frame, {posixpath.basename(first.path)}, can't be decoded")
        header = read_ranges([first], _DPX_HEADER_BYTES) if source.frame_codec == "dpx" else b""
    stated_rate, label = _parse_dpx_header(header)
    if source.frame_codec == "exr" and (exr_rate := reader.codec.framerate):
        stated_rate = exr_rate.num / exr_rate.den
    sound = probe_stream(sounds[0]) if sounds else None
    rate = _choose_rate(stated_rate, len(source.ranges), sounds, sound)
    timecode = _choose_timecode(
        rate, label, sound, parse_frame_number(posixpath.basename(first.path))
    )
    duration_s = float(len(source.ranges) / rate)
    return MediaInfo(
        kind="video",
        container="image-sequence",
        picture_codec=source.frame_codec,
        sound_codec=None,
        width=max(1, round(frame.width * reader.pixel_aspect)),
        height=frame.height,
        quarter_turns=0,
        timecode=timecode or Timecode(rate),
        has_timecode=timecode is not None,
        origin_s=0.0,
        declared_s=duration_s,
        stated_s=duration_s,
    )


def _choose_rate(
    stated_rate: float, frame_count: int, sounds: Sequence[Source], sound: MediaInfo | None
) -> Fraction:
    """Take the images' own rate, else the WAV's, else the one that gives the WAV's duration."""
    rates = [stated_rate]
    if sound:
        with open_media_file(sounds[0]) as file:
            stated = wave.read_timecode_format(file)
        rates += [float(stated.rate) if stated else 0, frame_count / (sound.declared_s or math.inf)]
    for rate in rates:
        nearest = min(_STANDARD_RATES, key=lambda standard: abs(standard - rate))
        if abs(nearest - rate) < _MAX_RATE_ERROR * nearest:
            return nearest
    return _DEFAULT_RATE


def _choose_timecode(
    rate: Fraction, label: str, sound: MediaInfo | None, first_number: int
) -> Timecode | None:
    with suppress(ValueError):
        return Timecode.parse(label, rate)
    if sound and sound.has_timecode:
        return Timecode(rate, round(sound.timecode.start_frame / sound.timecode.rate * rate))
    # Scanners number frames by timecode: 86400 is 01:00:00:00 at 24.
    timecode = Timecode(rate, first_number)
    return timecode if 3000 * rate <= first_number < timecode.frames_per_day else None


def _parse_dpx_header(header: bytes) -> tuple[float, str]:
    """Return the frame rate or 0, and the timecode or "". An unset field has every bit set."""
    order = ">" if header.startswith(b"SDPX") else "<"
    if len(header) < _DPX_HEADER_BYTES:
        return 0, ""
    if struct.unpack_from(f"{order}4xI", header)[0] < _DPX_HEADER_BYTES:  # the image's offset
        return 0, ""
    rates = (struct.unpack_from(f"{order}f", header, offset)[0] for offset in _DPX_RATES)
    digits = f"{struct.unpack_from(f'{order}I', header, _DPX_TIMECODE)[0]:08x}"
    label = (
        ":".join(digits[index : index + 2] for index in range(0, 8, 2)) if digits.strip("0") else ""
    )
    return next((rate for rate in rates if 1 <= rate <= 240), 0), label


def _convert_linear_light(frame: av.VideoFrame) -> av.VideoFrame:
    levels = frame.to_ndarray(format="rgb48le").astype(np.uint16, copy=False)
    return av.VideoFrame.from_ndarray(_SRGB_LEVELS[levels], "rgb24")
