import csv

import numpy as np
import pytest

from tests.support import media
from tests.support.decoding import StubPassResult
from tests.support.media import make_pan_frames


@pytest.fixture
def detect_boundaries(tmp_path):
    """Return a function that encodes frames, and lists each boundary's frame index and kind."""

    def detect_boundaries(*parts):
        path = media.write_video(tmp_path / "a.mp4", np.concatenate(parts), "-preset", "ultrafast")
        return [
            (round(shot.start_s * 25), shot.transition) for shot in StubPassResult(path).shots[1:]
        ]

    return detect_boundaries


def make_ramp(count):
    return np.linspace(0, 1, count)[:, None, None, None]


def test_cuts_are_frame_exact_even_around_a_shot_of_three_frames(detect_boundaries):
    assert detect_boundaries(
        make_pan_frames(1, 31), make_pan_frames(2, 3), make_pan_frames(3, 40, 6)
    ) == [
        (31, "cut"),
        (34, "cut"),
    ]


@pytest.mark.parametrize("length", [6, 12, 25, 50])
def test_a_dissolve_is_one_change_at_its_middle(detect_boundaries, length):
    a, b = make_pan_frames(1, 40 + length, 0.5), make_pan_frames(2, 40 + length, 0.5)
    mixed = a[40:] * (1 - make_ramp(length)) + b[:length] * make_ramp(length)
    [(frame, kind)] = detect_boundaries(a[:40], mixed, b[length:])
    assert kind == "gradual"
    assert frame == pytest.approx(40 + length / 2, abs=length / 4)


def test_a_fade_through_black_is_one_change(detect_boundaries):
    a, b = make_pan_frames(1, 55, 0.5), make_pan_frames(2, 55, 0.5)
    fade = (a[40:] * (1 - make_ramp(15)), a[:4] * 0, b[:15] * make_ramp(15))
    [(frame, kind)] = detect_boundaries(a[:40], *fade, b[15:])
    assert kind == "gradual"
    assert 53 <= frame <= 61


@pytest.mark.parametrize("length", [1, 2, 4])
@pytest.mark.parametrize("gain", [80, 255])
def test_a_flash_is_not_a_cut(detect_boundaries, length, gain):
    frames = make_pan_frames(1, 60, 2).astype(int)
    frames[30 : 30 + length] += gain
    assert detect_boundaries(frames.clip(0, 255)) == []


def test_a_light_switched_on_is_not_a_cut(detect_boundaries):
    frames = make_pan_frames(1, 60)
    assert detect_boundaries(frames[:30] // 3, frames[30:]) == []


@pytest.mark.parametrize("speed", [0, 3, 12, 40])
def test_a_pan_is_not_a_change(detect_boundaries, speed):
    assert detect_boundaries(make_pan_frames(1, 80, speed)) == []


def test_a_long_movie_has_every_cut_once_and_a_frame_in_every_shot(tmp_path):
    lengths = np.random.default_rng(0).integers(4, 70, 45)
    frames = np.concatenate([make_pan_frames(seed, length) for seed, length in enumerate(lengths)])
    read = StubPassResult(media.write_video(tmp_path / "a.mp4", frames, "-preset", "ultrafast"))
    assert [round(time_s * 25) for time_s in read.boundaries_s] == np.cumsum(lengths)[:-1].tolist()
    assert all(len(read.frames.get_range(shot.start_s, shot.end_s)) for shot in read.shots)


def test_the_cuts_of_a_news_bulletin():
    with media.get_sample_path("shots/news.csv").open() as file:
        cuts = [int(row["first_frame"]) for row in csv.DictReader(file)]
    assert [
        round(time_s * 25)
        for time_s in StubPassResult(media.get_sample_path("shots/news.mp4")).boundaries_s
    ] == cuts


def make_similar_shots():
    """Return three shots of 30 frames that share a caption band, so that their cuts are weak."""
    frames = np.concatenate([make_pan_frames(seed, 30, 0.5) for seed in (1, 2, 3)]).astype(
        np.float32
    )
    frames[:, 80:] = make_pan_frames(9, 1)[0, 80:]
    return frames


def add_flicker(frames, gains):
    return (frames * 0.6 + 40) * gains[:, None, None, None]


def desaturate(frames):
    return frames.mean(axis=3, keepdims=True).repeat(3, axis=3)


def add_grain(frames):
    grain = np.random.default_rng(0).normal(0, 42, (len(frames), 36, 64, 1))
    return frames + grain.repeat(5, axis=1).repeat(5, axis=2)


def mix_fields(frames):
    """Take each frame's odd lines from the next frame, which puts every cut between two fields."""
    frames[:-1, 1::2] = frames[1:, 1::2].copy()
    return frames


DEGRADATIONS = {
    "random flicker": lambda f: add_flicker(f, np.random.default_rng(0).uniform(0.7, 1.3, len(f))),
    "alternating flicker": lambda f: add_flicker(f, 1 + 0.2 * (-1) ** np.arange(len(f))),
    "rolling flicker": lambda f: add_flicker(f, 1 + 0.25 * np.sin(np.arange(len(f)))),
    "grain": lambda frames: add_grain(desaturate(frames)),
    "dark": lambda frames: desaturate(frames) * 0.05,
    "fields": mix_fields,
}


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_weak_cuts_are_found_in_degraded_movie(detect_boundaries, name):
    found = detect_boundaries(DEGRADATIONS[name](make_similar_shots()).clip(0, 255))
    tolerance = 1 if name == "fields" else 0
    assert found == [(pytest.approx(frame, abs=tolerance), "cut") for frame in (30, 60)]


def test_grain_on_a_black_video_is_not_a_cut(detect_boundaries):
    assert detect_boundaries(add_grain(np.zeros((60, 180, 320, 3))).clip(0, 255) / 4) == []


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_movie_of_a_few_frames_is_one_shot(detect_boundaries, count):
    assert detect_boundaries(make_pan_frames(1, count)) == []
