"""CMX 3600 EDL with one event per hit or per kept range, contiguous on the record side.

OpenTimelineIO's writer is unsuitable: it infers drop-frame from the rate, writes no FCM line, and
can't cross midnight.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from analysis.core.timecode import Timecode
from mediaindex.catalogue.frames import to_frame_numbers
from mediaindex.core.errors import SetupError
from mediaindex.exports.channels import get_audio_channels
from mediaindex.exports.movie_hits import MovieHits, format_summary, to_single_line
from mediaindex.exports.programmes import Programme
from mediaindex.models import Movie
from mediaindex.models.catalogue import MediaKind

_TITLE_LENGTH = 70
_MAX_EVENTS = 999
# Maps the channels among 1 and 2 to the event's channel field: (with video, audio only).
_CHANNEL_CODES: dict[tuple[int, ...], tuple[str, str]] = {
    (): ("V", "NONE"),
    (1,): ("B", "A"),
    (2,): ("A2/V", "A2"),
    (1, 2): ("AA/V", "AA"),
}


class _Event(NamedTuple):
    movie: Movie
    path: Path | None
    frames: range
    """Frame numbers since timecode midnight."""
    comment: str = ""


def write_edl(movie_hits: MovieHits) -> str:
    events = [
        _Event(hit.movie, hit.path, hit.frames, format_summary(hit)) for hit in movie_hits.hits
    ]
    return _write_events(movie_hits.title, events, movie_hits.notices)


def write_cut_edl(programme: Programme) -> str:
    movie, cut = programme.movie, programme.cut
    if len(cut.kept) > _MAX_EVENTS:
        raise SetupError(f"{cut.title} has over {_MAX_EVENTS} pieces, which no EDL can hold.")
    events = [_Event(movie, movie.path, to_frame_numbers(movie, kept)) for kept in cut.kept]
    return _write_events(cut.title, events, programme.cut_notices)


def _write_events(title: str, events: Sequence[_Event], notices: list[str]) -> str:
    drop_frame = bool(events) and events[0].movie.drop_frame
    lines = [
        f"TITLE: {to_single_line(title)[:_TITLE_LENGTH]}",
        f"FCM: {'DROP' if drop_frame else 'NON-DROP'} FRAME",
        "",
    ]
    # Notices follow the first event, if any: some parsers reject a comment before it.
    notes = [f"* {notice}" for notice in notices]
    record_ranges = pairwise(_record_timecodes(events, drop_frame))
    for number, (movie, path, frames, comment) in enumerate(events, 1):
        source_range = map(movie.timecode.format_frame, (frames.start, frames.stop))
        track, audio_notes = _format_channels(movie)
        times = " ".join((*source_range, *next(record_ranges)))
        lines += [
            f"{number:03}  AX       {track:<5} C        {times}",
            *audio_notes,
            f"* FROM CLIP NAME: {to_single_line(path.name if path else title)}",
            *([f"* COMMENT: {comment}"] if comment else []),
            *notes,
            "",
        ]
        notes = []
    return "\r\n".join([*lines, *notes, ""])


def _format_channels(movie: Movie) -> tuple[str, list[str]]:
    """Return an event's channel field, and the lines that name audio channels above 2."""
    channels = get_audio_channels(movie)
    with_video, audio_only = _CHANNEL_CODES[tuple(n for n in channels if n <= 2)]
    lines = []
    if extended := [str(n) for n in channels if n in (3, 4)]:
        lines.append(f"AUD  {'    '.join(extended)}")
    if unaddressable := [str(n) for n in channels if n > 4]:
        lines.append(f"* ADD AUDIO CHANNELS {' '.join(unaddressable)}: CMX 3600 HAS ONLY FOUR")
    return audio_only if movie.kind == MediaKind.SOUND else with_video, lines


def _record_timecodes(events: Sequence[_Event], drop_frame: bool) -> Iterator[str]:
    """Yield the record-side edit points, starting at 01:00:00:00."""
    rate = events[0].movie.timecode.rate
    one_hour = Timecode.parse(f"01:00:00{';' if drop_frame else ':'}00", rate)
    lengths = (len(event.frames) for event in events)
    yield from map(one_hour.format_frame, accumulate(lengths, initial=one_hour.start_frame))
