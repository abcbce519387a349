"""The real encoders and the shipped version, from a file to its report."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from analysis.core.errors import FormatError, WeightsError
from analysis.core.feature_settings import SIGLIP2, Pretrained
from analysis.core.spans import Span
from analysis.decoding.filmstrip import Filmstrip
from analysis.encoders.weights import WEIGHT_FILES, locate_checkpoint
from analysis.features.record import Features
from analysis.models import STARTER, load_model
from analysis.models.report import build_report
from analysis.models.scoring import score_features
from analysis.playback.stills import read_stills
from tests.support import media
from tests.support.installation import ROOT

AUDIO_ONLY = {"gunshots", "screams"}
VIDEO_ONLY = {"blood", "carchase", "coldarms", "firearms", "gore"}


@pytest.fixture
def analyse(extractor, starter):
    def analyse(path):
        features = Features.from_bytes(extractor.extract(path).to_bytes())
        line = build_report(path, starter, features, score_features(starter, features), tracks=True)
        return json.loads(json.dumps(line, allow_nan=False))

    return analyse


@pytest.fixture(scope="module")
def features(extractor, programme):
    return extractor.extract(programme)


def get_null_concepts(line):
    return {name for name, peak in line["concepts"].items() if peak is None}


def test_a_movie_has_every_track(analyse, programme):
    line = analyse(programme)
    assert [(shot["start_s"], shot["end_s"]) for shot in line["shots"]] == [(0, 2), (2, 4), (4, 6)]
    assert get_null_concepts(line) == set()
    assert line["violence"] == max(line["tracks"]["violence"])
    assert np.argmax(line["tracks"]["loudness_db"]) == media.BURST_S * line["tracks"]["rate_hz"]
    assert {len(line["tracks"][name]) for name in line["concepts"]} == {12}


@pytest.mark.parametrize(
    ("name", "options", "missing"),
    [
        ("silent.mp4", "-an -t 1", AUDIO_ONLY),
        ("photo.jpg", "-frames:v 1", AUDIO_ONLY),
        ("radio.wav", "", VIDEO_ONLY),
    ],
)
def test_concepts_of_a_missing_modality_are_null(analyse, convert, name, options, missing):
    line = analyse(convert(name, options))
    assert get_null_concepts(line) == missing
    assert line["violence"] is not None
    assert all(set(line["tracks"][name]) == {None} for name in missing)


def test_a_movie_that_ends_within_a_cell_is_analysed_to_its_end(analyse, convert):
    assert None not in analyse(convert("short.mp4", "-t 1.64"))["tracks"]["violence"]


def test_time_that_was_not_analysed_has_no_score(starter, features):
    reached = [Span(0.0, 3.0)]
    result = score_features(starter, replace(features, video_spans=reached, audio_spans=reached))
    assert [shot.violence is None for shot in result.shots] == [False, False, True]
    assert np.isnan(result.tracks.values["violence"]).tolist() == [False] * 6 + [True] * 6


@pytest.mark.parametrize(
    ("picture", "sound"), [("smptebars=r=25", "sine=1000"), ("color=black", "anullsrc")]
)
def test_line_up_signals_are_not_violence(analyse, tmp_path, picture, sound):
    media.run_ffmpeg(
        "-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", sound, "-t", 5, tmp_path / "a.mp4"
    )
    line = analyse(tmp_path / "a.mp4")
    assert line["concepts"]["gunshots"] is None
    assert max(peak or 0 for peak in (line["violence"], *line["concepts"].values())) < 0.5


def test_a_letterboxed_copy_looks_the_same(extractor, features, convert):
    boxed = extractor.extract(convert("boxed.mp4", "-an -vf pad=320:240:0:30"))
    pairs = zip(features.compute_shot_embeddings(), boxed.compute_shot_embeddings(), strict=True)
    assert min(float(a @ b) for a, b in pairs) > 0.95


def test_stored_features_give_the_same_scores(starter, features):
    again = Features.from_bytes(features.to_bytes())
    assert (again.info, again.settings) == (features.info, features.settings)
    assert score_features(starter, again).shots == score_features(starter, features).shots


def test_a_damaged_or_foreign_file_is_rejected(features):
    for data in (STARTER.read_bytes()[:-100], b"not a model", features.to_bytes()):
        with pytest.raises(FormatError):
            load_model(data)


def test_the_starter_is_small_and_lists_its_zero_shot_concepts(starter):
    assert STARTER.stat().st_size < 5_000_000
    assert starter.details["description_only"] == ["blood", "carchase", "gore"]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_still_shows_the_moment_that_it_claims(extractor, convert, name):
    path, file = convert(name, "-an -s 640x360 -c:v libx264 -preset veryfast"), io.BytesIO()
    features = extractor.extract(path, file)
    for asked_s, still in zip(
        (1, 5), read_stills(path, features, (1, 5), Filmstrip(file)), strict=True
    ):
        assert still.time_s == pytest.approx(asked_s, abs=0.8)
        image = Image.open(io.BytesIO(still.jpeg))
        assert image.size == (640, 360)
        frames = media.make_pan_frames(asked_s // 2 + 1, 50).astype(int)
        errors = np.abs(frames - np.asarray(image.resize((320, 180)))).mean(axis=(1, 2, 3))
        assert errors.argmin() == round(still.time_s * 25) % 50


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_still_falls_back_to_the_thumbnail_on_a_mismatch(extractor, convert, name):
    file = io.BytesIO()
    features = extractor.extract(convert(name, "-an -c:v libx264"), file)
    other = convert(f"other-{name}", "-an -vf hflip -c:v libx264")
    (still,) = read_stills(other, features, [3], Filmstrip(file))
    assert still.jpeg == Filmstrip(file).read(still.time_s)


def test_decord_is_loaded_only_for_a_still_and_leaves_torch_working(extractor, convert, tmp_path):
    path = convert("a.mp4", "-an -c:v libx264")
    with (tmp_path / "filmstrip").open("wb") as file:
        (tmp_path / "features").write_bytes(extractor.extract(path, file).to_bytes())
    program = """if True:
        import sys
        from pathlib import Path
        from analysis.decoding.filmstrip import Filmstrip
        from analysis.features.record import Features
        from analysis.playback.stills import read_stills
        path, directory = map(Path, sys.argv[1:])
        features = Features.from_bytes((directory / "features").read_bytes())
        for times_s in ([], [1]):
            read_stills(path, features, times_s, Filmstrip((directory / "filmstrip").open("rb")))
            print("decord" in sys.modules)
        import torch
        print(torch.nn.functional.scaled_dot_product_attention(*torch.ones(3, 1, 1, 8, 8)).sum())
    """
    output = subprocess.check_output([sys.executable, "-c", program, path, tmp_path], cwd=ROOT)
    assert output.split() == [b"False", b"True", b"tensor(64.)"]


def test_missing_weights_say_what_to_supply_and_where(tmp_path, monkeypatch):
    with pytest.raises(WeightsError, match=f"{tmp_path / SIGLIP2.name} must hold config.json"):
        locate_checkpoint(SIGLIP2, WEIGHT_FILES, tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsError, match=r"model\.safetensors of .*MEDIAINDEX_ENCODERS_DIR"):
        locate_checkpoint(Pretrained(SIGLIP2.name, "0" * 40), WEIGHT_FILES, None)


def test_the_battle_is_found_and_the_talk_before_it_is_not(analyse):
    segments = analyse(media.get_sample_path("films/tears-of-steel-battle.webm"))["segments"]
    assert not [s for s in segments if s["start_s"] < 28 and s["end_s"] > 13]
    assert sum(s["end_s"] - s["start_s"] for s in segments if s["start_s"] >= 28) > 10


@pytest.mark.parametrize(
    "look",
    [
        "hue=s=0,eq=brightness='0.12*(random(0)-0.5)':eval=frame,noise=c0s=25:c0f=t",
        "lutyuv=y='16+(val-16)*0.15':u='128+(val-128)*0.15':v='128+(val-128)*0.15'",
    ],
    ids=["worn", "dark"],
)
def test_a_degraded_silent_excerpt_of_the_battle_is_found(analyse, tmp_path, look):
    source, path = media.get_sample_path("films/tears-of-steel-battle.webm"), tmp_path / "a.mp4"
    media.run_ffmpeg(
        "-ss", 36, "-t", 8, "-i", source, "-an", "-vf", look, "-preset", "ultrafast", path
    )
    (segment,) = analyse(path)["segments"]
    assert (segment["start_s"], segment["end_s"]) == pytest.approx((0, 5), abs=0.5)
