import os
from pathlib import Path

import pytest

from mediaindex.libraries.ingest import ingest_paths
from mediaindex.models import Job, Location
from tests.support.files import create_files
from tests.support.movies import add_movie

pytestmark = pytest.mark.django_db


def get_queued_paths(directory):
    paths = Job.objects.filter(state="queued").values_list("location__path", flat=True)
    return {str(path.relative_to(directory)) for path in paths}


def test_a_directory_enqueues_its_media_files_under_any_name(tmp_path):
    media_names = {"a.mp4", "deep/er/B.MXF", 'l\'été "100%"\n.mov', os.fsdecode(b"caf\xe9.avi")}
    create_files(tmp_path, *media_names, "notes.txt", "._a.mp4", ".trash/c.mp4")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    outcome = ingest_paths([tmp_path, tmp_path / "deep/../a.mp4"])
    assert get_queued_paths(tmp_path) == media_names
    assert (len(outcome.waiting_ids), outcome.rejected_paths) == (4, {})


def test_an_explicit_file_is_enqueued_regardless_of_suffix(tmp_path, monkeypatch):
    create_files(tmp_path, "master.001")
    monkeypatch.chdir(tmp_path)
    ingest_paths([Path("master.001")])
    assert get_queued_paths(tmp_path) == {"master.001"}


def test_missing_paths_and_special_files_are_rejected(tmp_path):
    create_files(tmp_path, "a.mp4")
    os.mkfifo(tmp_path / "pipe.mp4")
    outcome = ingest_paths([tmp_path / "typo", tmp_path])
    assert [(Path(path).name, reason) for path, reason in outcome.rejected_paths.items()] == [
        ("typo", "No such file or directory"),
        ("pipe.mp4", "not a regular file"),
    ]
    assert get_queued_paths(tmp_path) == {"a.mp4"}


def test_only_changed_and_failed_files_are_queued_again(tmp_path, version):
    create_files(tmp_path, "same.mp4", "changed.mp4", "failed.mp4")
    ingest_paths([tmp_path])
    Job.objects.update(state="done")
    Location.objects.update(movie=add_movie("a.mxf", version, [{}]))
    Job.objects.filter(location__path=tmp_path / "failed.mp4").update(state="failed", error="bad")
    (tmp_path / "changed.mp4").write_bytes(b"longer")

    ingest_paths([tmp_path], retry_failed=False)
    assert get_queued_paths(tmp_path) == {"changed.mp4"}
    assert Location.objects.get(movie=None).size_bytes == 6
    ingest_paths([tmp_path])
    assert get_queued_paths(tmp_path) == {"changed.mp4", "failed.mp4"}


def test_an_explicit_file_overrides_package_detection(tmp_path):
    create_files(tmp_path, "disc/VTS_01_1.VOB", "disc/VTS_01_2.VOB")
    ingest_paths([tmp_path / "disc/VTS_01_1.VOB"])
    assert list(ingest_paths([tmp_path]).rejected_paths) == [str(tmp_path / "disc/VIDEO_TS.IFO")]
    assert get_queued_paths(tmp_path) == {"disc/VTS_01_1.VOB"}
