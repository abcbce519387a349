"""The temporal stage of the shipped starter, and its refit on a site's labels."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.core.concepts import VIOLENCE
from analysis.core.series import EMPTY_SERIES, Series
from analysis.core.spans import Span
from analysis.core.tracks import get_cell_centres_s
from analysis.models.exchange import create_synthetic_features
from analysis.models.fusion import get_head_log_odds
from analysis.models.heads import sum_odds
from analysis.models.scoring import score_features
from analysis.training import correction
from analysis.training.learner import TrainingTask
from analysis.training.movies import SpanLabel, TrainingMovie
from tests.released import load_released_starter

DURATION_S, SCENE = 240, Span(90.0, 105.0)
TIMES_S = get_cell_centres_s(2 * DURATION_S)
IN_SCENE = (SCENE.start_s < TIMES_S) & (SCENE.end_s > TIMES_S)


def create_movie(model, seed=0, scene_level=150):
    """Return a movie with a shot every 3 s, whose motion rises to `scene_level` in `SCENE`."""
    levels = np.where(IN_SCENE, scene_level, 30).astype(np.float16)
    features = create_synthetic_features(model.settings, DURATION_S, seed)
    return replace(
        features, motion=Series(TIMES_S, levels), fast_motion=Series(TIMES_S, levels - 29)
    )


def compute_log_odds(model, features, change=lambda log_odds: None):
    """Return the stage's violence log-odds, after `change` has edited those of the heads."""
    log_odds = get_head_log_odds(model.score_heads(features))
    change(log_odds)
    shares = model.get_stage()(features, log_odds)
    return sum_odds([each[VIOLENCE] for each in shares.values()])


def test_a_clip_is_scored_by_the_heads_alone(starter):
    features = create_synthetic_features(starter.settings, 6)
    heads = [each.log_odds[VIOLENCE] for each in starter.score_heads(features).values()]
    assert compute_log_odds(starter, features) == pytest.approx(sum_odds(heads))


def test_a_lone_gunshot_in_a_long_movie_is_detected(starter):
    def add_gunshot(log_odds):
        log_odds["audio"][VIOLENCE][300] = 4

    features = create_movie(starter, scene_level=30)
    assert (compute_log_odds(starter, features) < 0).all()
    assert np.flatnonzero(compute_log_odds(starter, features, add_gunshot) > 0).tolist() == [300]


def test_the_same_evidence_counts_for_more_in_a_scene_of_fast_motion(starter):
    log_odds = compute_log_odds(starter, create_movie(starter))
    assert log_odds[IN_SCENE].mean() > log_odds[~IN_SCENE].mean() + 2


def test_an_offset_over_a_whole_movie_is_mostly_cancelled(starter):
    def raise_log_odds(cells):
        def change(log_odds):
            log_odds["audio"][VIOLENCE][cells] += 2

        return compute_log_odds(starter, features, change)[IN_SCENE].mean()

    features = create_movie(starter)
    before, everywhere, locally = map(raise_log_odds, ([], slice(None), IN_SCENE))
    assert everywhere - before < (locally - before) * 0.6


@pytest.mark.parametrize("missing", ["video", "audio"])
def test_a_long_movie_with_one_modality_is_scored_by_that_one(starter, missing):
    lacking = {missing: EMPTY_SERIES, f"{missing}_spans": []}
    lacking["action" if missing == "video" else "loudness_db"] = Series(np.empty(0), np.empty(0))
    tracks = starter.compute_tracks(replace(create_movie(starter), **lacking))
    present = tracks.audio if missing == "video" else tracks.video
    assert np.isnan(getattr(tracks, missing)).all()
    assert tracks.values[VIOLENCE].tolist() == present.tolist()
    assert np.isnan(tracks.values["gunshots"]).all() == (missing == "audio")
    assert np.isnan(tracks.values["firearms"]).all() == (missing == "video")


def test_unanalysed_time_in_a_long_movie_has_no_score(starter):
    analysed = [Span(0.0, 100.0), Span(120.0, DURATION_S)]
    features = replace(create_movie(starter), video_spans=analysed, audio_spans=analysed)
    for track in starter.compute_tracks(features).values.values():
        assert np.flatnonzero(np.isnan(track)).tolist() == list(range(200, 240))


def retrain_on_scenes(model):
    movies = [
        TrainingMovie(
            str(seed),
            str(seed),
            DURATION_S,
            [SpanLabel(SCENE, VIOLENCE, True)],
            lambda seed=seed: create_movie(model, seed, scene_level=45),
            frozenset([VIOLENCE]),
        )
        for seed in range(1, 9)
    ]
    return correction.fit_model(TrainingTask("new", [movies], model)).model


def test_retraining_fits_the_stage_to_scenes_that_only_motion_marks(starter):
    unseen = create_movie(starter, scene_level=45)
    assert not score_features(starter, unseen).segments
    segments = score_features(retrain_on_scenes(starter), unseen).segments
    assert [segment.span for segment in segments] == [SCENE]


def test_a_released_version_is_retrained_without_a_stage():
    retrained = retrain_on_scenes(load_released_starter())
    assert retrained.get_stage() is None
    assert retrained.get_head("video").weights["correction"].any()
