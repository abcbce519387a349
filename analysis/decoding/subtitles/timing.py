"""Converting a subtitle file's times, which may follow a master's timecode, to movie time."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.core.timecode import Timecode
from analysis.decoding.subtitles import Cue, SubtitleTrack

_HOUR_S = 3600
# A programme starts on the hour, and its first caption may be loaded this much earlier.
_MAX_LEAD_S = 120


def to_movie_time(track: SubtitleTrack, master: Timecode, duration_s: float) -> list[Cue]:
    """Subtract whichever start time puts the most cues inside the movie."""
    cues, counting = track.cues, track.timecode

    def count_inside(origin_s: float) -> int:
        return sum(0 <= round(cue.start_s - origin_s, 3) < duration_s for cue in cues)

    if counting is None:
        # Without frames, 10:00:00.000 is a clock time. Only drop-frame timecode keeps to the clock.
        rate = master.rate if master.drop_frame else master.nominal_rate
        origin_s = max(0.0, float(master.start_frame / rate), key=count_inside)
    else:
        if counting.rate == counting.nominal_rate and not master.nominal_rate % counting.rate:
            cues, counting = _count_as_master(cues, counting, master)
        origin_s = _get_label_time_s(_get_start_label_s(master), counting)
        if not (master.start_frame and count_inside(origin_s)):
            # The movie is a copy that has lost the timecode that the cues follow.
            stated_s = [float(counting.start_frame / counting.rate)] * bool(counting.start_frame)
            origin_s = max([*stated_s, _find_hour_s(cues, counting), 0.0], key=count_inside)
    return [Cue(round(a - origin_s, 6), round(b - origin_s, 6), text) for a, b, text in cues]


def _count_as_master(
    cues: Sequence[Cue], nominal: Timecode, master: Timecode
) -> tuple[list[Cue], Timecode]:
    """Count labels at a nominal rate, such as 30, as the master does, such as 29.97 drop-frame."""
    start_frame = master.label_to_frame(_get_start_label_s(nominal))
    return [
        Cue(_get_label_time_s(start_s, master), _get_label_time_s(end_s, master), text)
        for start_s, end_s, text in cues
    ], replace(master, start_frame=start_frame)


def _find_hour_s(cues: Sequence[Cue], counting: Timecode) -> float:
    """Return the hour in which the cues begin. The first is often a title at 00:00:00:00."""
    first_s = max(sorted(cue.start_s for cue in cues)[:2], default=0.0)
    return _get_label_time_s((first_s + _MAX_LEAD_S) // _HOUR_S * _HOUR_S, counting)


def _get_start_label_s(timecode: Timecode) -> float:
    label = timecode.format_frame(timecode.start_frame).replace(";", ":")
    hours, minutes, seconds, frames = map(int, label.split(":"))
    return hours * _HOUR_S + minutes * 60 + seconds + frames / timecode.nominal_rate


def _get_label_time_s(label_s: float, counting: Timecode) -> float:
    """Return the real time from timecode midnight to a label."""
    return float(counting.label_to_frame(label_s) / counting.rate)
