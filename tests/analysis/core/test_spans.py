from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.spans import Span, find_gaps, merge_spans
from analysis.core.tracks import get_cell_slice
from analysis.models.segments import Segmentation, find_segments

seeded = settings(derandomize=True, deadline=None)
span = st.builds(Span, st.integers(0, 40), st.integers(0, 40))
NAN = np.nan


def to_seconds(spans):
    return {second for start, end in spans for second in range(int(start), int(end))}


@seeded
@given(st.lists(span))
def test_merging_keeps_the_same_time_in_separate_spans(spans):
    merged = merge_spans(spans)
    assert to_seconds(merged) == to_seconds(spans)
    assert all(a.end_s < b.start_s for a, b in pairwise(merged))


@seeded
@given(st.lists(span), span)
def test_gaps_are_the_rest(spans, within):
    assert to_seconds(find_gaps(spans, within)) == to_seconds([within]) - to_seconds(spans)


@seeded
@given(st.floats(0, 9.9), st.floats(0.01, 10))
def test_every_span_has_a_cell_that_touches_it(start_s, length_s):
    cells = range(20)[get_cell_slice(Span(start_s, start_s + length_s), 20)]
    assert cells
    assert all(cell / 2 < start_s + length_s and (cell + 1) / 2 > start_s for cell in cells)


def test_half_a_second_of_violence_is_a_segment():
    assert find_segments(np.array([0, 0, 0.9, 0]), 2.0) == [(1.0, 1.5)]


def test_a_segment_spans_a_short_gap_but_not_unanalysed_cells():
    assert find_segments(np.array([0.9, 0, 0, 0.9]), 2.0) == [(0.0, 2.0)]
    assert find_segments(np.array([0.9, NAN, NAN, 0.9]), 1.8) == [(0.0, 0.5), (1.5, 1.8)]


@pytest.mark.parametrize(
    ("shot_starts_s", "expected"),
    [
        ([0, 1.88, 4.12], (1.88, 4.12)),
        ([0, 2.6, 3.4], (2.6, 3.4)),  # only the scores under the threshold are cut off
        ([0, 2.8, 3.2], (2.0, 4.0)),  # these would cut off a detection
        ([0, 0.9, 5.1], (2.0, 4.0)),  # these are too far
    ],
)
def test_a_segment_ends_on_the_nearest_shot_changes(shot_starts_s, expected):
    track = np.array([0, 0, 0, 0, 0.4, 0.9, 0.9, 0.4, 0, 0, 0, 0, 0, 0])
    assert find_segments(track, 7.0, Segmentation(max_snap_s=1), shot_starts_s) == [expected]


@seeded
@given(
    st.lists(st.floats(0, 1) | st.just(NAN), min_size=1),
    st.lists(st.integers(0, 500).map(lambda frame: frame / 25), unique=True).map(sorted),
)
def test_segments_hold_every_score_over_the_threshold_and_each_has_one(scores, shot_starts_s):
    track = np.array(scores)
    inside = np.zeros(len(track), bool)
    shot_starts_s = [start_s for start_s in shot_starts_s if start_s < len(track) / 2]
    for segment in find_segments(track, len(track) / 2, Segmentation(max_snap_s=2), shot_starts_s):
        inside[get_cell_slice(segment, len(track))] = True
        assert track[get_cell_slice(segment, len(track))].max() >= 0.5
    assert inside[track >= 0.5].all()
