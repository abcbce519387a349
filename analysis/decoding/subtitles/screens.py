"""CEA-608 screens as cues. Roll-up captions repeat each row on several screens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from analysis.decoding.subtitles import Cue

_MAX_GAP_S = 0.1


class Screen(NamedTuple):
    start_s: float
    end_s: float
    rows: Sequence[str]


def merge_screens(screens: Iterable[Screen]) -> list[Cue]:
    """Return a cue for the text that each screen adds to the one before."""
    cues: list[Cue] = []
    previous = Screen(0.0, 0.0, [])
    for start_s, end_s, all_rows in screens:
        rows = [" ".join(row.split()) for row in all_rows if row.strip()]
        shown = previous.rows if start_s - previous.end_s <= _MAX_GAP_S else []
        kept_count = _count_kept_rows(shown, rows)
        if kept_count:
            continuation = rows[kept_count - 1].removeprefix(shown[-1])
            last_end_s = end_s if continuation or kept_count == len(rows) else cues[-1].end_s
            cues[-1] = Cue(cues[-1].start_s, last_end_s, cues[-1].text + continuation)
        if kept_count < len(rows):
            cues.append(Cue(start_s, end_s, " ".join(rows[kept_count:])))
        previous = Screen(start_s, end_s, rows)
    return cues


def _count_kept_rows(shown: Sequence[str], rows: Sequence[str]) -> int:
    """Count the first `rows` that are the last of `shown`. The last of them may have grown."""
    for count in range(min(len(shown), len(rows)), 0, -1):
        if shown[-count:-1] == rows[: count - 1] and rows[count - 1].startswith(shown[-1]):
            return count
    return 0
