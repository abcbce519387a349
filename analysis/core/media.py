"""The properties of a media file, from its headers and first video frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.core.timecode import Timecode

_VIDEO = """3g2 3gp asf avi dif divx dv f4v flv gxf lxf m1v m2p m2t m2ts m2v m4v mj2 mkv mod mov mp4
    mpe mpeg mpg mts mxf nut ogm ogv qt rm rmvb tod trp ts vob webm wmv wtv y4m"""
_AUDIO = "aac ac3 aif aifc aiff bwf caf eac3 flac m4a mka mp2 mp3 oga ogg opus rf64 w64 wav wma"
_STILL = "avif bmp gif heic heif hif jp2 jpeg jpg png tif tiff webp"

STILL_SUFFIXES = frozenset(f".{suffix}" for suffix in _STILL.split())
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_AUDIO} {_STILL}".split())

COMPOSED_FORMATS = frozenset({"bluray", "dcp", "hls", "image-sequence", "imf", "op-atom", "p2"})
"""The `MediaInfo.container` of sources that have tracks."""

DECODER_REVISION = 1
"""Increment this when files that were decoded wrongly are now correct. See `verify_features`."""

VIDEO_STREAM = -1
"""The key of the video stream, where audio streams are keyed by their index."""

type ContentKind = Literal["video", "sound", "still"]


class Splice(NamedTuple):
    """A discontinuity in the container's timestamps."""

    time_s: float
    byte: int
    """The file offset, to within a few frames."""
    origin_s: float
    """From this splice on, the container timestamp minus the movie time."""


class TransportRange(NamedTuple):
    """A range of a transport stream in which its PIDs and codecs are constant.

    In a program stream, it runs from a late audio track's first packet to the end of the file.
    """

    start_byte: int
    end_byte: int
    start_s: float
    """The movie time, to within the decoder delay."""
    pids: dict[int, int]
    """By stream key: `VIDEO_STREAM`, or the index assigned to an audio track's first stream."""


@dataclass(frozen=True)
class MediaInfo:
    kind: ContentKind
    container: str
    picture_codec: str | None
    sound_codec: str | None
    width: int | None
    height: int | None
    """The display size: upright, in square pixels."""
    quarter_turns: int
    """The anticlockwise quarter turns that make the coded frame upright."""
    timecode: Timecode
    has_timecode: bool
    """Whether `timecode` is the source's own. If not, it counts from zero."""
    origin_s: float
    """The container timestamp of time zero, the first frame that a player shows."""
    declared_s: float | None
    """The duration that FFmpeg reports. It may be missing or wrong."""
    sound_streams: tuple[int, ...] = ()
    """The container's indices of the streams that may hold programme audio."""
    stated_s: float | None = None
    """The duration in the file's header. Unlike `declared_s`, it is never an estimate."""

    @property
    def format(self) -> str:
        """The first of FFmpeg's names for the container: `mov` for MP4, `matroska` for WebM."""
        return self.container.partition(",")[0]

    @property
    def has_audio(self) -> bool:
        return self.sound_codec is not None


class StreamLayout(NamedTuple):
    """What the indexing pass found out about a source, which seeking in it needs."""

    info: MediaInfo
    splices: Sequence[Splice] = ()
    parts: Sequence[TransportRange] = ()
    is_damaged: bool = False
