"""A damaged feature file is detected wherever it is read, and affects only its own movie."""

import json
import shutil
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest

from analysis.features.handcrafted import ARF
from analysis.models.exchange import create_synthetic_features
from mediaindex.cli import verify
from mediaindex.core import config, storage
from mediaindex.maintenance import verify as verification
from mediaindex.models import Decision, FeatureSet, Job, Result, TrainingFile, TrainingRun
from mediaindex.scoring import integrity, registry
from mediaindex.scoring.features import FeatureRequirements, TrainingFileFeatureStore
from mediaindex.subprocesses.analysis_client import AnalysisClient
from mediaindex.training import promotion, rescoring, runs
from tests.support import stored_features
from tests.support.jobs import run_queued_jobs


def create_features(settings, duration_s=12, seed=0):
    """Return random features whose embeddings have unit norm, like the encoders' output."""
    features = create_synthetic_features(settings, duration_s, seed)
    for name in ("video", "audio", "action"):
        series = getattr(features, name)
        norms = np.linalg.norm(series.values.astype(np.float32), axis=1, keepdims=True)
        values = (series.values / norms).astype(np.float16)
        features = replace(features, **{name: series._replace(values=values)})
    return features


@pytest.fixture
def movies(version, monkeypatch):
    monkeypatch.setattr(stored_features, "create_synthetic_features", create_features)
    # These movies have no media files.
    monkeypatch.setattr(verification, "_verify_sources", lambda on_progress: ())
    return [
        stored_features.add_movie_with_features(f"{seed}.mxf", 12, seed, with_handcrafted=True)
        for seed in range(3)
    ]


@pytest.fixture
def training_file(version, tmp_path):
    features = create_features(registry.load_version(version).settings)
    training_file = TrainingFile.objects.create(
        path=tmp_path / "clip.mp4",
        size_bytes=1,
        modified_ns=1,
        checksum="a" * 64,
        keys=[ARF, version.settings_key],
    )
    for key, content in ((version.settings_key, features), (ARF, features.handcrafted[ARF])):
        storage.save_file(
            storage.get_training_features_name(training_file.checksum, key), content.to_bytes()
        )
    return training_file


def get_path(movie, key=None):
    name = storage.get_features_name(
        movie.checksum, key or registry.get_production_version().settings_key
    )
    return config.get_storage_dir() / name


def replace_array_bytes(path, name, create_bytes=bytes):
    data = bytearray(path.read_bytes())
    body_start = 8 + int.from_bytes(data[:8], "little")
    start, end = json.loads(data[8:body_start])[name]["data_offsets"]
    data[body_start + start : body_start + end] = create_bytes(end - start)
    path.write_bytes(data)


def run_verify(capsys, repair=False):
    verify.run_command(Namespace(quick=False, repair=repair, json=True, wait=False))
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def promote_candidate():
    model = replace(registry.load_version(registry.get_production_version()), name="next")
    promotion.promote_version(registry.register_version(model.to_bytes()), "ada", "test")
    run_queued_jobs("rescore")
    current = Result.objects.filter(is_current=True).order_by("movie")
    return list(current.values_list("version__name", flat=True))


DAMAGE = {
    "random shots": lambda path, _: replace_array_bytes(
        path, "shots", np.random.default_rng(0).bytes
    ),
    "zeroed picture": lambda path, _: replace_array_bytes(path, "picture.values"),
    "zeroed times": lambda path, _: replace_array_bytes(path, "sound.times_s"),
    "another movie's file": lambda path, other_path: shutil.copy(other_path, path),
    "directory": lambda path, _: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize(
    ("damage", "has_checksums"),
    [
        *((damage, True) for damage in ("zeroed picture", "another movie's file", "directory")),
        *((damage, False) for damage in ("random shots", "zeroed times", "another movie's file")),
    ],
)
def test_damage_blocks_rescoring_of_its_movie_only(movies, capsys, damage, has_checksums):
    if not has_checksums:
        FeatureSet.objects.update(checksum="")
    DAMAGE[damage](get_path(movies[0]), get_path(movies[1]))

    assert promote_candidate() == ["fusion-1", "next", "next"]
    assert [failure.movie for failure in rescoring.get_status().holdouts] == movies[:1]
    findings = run_verify(capsys, repair=True)
    assert [(each["subject"], each["repaired"]) for each in findings] == [("/films/0.mxf", True)]
    assert Job.objects.get(force_decode=True).location.movie == movies[0]


def test_zeroed_handcrafted_features_are_detected(movies, capsys):
    replace_array_bytes(get_path(movies[1], ARF), "sound.values")
    assert [finding["subject"] for finding in run_verify(capsys)] == ["/films/1.mxf"]


def test_only_intact_files_get_a_missing_checksum(movies):
    expected = dict(FeatureSet.objects.values_list("file", "checksum"))
    FeatureSet.objects.update(checksum="")
    replace_array_bytes(path := get_path(movies[0]), "action.values")
    expected[str(path.relative_to(config.get_storage_dir()))] = ""

    integrity.record_missing_checksums(lambda: None)
    assert dict(FeatureSet.objects.values_list("file", "checksum")) == expected


def test_training_files_get_checksums_that_detect_later_damage(training_file, version, capsys):
    assert run_verify(capsys) == []
    replace_array_bytes(
        TrainingFileFeatureStore(training_file).get_file(ARF).path, "picture.values"
    )
    assert [finding["kind"] for finding in run_verify(capsys, repair=True)] == ["labelled"]
    assert TrainingFile.objects.get().keys == [version.settings_key]


def test_training_and_comparing_skip_and_name_a_damaged_movie(movies, admin_user):
    span = {"start_s": 0, "end_s": 1}
    for movie in movies:
        Decision.objects.create(
            movie=movie, verdict="confirmed", reviewer=admin_user, stands=True, **span
        )
    replace_array_bytes(get_path(movies[0]), "sound.values")
    run = runs.enqueue_run("train", "next", "fusion", "ada")
    running = runs.RunContext(Namespace(job=run.job), AnalysisClient(), lambda progress: None)

    usable = running.prepare_movies(
        FeatureRequirements.from_model(registry.load_version(registry.get_production_version()))
    )
    assert [film.checksum for film in usable] == [movie.checksum for movie in movies[1:]]
    ((path, reason),) = TrainingRun.objects.get().left_out.items()
    assert (path, "damaged" in reason) == ("/films/0.mxf", True)
