"""The gate of the second stage, exposure correction and the motion measures."""

import numpy as np
import pytest
from PIL import Image

from analysis.features.exposure import correct_exposure
from analysis.features.gate import Gate, read_gate
from analysis.features.recipes import RECIPES
from tests.support import media
from tests.support.decoding import StubPassResult

ORDINARY_MOTION = 44


def admit_scores(recipe, scores):
    gate, direction = Gate(recipe), read_gate(recipe.gate_file)["direction"]
    embeddings = np.outer(scores, direction / (direction @ direction))
    return np.array([gate.admit_frame(each, ORDINARY_MOTION) for each in embeddings])


def test_every_frame_of_a_clip_passes_if_it_is_over_the_threshold():
    assert admit_scores(RECIPES[5], [0.09, 0.08, 0.01, 0.07, 0.06]).tolist() == [1, 1, 0, 1, 1]


@pytest.mark.parametrize(("recipe", "fraction"), [(4, 1), (5, 0.15)])
def test_a_movie_that_scores_high_throughout_passes_only_its_best_frames(recipe, fraction):
    scores = np.random.default_rng(0).uniform(0.07, 0.1, 1500)
    is_admitted = admit_scores(RECIPES[recipe], scores)
    assert is_admitted.mean() == pytest.approx(fraction, abs=0.03)
    assert is_admitted[scores > 0.098].all()


@pytest.mark.parametrize(("peak", "expected"), [(250, 250), (100, 200), (10, 60), (0, 0)])
def test_exposure_is_raised_by_a_limited_gain_and_never_lowered(peak, expected):
    (corrected,) = correct_exposure([Image.new("RGB", (8, 8), (peak,) * 3)], max_gain=6)
    assert np.asarray(corrected).max() == expected


def measure_motion(path, frames):
    result = StubPassResult(media.write_video(path, frames, "-c:v", "ffv1"))
    return [float(series.values.mean()) for series in (result.motion, result.fast_motion)]


def test_motion_is_the_same_in_a_dark_or_flickering_copy(tmp_path):
    frames = media.make_pan_frames(1, 50, 4) * 0.8 + 25
    flicker = np.random.default_rng(0).uniform(-15, 15, (50, 1, 1, 1))
    clean, dark, worn = (
        measure_motion(tmp_path / f"{index}.mkv", each)[0]
        for index, each in enumerate((frames, frames * 0.2, frames + flicker))
    )
    assert [dark, worn] == pytest.approx([clean, clean], rel=0.25)


def test_a_slow_pan_has_motion_but_no_fast_motion(tmp_path):
    motion, fast_motion = measure_motion(tmp_path / "a.mkv", media.make_pan_frames(1, 50, 2))
    assert motion > 20
    assert fast_motion < 5
