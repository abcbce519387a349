"""Detect stored labels that a new import contradicts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from django.db.models import Q

from analysis.core import spans
from analysis.core.spans import Span
from mediaindex.models import Label


class LabelKey(NamedTuple):
    movie_id: int | None
    training_file_id: int | None
    concept: str
    present: bool


def count_contradictions(labels: Iterable[tuple[LabelKey, Span]]) -> Counter[int]:
    """Count, by source id, the stored labels that overlap one of `labels` with opposite `present`.

    Every source that labels one of the same movies is a key, even if its count is 0.
    """
    by_key = defaultdict(list)
    for key, span in labels:
        by_key[key].append(span)
    merged = {key: spans.merge_spans(key_spans) for key, key_spans in by_key.items()}
    same_movies = Q(movie__in={key.movie_id for key in merged} - {None}) | Q(
        training_file__in={key.training_file_id for key in merged} - {None}
    )
    stored = Label.objects.filter(same_movies).values_list(
        "source", "start_s", "end_s", "is_background", *LabelKey._fields
    )
    counts = Counter[int]()
    for source_id, start_s, end_s, is_background, *fields in stored.iterator(5000):
        key = LabelKey(*fields)
        opposite = merged.get(key._replace(present=not key.present), [])
        counts[source_id] += not is_background and _overlaps_any(to_span(start_s, end_s), opposite)
    return counts


def to_span(start_s: float | None, end_s: float | None) -> Span:
    """A label without times covers the whole movie."""
    return Span(start_s or 0.0, inf if end_s is None else end_s)


def _overlaps_any(span: Span, disjoint_spans: list[Span]) -> bool:
    index = bisect_right(disjoint_spans, span.start_s, key=lambda other: other.end_s)
    return index < len(disjoint_spans) and disjoint_spans[index].start_s < span.end_s
