"""Parsing of the times in label files, and their conversion to spans of a movie."""

import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from analysis.core.spans import Span
from analysis.core.timecode import Timecode

PAL_RATE = 25
# Container durations are imprecise, and annotators round up.
_END_TOLERANCE_S = 1.0
_FRAMES_IN_TIMECODE = re.compile(r"\d{1,2}[:;]\d\d[:;]\d\d[:;]\d{2,3}|\d\d(\.\d\d){3}", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_NUMBER = re.compile(r"(\d{1,9}(\.\d*)?|\.\d+)(e[-+]?\d{1,2})?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})", re.ASCII)


class PalSeconds(float):
    """Seconds on a PAL DVD, which plays 24 frames/s material 4% fast."""


type TimeValue = float | str
"""Seconds, or a timecode."""


class MovieTimebase(NamedTuple):
    timecode: Timecode
    duration_s: float | None

    def to_span(self, start: TimeValue, end: TimeValue, *, maps_pal: bool = True) -> Span:
        span = Span(*(round(self._to_seconds(value, maps_pal), 3) for value in (start, end)))
        if span.start_s < 0:
            raise ValueError(f"it starts before the film does, at {self.timecode.format_time(0)}")
        if span.duration_s <= 0:
            raise ValueError("it must end after it starts")
        if self.duration_s is not None and span.end_s > self.duration_s + _END_TOLERANCE_S:
            raise ValueError(
                f"it ends at {span.end_s:g} s, and the film at {self.duration_s:.1f} s"
            )
        return span

    @property
    def pal_scale(self) -> float:
        """The ratio of this copy's duration to the DVD's. NTSC telecine runs at 23.976 frames/s."""
        rate, nominal = self.timecode.rate, self.timecode.nominal_rate
        is_cinema_speed = nominal % 24 == 0 or nominal % 30 == 0
        return float(PAL_RATE / (rate * Fraction(24, nominal))) if is_cinema_speed else 1.0

    def _to_seconds(self, value: TimeValue, maps_pal: bool) -> float:
        if isinstance(value, str):
            track = self.timecode
            # Take the drop-frame flag from the movie, since users type a colon either way.
            label = re.sub(r"\D(\d+)$", r";\1" if track.drop_frame else r":\1", value)
            frames = Timecode.parse(label, track.rate).start_frame - track.start_frame
            day_frames = Timecode.parse(f"12:00:00{label[-3]}00", track.rate).start_frame * 2
            return float((frames + day_frames * (frames < -day_frames / 2)) / track.rate)
        return value * self.pal_scale if maps_pal and isinstance(value, PalSeconds) else value


class TimeParser:
    """Parses times with the decimal mark of a whole file, since 1,250 alone is ambiguous."""

    def __init__(self, cells: Iterable[str]) -> None:
        unambiguous = (cell for cell in cells if ":" not in cell and not _THOUSANDS.fullmatch(cell))
        decimal_marks = {
            found[1]
            for cell in unambiguous
            if (found := re.search(r"([.,])\d+([eE][-+]?\d+)?\D*$", cell))
        }
        self._decimal_mark = decimal_marks.pop() if len(decimal_marks) == 1 else None

    def parse(self, text: str) -> TimeValue:
        text = unicodedata.normalize("NFKC", text)  # full-width digits
        if _FRAMES_IN_TIMECODE.fullmatch(text):
            return text
        if clock := _CLOCK.fullmatch(text):
            hours, minutes = int(clock[1] or 0), int(clock[2])
            return (hours * 60 + minutes) * 60 + float(clock[3].replace(",", "."))
        number = re.sub(r"\s*(s|sec|secs|seconds)$|(?<=\d)[\s'’](?=\d{3}\b)", "", text.lower())
        if self._decimal_mark is None and "," in number and _THOUSANDS.fullmatch(number):
            raise ValueError(
                f"{text!r} may be {number.replace(',', '.')} or {number.replace(',', '')} seconds; "
                "write one of those"
            )
        grouping = {",": r"\.", ".": ","}.get(self._decimal_mark or "")
        if grouping:
            number = re.sub(rf"(?<=\d){grouping}(?=\d{{3}}\b)", "", number)
        if not _NUMBER.fullmatch(number := number.replace(",", ".")):
            raise ValueError(f"{text[:50]!r} is not a time like 62.5, 01:02.5 or 10:01:02:12")
        return float(number)
