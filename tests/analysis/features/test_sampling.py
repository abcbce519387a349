"""Frame sampling, clip cropping and the regrouping of audio windows."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from analysis.core.feature_settings import FeatureSettings
from analysis.decoding.decode import Decoder
from analysis.decoding.filmstrip import Filmstrip
from analysis.decoding.probe import probe_media
from analysis.decoding.windows import AudioWindow
from analysis.encoders.batches import InferencePool
from analysis.encoders.cropping import crop_to_motion
from analysis.features.audio_pass import CELL_SAMPLES, AudioPass
from analysis.features.extract import FeatureExtractor
from analysis.features.frame_windows import FrameWindowBuffer
from analysis.features.recipes import RECIPES
from analysis.features.sampler import FrameSampler
from tests.support import media
from tests.support.decoding import StubPassResult
from tests.support.media import make_pan_frames

RELEASED_SETTINGS = FeatureSettings(busy_gap_s=5.0, max_gap_s=8.0, recipe=4)


def sample_frames(tmp_path, frames, settings=RELEASED_SETTINGS):
    path = media.write_video(tmp_path / "a.mp4", frames, "-preset", "ultrafast")
    return StubPassResult(path, settings=settings).frames


@pytest.mark.parametrize(("speed", "interval_s"), [(0, 4), (2, 1)])
def test_a_moving_shot_is_sampled_every_second_and_a_static_one_less(tmp_path, speed, interval_s):
    found = sample_frames(tmp_path, make_pan_frames(1, 225, speed), FeatureSettings())
    assert np.diff(found.times_s) == pytest.approx([interval_s] * (8 // interval_s))


def test_only_the_fastest_part_of_a_long_moving_shot_is_sampled_every_second(tmp_path):
    speeds = np.concatenate([np.linspace(3, 1, 1000), np.full(125, 5)])
    texture = media.make_texture(1, 3000, 90)
    frames = np.stack([texture[:, int(left) :][:, :160] for left in speeds.cumsum()])
    times_s = sample_frames(tmp_path, frames, FeatureSettings()).times_s
    intervals_s = np.diff(times_s)
    assert np.median(intervals_s[(times_s[1:] > 15) & (times_s[1:] < 40)]) == pytest.approx(2)
    assert intervals_s[(times_s[1:] < 10) | (times_s[1:] > 41.5)] == pytest.approx(1, abs=0.05)


def test_a_second_of_action_in_a_static_shot_is_sampled(tmp_path):
    frames = make_pan_frames(1, 500, 0)
    frames[260:285, 60:120, 100:140] = make_pan_frames(2, 25, 5)[:, :60, :40]
    found = sample_frames(tmp_path, frames)
    assert len(found.times_s) <= 8
    assert len(found.get_range(260 / 25, 285 / 25))


@pytest.mark.parametrize("first", [150, 165, 180, 195])
def test_a_second_of_flame_in_a_sparsely_sampled_pan_is_sampled(tmp_path, first):
    frames = make_pan_frames(1, 300, 2) // 2 * (0.6, 1, 1)
    frames[first : first + 25, 60:120, 100:160] = (255, 140, 0)
    found = sample_frames(tmp_path, frames)
    assert len(found.times_s) <= 9
    assert len(found.get_range(first / 25, (first + 25) / 25))


@pytest.mark.parametrize(("floor", "times_s"), [(1, [0.28]), (-1, [0.28, 1.28, 2.28, 3.28])])
def test_optional_frames_are_embedded_while_the_gate_score_is_high(
    tmp_path, monkeypatch, floor, times_s
):
    recipe = replace(RECIPES[4], gate_threshold=floor, follow_threshold=floor)
    monkeypatch.setitem(RECIPES, 4, recipe)
    path, filmstrip = media.write_video(tmp_path / "a.mp4", make_pan_frames(1, 100)), io.BytesIO()
    features = FeatureExtractor(RELEASED_SETTINGS).extract(path, filmstrip)
    assert features.video.times_s.tolist() == Filmstrip(filmstrip).times_s == times_s
    assert features.action.times_s.tolist() == (times_s if floor < 0 else [])


@pytest.mark.parametrize("seed", range(3))
def test_a_clip_never_crosses_a_shot_boundary(tmp_path, seed):
    """Each frame's brightness is its number, and the shots are of any length."""
    frames = np.arange(200)[:, None, None, None] + np.zeros((36, 64, 3)) + 30
    path = media.write_video(tmp_path / "a.mkv", frames, "-c:v", "ffv1")
    cuts = sorted({0, *np.random.default_rng(seed).integers(200, size=6).tolist()})
    info = probe_media(path)
    moments, found = FrameWindowBuffer(FrameSampler(FeatureSettings()), info), []
    for number, frame in enumerate(Decoder(path, info)):
        found += moments.add(frame, "cut" if number in cuts else None)
    found += moments.flush()

    edges = [*cuts, 200]
    shots = np.searchsorted(edges, [round(each.time_s * 25) for each in found], "right") - 1
    assert set(shots) == set(range(len(cuts)))
    for moment, shot in zip(found, shots, strict=True):
        first, *_, last = (np.mean(image) - 30 for image in moment.render_clip())
        assert edges[shot] - 2 <= first <= moment.time_s * 25 + 2 <= last + 4 <= edges[shot + 1] + 5
        assert last - first == pytest.approx(min(35, edges[shot + 1] - edges[shot] - 1), abs=2)


@pytest.mark.parametrize("bar", [0, 30])
@pytest.mark.parametrize("left", [0, 150, 280])
def test_a_clip_is_cropped_to_its_motion_and_a_static_one_is_not(left, bar):
    frames = np.full((4, 180, 320, 3), 100, np.uint8)

    def crop_frames():
        smeared = np.pad(frames, ((0, 0), (2, 2), (0, 0), (0, 0)), constant_values=50)
        boxed = np.pad(smeared, ((0, 0), (bar, bar), (0, 0), (0, 0))) if bar else frames
        return np.array(crop_to_motion([Image.fromarray(frame) for frame in boxed]))

    assert np.array_equal(crop_frames(), frames)
    for number, frame in enumerate(frames):
        frame[5:35, left + 10 * number :][:, :10] = 255
    assert crop_frames().shape == (4, 81, 81, 3)
    assert (crop_frames() == 255).sum() == (frames == 255).sum()
    assert crop_frames().min() == 100


@pytest.mark.parametrize("window_cells", [4, 5])
def test_each_audio_cell_gets_its_own_embedding_across_gaps(window_cells):
    cells = [first + n for first in (0, 4, 12, 16, 40) for n in range(4)]
    with InferencePool(1, 2) as pool:
        audio = AudioPass(
            lambda each: np.reshape(each, (-1, CELL_SAMPLES))[:, :1], window_cells, pool
        )
        for own in np.reshape(cells, (-1, 4)):
            audio.add(
                AudioWindow(own[0] * CELL_SAMPLES, np.repeat(own, CELL_SAMPLES).astype(np.float32))
            )
        vectors, _ = audio.finish(lambda: None)
    assert vectors.values.ravel().tolist() == (vectors.times_s * 2 - 0.5).tolist() == cells
