"""Tracking of which spans of a movie were decoded, and why the others were not."""

import math
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

from analysis.core import spans
from analysis.core.media import COMPOSED_FORMATS, MediaInfo
from analysis.core.selection import AudioSource
from analysis.core.spans import Span
from analysis.decoding.container import BROADCAST_FORMATS

# A shorter gap is rounding, encoder delay or a dropped frame.
_GAP_S = 0.5
_FIXED_RATE = {"mxf", "dv", "gxf", *BROADCAST_FORMATS, *COMPOSED_FORMATS}


class DecodeCoverage:
    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self._video: list[Span] = []
        self._audio: dict[AudioSource, list[Span]] = defaultdict(list)
        self._analysed_audio: list[Span] | None = None
        self._pauses: list[Span] = []
        self.warnings: list[str] = []
        self._has_errors = False
        self._last_frame_s = -1e-6
        self._suspect_at_s = -math.inf

    def add_video(self, time_s: float, duration_s: float) -> bool:
        """Record a frame and return True, or return False if it is out of order."""
        if time_s <= self._last_frame_s:
            return False
        just_damaged = self._suspect_at_s >= self._last_frame_s - 1
        if self._video and not just_damaged and self._info.format not in _FIXED_RATE:
            pause = Span(self._video[-1].end_s, time_s)
            if pause.duration_s > _GAP_S:
                self._pauses.append(pause)
        self._last_frame_s = time_s
        spans.append_merged(self._video, Span(time_s, time_s + duration_s), _GAP_S)
        return True

    def add_audio(self, source: AudioSource, time_s: float, duration_s: float) -> None:
        spans.append_merged(self._audio[source], Span(time_s, time_s + duration_s), _GAP_S)

    def get_decoded_audio(self, source: AudioSource | None = None) -> list[Span]:
        """Return where `source`, or else any source, was decoded."""
        sources = [source] if source else list(self._audio)
        return spans.merge_spans(
            (span for key in sources for span in self._audio.get(key, ())), _GAP_S
        )

    def set_analysed_audio(self, analysed: list[Span]) -> None:
        """Count only these spans as analysed: the rest of the audio was not programme."""
        self._analysed_audio = analysed

    def record_damage(self) -> None:
        self._has_errors = True
        self.mark_suspect()

    def mark_suspect(self) -> None:
        """Count a pause in the video here as a hole, and not as a held frame."""
        self._suspect_at_s = self.reached_s

    def add_warning(self, error_message: str) -> None:
        if error_message not in self.warnings:
            self.warnings.append(error_message)

    def record_loss(self, subject: str, lost: list[Span]) -> None:
        self.warnings += _describe_loss(subject, lost)

    @property
    def reached_s(self) -> float:
        decoded = (self._video, *self._audio.values())
        return max(
            (decoded_spans[-1].end_s for decoded_spans in decoded if decoded_spans), default=0
        )

    @property
    def duration_s(self) -> float:
        if (stated_s := self._stated_s) > self.reached_s + _GAP_S:
            return stated_s
        if self._video and self._video[-1].end_s > self.reached_s - _GAP_S:
            return self._video[-1].end_s
        return self.reached_s

    @property
    def video_spans(self) -> list[Span]:
        # A pause in the video is a held frame, unless the audio has a gap there too.
        audio_gaps = [Span(a.end_s, b.start_s) for a, b in pairwise(self.get_decoded_audio())]
        held = [pause for pause in self._pauses if not spans.clip_spans(audio_gaps, pause)]
        return self._close_small_gaps(self._video + held)

    @property
    def audio_spans(self) -> list[Span]:
        analysed = self._analysed_audio
        return self._close_small_gaps(self.get_decoded_audio() if analysed is None else analysed)

    @property
    def error_message(self) -> str | None:
        return "; ".join([*self.warnings, *self._describe_damage()]) or None

    @property
    def is_damaged(self) -> bool:
        """Whether the file ends early or has gaps, as a failing disk would also cause."""
        return bool(self._describe_damage())

    def _describe_damage(self) -> list[str]:
        errors = []
        audio = self._close_small_gaps(self.get_decoded_audio())
        if self._info.has_audio and not audio:
            errors.append("the sound track is empty or can't be decoded")
        if self.duration_s > self.reached_s:
            reached, stated = _format_time(self.reached_s), _format_time(self.duration_s)
            errors.append(f"the file is cut short or damaged: it ends at {reached} of {stated}")
        for modality, decoded_spans in (("picture", self.video_spans), ("sound", audio)):
            # Audio may pause or end early by design, so its gaps are errors only after damage.
            end_s = (
                self.reached_s
                if self._has_errors
                else decoded_spans[-1].end_s
                if decoded_spans
                else 0
            )
            if decoded_spans and (modality == "picture" or self._has_errors):
                errors += _describe_loss(
                    modality, spans.find_gaps(decoded_spans, Span(decoded_spans[0].start_s, end_s))
                )
        return errors

    @property
    def _stated_s(self) -> float:
        # Some containers state the end time instead of the duration.
        return (self._info.stated_s or 0.0) - max(0.0, self._info.origin_s)

    def _close_small_gaps(self, decoded_spans: list[Span]) -> list[Span]:
        whole = Span(0.0, self.duration_s)
        missing = [gap for gap in spans.find_gaps(decoded_spans, whole) if gap.duration_s > _GAP_S]
        return spans.find_gaps(missing, whole) if decoded_spans else []


def _describe_loss(subject: str, lost: list[Span]) -> list[str]:
    if (lost_s := sum(span.duration_s for span in lost)) <= _GAP_S:
        return []
    return [f"{lost_s:.1f} s of {subject} can't be decoded, from {_format_time(lost[0].start_s)}"]


def _format_time(time_s: float) -> str:
    return str(timedelta(seconds=round(time_s)))
