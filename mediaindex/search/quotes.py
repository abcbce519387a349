"""Load the lines of dialogue that hits quote."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import F, Q
from django.db.models.lookups import IsNull

from analysis.core.timecode import Timecode
from mediaindex.models import Line
from mediaindex.search.scope import is_in_array

MAX_LINES = 3
"""For a segment or a movie. A shot quotes all of its lines."""


class DialogueLine(NamedTuple):
    start_s: float
    end_s: float
    text: str
    language: str = ""
    transcribed: bool = False
    corrected: bool = False

    def __str__(self) -> str:
        return f"{self.text} [transcribed]" if self.is_guess else self.text

    @property
    def is_guess(self) -> bool:
        return self.transcribed and not self.corrected

    def as_json(self, timecode: Timecode) -> dict[str, Any]:
        return self._asdict() | {"timecode_in": timecode.format_time(self.start_s)}


def load_shot_lines(shot_ids: Iterable[int], line_filter: Q) -> dict[int, list[DialogueLine]]:
    return _load_lines("shot", shot_ids, line_filter)


def load_first_lines(
    spans: Sequence[tuple[int, float, float]], line_filter: Q
) -> list[list[DialogueLine]]:
    """Return the first lines that overlap each (movie id, start_s, end_s)."""
    lines = _load_lines("movie", {movie_id for movie_id, _, _ in spans}, line_filter)
    overlapping = (
        (line for line in lines[movie_id] if line.start_s < end_s and line.end_s > start_s)
        for movie_id, start_s, end_s in spans
    )
    return [list(islice(each, MAX_LINES)) for each in overlapping]


def _load_lines(key: str, ids: Iterable[int], line_filter: Q) -> dict[int, list[DialogueLine]]:
    lines = Line.objects.filter(line_filter, is_in_array(key, ids)).annotate(
        transcribed=F("subtitles__is_transcript"), corrected=IsNull(F("correction"), False)
    )
    lines_by_id = defaultdict(list)
    for id_, *line in lines.values_list(key, *DialogueLine._fields).order_by("start_s").distinct():
        lines_by_id[id_].append(DialogueLine(*line))
    return lines_by_id
