"""Operations on half-open time intervals."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def get_overlap_s(a: Span, b: Span) -> float:
    return max(0.0, min(a.end_s, b.end_s) - max(a.start_s, b.start_s))


def merge_spans(spans: Iterable[Span], max_gap_s: float = 0.0) -> list[Span]:
    """Return the sorted union of `spans`, with gaps of up to `max_gap_s` closed."""
    merged: list[Span] = []
    for span in sorted(spans):
        if span.duration_s > 0:
            append_merged(merged, span, max_gap_s)
    return merged


def clip_spans(spans: Iterable[Span], within: Span) -> list[Span]:
    """Return the parts of `spans` that lie inside `within`."""
    return [
        Span(max(span.start_s, within.start_s), min(span.end_s, within.end_s))
        for span in spans
        if get_overlap_s(span, within) > 0
    ]


def find_gaps(spans: Iterable[Span], within: Span) -> list[Span]:
    """Return the parts of `within` that `spans` leave uncovered."""
    covered = merge_spans(clip_spans(spans, within))
    starts = [within.start_s, *(span.end_s for span in covered)]
    ends = [*(span.start_s for span in covered), within.end_s]
    return merge_spans(map(Span, starts, ends, strict=True))


def subtract_spans(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    """Return the parts of `spans` that `removed` leaves uncovered."""
    merged = merge_spans(spans)
    if not merged:
        return []
    extent = Span(merged[0].start_s, merged[-1].end_s)
    return find_gaps([*find_gaps(merged, extent), *removed], extent)


def append_merged(spans: list[Span], span: Span, max_gap_s: float = 0.0) -> None:
    """Append `span`, or extend the last of `spans` if that ends within `max_gap_s` of its start."""
    if spans and span.start_s - spans[-1].end_s <= max_gap_s:
        spans[-1] = Span(spans[-1].start_s, max(spans[-1].end_s, span.end_s))
    else:
        spans.append(span)
