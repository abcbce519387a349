"""SMPTE timecode."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

_LABEL = re.compile(r"(\d{1,2})[:;.](\d\d)[:;.](\d\d)([:;.,])(\d{2,3})", re.ASCII)

# Containers and JSON round times to the millisecond, which may land just before their frame.
_ROUNDING_S = 0.002


@dataclass(frozen=True)
class Timecode:
    """A movie's timecode track: its frame rate and the frame number at which it starts."""

    rate: Fraction
    start_frame: int = 0
    drop_frame: bool = False

    def __post_init__(self) -> None:
        if self.rate <= 0:
            raise ValueError(f"a frame rate must be positive, not {self.rate}")
        if self.drop_frame and self.nominal_rate % 30:
            raise ValueError(f"there is no drop-frame timecode at {float(self.rate):g} frames/s")

    @classmethod
    def parse(cls, text: str, rate: Fraction) -> Self:
        """Return the track that starts at `text`. Only a colon before the frames means non-drop."""
        match = _LABEL.fullmatch(text.strip())
        if not match:
            raise ValueError(f"{text!r} is not a timecode like 10:00:00:00")
        fields = tuple(int(match[group]) for group in (1, 2, 3, 5))
        track = cls(rate)._with_start(fields, is_drop_frame=match[4] != ":")
        if track._split_frame(track.start_frame) != fields:
            raise ValueError(f"no frame is labelled {text!r} at {float(rate):.5g} frames/s")
        return track

    def convert_rate(self, rate: Fraction) -> Self:
        """Return the track at `rate` with the same start: 10:00:00:12 at 25 is :24 at 50."""
        *clock_fields, frames = self._split_frame(self.start_frame)
        track = type(self)(rate)
        frames = frames * track.nominal_rate // self.nominal_rate
        return track._with_start((*clock_fields, frames), is_drop_frame=self.drop_frame)

    @cached_property
    def nominal_rate(self) -> int:
        """The frames per timecode second: 30 at 29.97."""
        return max(1, round(self.rate))

    @property
    def frames_per_day(self) -> int:
        return self._with_start((24, 0, 0, 0), is_drop_frame=self.drop_frame).start_frame

    def to_frame(self, time_s: float) -> int:
        """Return the frame number, from midnight, that is displayed at `time_s`."""
        return self.start_frame + math.floor((time_s + _ROUNDING_S) * self.rate)

    def to_seconds(self, frame: int) -> float:
        """Return the movie time at which the frame number `frame` starts."""
        return float((frame - self.start_frame) / self.rate)

    def label_to_frame(self, label_s: float) -> int:
        """Return the frame number of a label given in nominal seconds: 36000.2 is 10:00:00:05."""
        seconds, frames = divmod(round(label_s * self.nominal_rate), self.nominal_rate)
        return self._with_start(
            (0, *divmod(seconds, 60), frames), is_drop_frame=self.drop_frame
        ).start_frame

    def format_frame(self, frame: int) -> str:
        """Return the timecode of the frame number `frame`. It wraps after 24 hours."""
        hours, minutes, seconds, frames = self._split_frame(frame)
        return f"{hours:02}:{minutes:02}:{seconds:02}{';' if self.drop_frame else ':'}{frames:02}"

    def format_time(self, time_s: float) -> str:
        return self.format_frame(self.to_frame(time_s))

    @cached_property
    def _dropped_count(self) -> int:
        """The frame numbers dropped at the start of each minute, except every tenth."""
        return self.nominal_rate // 15 if self.drop_frame else 0

    def _with_start(self, fields: tuple[int, ...], *, is_drop_frame: bool) -> Self:
        """`fields` are hours, minutes, seconds and frames. Only 30 and its multiples can drop."""
        hours, minutes, seconds, frames = fields
        track = replace(self, drop_frame=is_drop_frame and self.nominal_rate % 30 == 0)
        total_minutes = hours * 60 + minutes
        count = (total_minutes * 60 + seconds) * track.nominal_rate + frames
        count -= track._dropped_count * (total_minutes - total_minutes // 10)
        return replace(track, start_frame=count)

    def _split_frame(self, frame: int) -> tuple[int, int, int, int]:
        short_minute = 60 * self.nominal_rate - self._dropped_count
        tens, rest = divmod(frame, 10 * short_minute + self._dropped_count)
        frame += self._dropped_count * (
            9 * tens + max(0, rest - self._dropped_count) // short_minute
        )
        seconds, frames = divmod(frame, self.nominal_rate)
        return seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, frames
