"""Convert between a movie's spans and ranges of its frame indices, which count from 0."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from analysis.core import spans
from analysis.core.spans import Span
from analysis.playback.plan import count_frames
from mediaindex.models import Movie


def get_all_frames(movie: Movie) -> range:
    return range(count_frames(movie.duration_s, movie.timecode.rate))


def to_frames(movie: Movie, span: Span) -> range:
    """Return the frames between the timecodes of `span`: at least one, and all within `movie`."""
    timecode, frame_count = movie.timecode, len(get_all_frames(movie))
    first, end = (timecode.to_frame(edge_s) - timecode.start_frame for edge_s in span)
    if span.end_s >= movie.duration_s:  # the duration may end inside the last frame
        end = frame_count
    first = min(first, frame_count - 1)
    return range(first, min(max(end, first + 1), frame_count))


def to_span(movie: Movie, frames: range) -> Span:
    rate = movie.timecode.rate
    return Span(float(frames.start / rate), float(frames.stop / rate))


def to_frame_numbers(movie: Movie, frames: range) -> range:
    """Return `frames` counted from timecode midnight."""
    return range(movie.start_frame + frames.start, movie.start_frame + frames.stop)


def format_frames(movie: Movie, frames: range) -> tuple[str, str]:
    """Return the in-point and the exclusive out-point."""
    numbers, timecode = to_frame_numbers(movie, frames), movie.timecode
    return timecode.format_frame(numbers.start), timecode.format_frame(numbers.stop)


def merge_ranges(ranges: Iterable[range], max_gap: int = 0) -> list[range]:
    """Return the sorted union of `ranges`, with gaps of up to `max_gap` frames closed."""
    return _to_ranges(spans.merge_spans(map(_to_bounds, ranges), max_gap))


def subtract_ranges(frames: range, removed: Iterable[range]) -> list[range]:
    return _to_ranges(spans.find_gaps(map(_to_bounds, removed), _to_bounds(frames)))


def _to_bounds(frames: range) -> Span:
    return Span(frames.start, frames.stop)


def _to_ranges(bounds: Iterable[Span]) -> list[range]:
    return [range(int(first), int(end)) for first, end in bounds]


def check_span(movie: Movie, span: Span, noun: str) -> None:
    """Raise `ValidationError`, naming `noun`, unless `span` is forward and lies within `movie`."""
    timecode = movie.timecode
    if not 0 <= span.start_s < span.end_s <= movie.duration_s + 1 / timecode.rate:
        valid_range = f"{timecode.format_time(0)} to {timecode.format_time(movie.duration_s)}"
        raise ValidationError(f"A {noun} must end after it starts, and lie within {valid_range}.")
