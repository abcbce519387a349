"""Speech to text: voice activity detection, then Whisper on the speech alone."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


class SpokenLine(NamedTuple):
    start_s: float
    end_s: float
    text: str
    language: str
    """Whisper's code for it: ISO 639-1, where there is one."""


def find_main_language(lines: Iterable[SpokenLine]) -> str:
    """Return the language of most of the text, or "" if there is none."""
    lengths: Counter[str] = Counter()
    for line in lines:
        lengths[line.language] += len(line.text)
    return max(lengths, key=lengths.__getitem__, default="")
