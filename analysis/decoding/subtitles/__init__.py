"""Subtitles and captions, from files beside a movie and from tracks inside it."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from analysis.core.timecode import Timecode

UNSUPPORTED_FORMATS = {
    ".890": "Cavena 890",
    ".cap": "Cheetah or Videotron CAP",
    ".mcc": "MacCaption",
    ".pac": "Screen PAC",
    ".smi": "SAMI",
    ".sub": "VobSub or MicroDVD",
    ".sup": "Blu-ray bitmap",
}
TIMED_TEXT_SUFFIXES = (".dfxp", ".itt", ".ttml", ".xml")
SUFFIXES = frozenset(
    {".ass", ".scc", ".srt", ".ssa", ".stl", ".vtt", *TIMED_TEXT_SUFFIXES, *UNSUPPORTED_FORMATS}
)
MAX_CUES = 100_000
TOO_MANY_CUES_MESSAGE = f"the file has more than the limit of {MAX_CUES:,} subtitles"
MAX_CUE_CHARACTERS = 2000

# The first alternative is a SubStation vector drawing, which runs up to the next tag.
_MARKUP = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
_SPACE = re.compile(r"(?:\\[Nnh]|[\s\x00-\x1f])+")


class Cue(NamedTuple):
    start_s: float
    end_s: float
    text: str


class SubtitleTrack(NamedTuple):
    language: str = ""
    """An ISO 639-1 code where there is one, or empty if unknown."""
    cues: Sequence[Cue] = ()
    name: str = ""
    """For a track inside a movie, such as "Track 2 (subrip)"."""
    is_forced: bool = False
    """Whether it holds only the lines that are in a foreign language."""
    error_message: str = ""
    """Why some or all of it could not be read."""
    timecode: Timecode | None = None
    """For a format that is timed in timecode: its rate, and the programme start if it states one.

    The cues' times then count from timecode midnight.
    """


def strip_markup(marked_up: str) -> str:
    """Return `marked_up` as one line, without SRT, WebVTT or SubStation tags."""
    return _SPACE.sub(" ", html.unescape(_MARKUP.sub("", marked_up[:MAX_CUE_CHARACTERS]))).strip()
