import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from analysis.core.tracks import apply_median_filter, rescale_to_threshold
from analysis.training import metrics

TARGETS = np.array([1, 0, 1, 0, 0, 1], bool)
SCORES = np.array([0.9, 0.8, 0.7, 0.4, 0.3, 0.2])


def test_metrics_of_a_known_case():
    assert metrics.compute_binary_metrics(TARGETS, SCORES > 0.75) == pytest.approx(
        (1 / 2, 1 / 3, 2 / 5)
    )
    assert metrics.compute_binary_metrics(TARGETS, SCORES > 1) == (None, 0, 0)
    assert metrics.compute_average_precision_at(TARGETS, SCORES, 3) == pytest.approx(
        (1 + 2 / 3) / 2
    )


def test_ties_rank_negatives_first():
    assert metrics.compute_average_precision_at(np.array([True, False]), np.zeros(2)) == 0.5


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8)), max_size=30))
def test_the_best_threshold_maximises_the_f_score_despite_ties(pairs):
    targets, scores = map(np.array, zip((True, 3), (False, 4.0), *pairs, strict=True))
    best = max(f1_score(targets, scores >= threshold) for threshold in set(scores))
    assert f1_score(
        targets, scores >= metrics.find_best_threshold(targets, scores)
    ) == pytest.approx(best)


def test_a_threshold_is_shown_as_a_half():
    shown = rescale_to_threshold(np.array([0, 0.07, 0.5, 1, np.nan]), 0.07)
    np.testing.assert_allclose(shown, [0, 0.5, 0.93, 1, np.nan])


def test_smoothing_removes_an_outlier_and_stops_at_unanalysed_cells():
    track = np.array([0, 0, 1, 0, 0, np.nan, 1, 1, 1])
    np.testing.assert_array_equal(apply_median_filter(track, 5), [0, 0, 0, 0, 0, np.nan, 1, 1, 1])
