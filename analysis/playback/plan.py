"""The division of a movie into chunks. Output frame `n` has the movie's `n`th timecode."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

from analysis.features.record import Features

FORMAT = 3
"""Increment this when the chunk encoding changes, so that a player never mixes two formats."""
CHUNK_S = 2
# Seek latency grows with the pixels in a chunk, so high-resolution chunks are shorter.
_MAX_CHUNK_PIXELS = 60 * 1920 * 1080
_MIN_CHUNK_FRAMES = 6


class Excerpt(NamedTuple):
    """Ranges of a movie's frames, to be encoded end to end as one chunk."""

    ranges: tuple[range, ...]
    position: int
    """The index of its first frame on the output timeline."""


def count_frames(duration_s: float, rate: Fraction) -> int:
    return max(1, round(duration_s * rate))


@dataclass(frozen=True)
class ChunkPlan:
    rate: Fraction
    duration_s: float
    pixel_count: int
    """Per source frame."""

    @classmethod
    def from_features(cls, features: Features) -> Self:
        info = features.info
        return cls(info.timecode.rate, features.duration_s, (info.width or 0) * (info.height or 0))

    @property
    def frame_count(self) -> int:
        return count_frames(self.duration_s, self.rate)

    @property
    def chunk_frames(self) -> int:
        max_frames = max(_MIN_CHUNK_FRAMES, _MAX_CHUNK_PIXELS // max(1, self.pixel_count))
        return max(1, min(round(CHUNK_S * self.rate), max_frames))

    @property
    def chunk_count(self) -> int:
        return -(-self.frame_count // self.chunk_frames)

    def get_frame_range(self, chunk: int) -> range:
        return range(self.frame_count)[chunk * self.chunk_frames :][: self.chunk_frames]

    def get_excerpt(self, chunk: int) -> Excerpt:
        frames = self.get_frame_range(chunk)
        return Excerpt((frames,), frames.start)


def get_media_type(has_video: bool, has_audio: bool) -> str:
    """Return the MIME type. Audio is FLAC, since AAC and Opus pad each chunk, which clicks."""
    codecs = ["avc1.640028"] * has_video + ["flac"] * has_audio
    return f'{"video" if has_video else "audio"}/mp4; codecs="{",".join(codecs)}"'
