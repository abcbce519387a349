"""The context rule of the versions of release 0.1."""

import numpy as np
import pytest

from analysis.core.archive import get_section
from analysis.models.context import compute_context_shift
from tests.released import load_released_starter

WEIGHTS = get_section(load_released_starter().weights, "context")
NEGATIVE, NO_GUNSHOTS = np.full(200, 0.05), np.zeros(200)


def test_an_isolated_score_is_lowered_unless_it_is_a_gunshot():
    violence, gunshots = NEGATIVE.copy(), NO_GUNSHOTS.copy()
    violence[[50, 150]], gunshots[150] = 0.55, 0.55
    assert compute_context_shift(WEIGHTS, violence, gunshots)[[50, 150]] == pytest.approx([-0.7, 0])


def test_a_low_score_within_a_scene_is_raised():
    violence = NEGATIVE.copy()
    violence[80:120], violence[100] = 0.8, 0.45
    assert compute_context_shift(WEIGHTS, violence, NO_GUNSHOTS)[100] == pytest.approx(0.4)


def test_what_follows_a_scene_is_not_raised():
    violence = NEGATIVE.copy()
    violence[80:120] = 0.9
    assert compute_context_shift(WEIGHTS, violence, NO_GUNSHOTS)[120:].max() <= 0


def test_the_shift_is_negligible_in_a_short_clip():
    assert (
        np.abs(compute_context_shift(WEIGHTS, np.array([0.6, 0.05, 0.05, 0.05]), np.zeros(4))).max()
        < 0.02
    )


def test_unanalysed_cells_cause_no_shift():
    violence = np.full(200, np.nan)
    violence[100] = 0.55
    assert compute_context_shift(WEIGHTS, violence, np.full(200, np.nan))[100] == 0
