"""Removed movies are hidden from every listing; purged ones leave only an audit record."""

import io
import shutil
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from analysis.decoding.subtitles import sidecar
from mediaindex.cli import purge as purge_command
from mediaindex.cli.parser import build_parser
from mediaindex.core import config, storage
from mediaindex.libraries import manage, scans, uploads
from mediaindex.libraries.ingest import ingest_paths
from mediaindex.maintenance import metrics
from mediaindex.models import Job, Label, Line, Location, Movie, Purge
from mediaindex.playback import cache, chunks
from mediaindex.training.labels import importing
from tests.support.files import create_files
from tests.support.jobs import run_queued_jobs
from tests.support.masters import add_master
from tests.support.movies import add_movie
from tests.support.numbered import write_numbered
from tests.support.review_client import ReviewClient

FIGHT = {"violence": 0.9, "fights": 0.8}
SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nOpen the gate.\n"


@pytest.fixture
def library(tmp_path, version, settings, monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_SETTLE_TIME", "0")
    settings.PLAYBACK_CACHE_DIR = tmp_path / "cache"
    (tmp_path / "share").mkdir()
    return manage.create_library(tmp_path / "share")


@pytest.fixture
def movie(library, version):
    """Return an indexed movie in the library, with a subtitle sidecar and a cached chunk."""
    path = write_numbered(library.path / "a.mkv", 100, "-preset", "ultrafast")
    path.with_suffix(".srt").write_text(SUBTITLES)
    movie = add_master(path, version, {0: FIGHT})
    movie.locations.update(library=library)
    scans.scan_library(library)
    cache.write_chunk(f"{movie.checksum}-{chunks.get_edition(movie)}.0.mp4", b"chunk")
    return movie


def run_purge(*arguments):
    return purge_command.run_command(build_parser().parse_args(["purge", *map(str, arguments)]))


def list_paths():
    return sorted(location.path.name for location in Location.objects.all())


@pytest.mark.parametrize("verdict_count", [0, 1, 2], ids=["to_review", "to_sign", "signed"])
def test_a_removed_movie_is_hidden_everywhere_and_restored_intact(
    library, movie, admin_client, verdict_count, request
):
    ada = ReviewClient("ada", movie)
    for step in (ada.confirm_all, ada.sign_off)[:verdict_count]:
        step()
    (scene,) = ada.summary["scenes"]
    movie_url = f"/api/movies/{movie.id}/"
    parts = ("", "review/", "scenes/", "history/", "timeline/", "playback/", "playback/0.mp4")
    urls = [*(movie_url + part for part in parts), f"{movie_url}stills/{scene['still_ms']}.jpg"]
    urls += [f"/films/{movie.id}/", f"/films/{movie.id}/report/", f"/api/scenes/{scene['id']}/"]
    listings = ["/api/movies/", f"/api/review/?stage={request.node.callspec.id}"]

    def get_visibility():
        return (
            {ada.client.get(url).status_code for url in urls},
            {len(ada.client.get(url).json()["results"]) for url in listings},
            b"mediaindex_films 1.0" in metrics.render_metrics(),
        )

    assert get_visibility() == ({200}, {1}, True)
    manage.delete_library(library)
    assert get_visibility() == ({404}, {0}, False)
    assert {
        ada.submit_decision(scene, verdict="rejected").status_code,
        ada.add_scene(3, 4).status_code,
    } == {404}
    assert ada.client.get("/api/movies/?removed=true").json()["results"] == []
    assert len(admin_client.get("/api/movies/?removed=true").json()["results"]) == 1
    assert "This film was removed" in admin_client.get(f"/films/{movie.id}/").text

    Location.objects.create(path="/elsewhere/a.mkv", movie=movie, size_bytes=1, modified_ns=1)
    assert ada.summary["scenes"] == [scene]


def test_a_purge_leaves_only_its_record(library, movie, version, admin_client, settings):
    other = add_movie("other.mxf", version, [FIGHT])
    ReviewClient("bob", other).confirm_all()
    ada = ReviewClient("ada", movie)
    ada.submit_decision(0, verdict="rejected")
    ada.undo()
    ada.submit_decision(0, verdict="confirmed", note="A secret note")
    ada.sign_off()
    table = b"file,concept\na.mkv,violence\nother.mxf,violence\n"
    importing.import_upload(io.BytesIO(table), "labels.csv", "ada")
    media = {path: path.read_bytes() for path in library.path.iterdir()}

    url = f"/api/movies/{movie.id}/purge/"
    assert ada.post(url).status_code == 403
    record = admin_client.post(url, {"reason": "Court order"}, "application/json").json()
    expected = {"title": "a", "by": "admin", "reason": "Court order", "decision_count": 1}
    assert record.items() >= (expected | {"paths": [str(library.path / "a.mkv")]}).items()
    assert admin_client.get("/api/purges/").json()["results"] == [record]

    connection.check_constraints()
    for model in apps.get_app_config("mediaindex").get_models():
        if model is not Purge and "movie" in (field.name for field in model._meta.fields):
            assert not model.objects.filter(movie=movie.id).exists(), model
    assert (Movie.objects.get(), other.decisions.count(), Label.objects.count()) == (other, 1, 1)
    for directory in (config.get_storage_dir(), settings.PLAYBACK_CACHE_DIR):
        assert not list(directory.rglob(f"{movie.checksum}*"))
    assert {path: path.read_bytes() for path in library.path.iterdir()} == media


def test_purged_content_is_excluded_until_it_is_readmitted(library, movie, monkeypatch):
    path = movie.path
    Movie.objects.update(partial_hash="")  # so that only the full checksum can identify the copy
    assert run_purge(path, "--dry-run") == 0
    assert Movie.objects.exists()
    assert (run_purge(path), run_purge(path)) == (0, 1)
    assert scans.scan_library(library).purged_count == 1
    assert "was purged" in ingest_paths([path]).rejected_paths[str(path)]
    assert list_paths() == []

    shutil.copy(path, library.path / "copy.mkv")
    write_numbered(library.path / "b.mkv", 10).with_suffix(".srt").write_text(SUBTITLES)
    scans.scan_library(library)
    open_blocks, block_counts = connection.atomic_blocks, [len(connection.atomic_blocks)]
    read_sidecar = sidecar.read_sidecar

    def record_transactions(path, tags):
        block_counts.append(len(open_blocks))
        return read_sidecar(path, tags)

    monkeypatch.setattr(sidecar, "read_sidecar", record_transactions)
    run_queued_jobs()
    assert block_counts == [block_counts[0]] * 2, "the share was read inside a transaction"
    assert scans.scan_library(library).purged_count == 2
    assert (list_paths(), Movie.objects.get().title) == (["b.mkv"], "b")
    assert not storage.has_file(storage.get_filmstrip_name(movie.checksum))

    assert run_purge(path, "--readmit") == 0
    scans.scan_library(library)
    assert list_paths() == ["a.mkv", "b.mkv", "copy.mkv"]


@pytest.mark.parametrize("names_a_copy", [False, True])
def test_a_removed_movie_is_purged_by_path_or_content(library, movie, tmp_path, names_a_copy):
    copy = shutil.copy(movie.path, tmp_path)
    manage.delete_library(library)
    assert run_purge(copy if names_a_copy else library.path) == 0
    assert (Movie.objects.count(), Purge.objects.get().movie_id) == (0, movie.id)


def test_purging_an_upload_deletes_it_and_keeps_the_library_movie(movie, admin_client, admin_user):
    broken, duplicate = (
        uploads.upload_file(name, io.BytesIO(b"data"), 4, admin_user) for name in ("x.mp4", "y.mp4")
    )
    Job.objects.filter(location=broken).update(state="failed", error="not media")
    Job.objects.filter(location=duplicate).update(state="done")
    Location.objects.filter(id=duplicate.id).update(movie=movie)
    assert admin_client.get("/api/search/").json()["incomplete"]["failed"] == 1

    for location in (broken, duplicate):
        url = f"/files/{location.id}/purge/"
        assert "The uploaded file is deleted" in admin_client.get(url).text
        assert f"{location.path.name} was purged" in admin_client.post(url, follow=True).text
        assert "no longer in the catalogue" in admin_client.post(url, follow=True).text
        assert not location.path.parent.exists()
    assert admin_client.get("/api/search/").json()["incomplete"]["failed"] == 0
    assert (list_paths(), Movie.objects.get()) == (["a.mkv"], movie)


@pytest.mark.parametrize("is_edited", [False, True])
def test_subtitle_paths_are_updated_when_a_library_moves(library, movie, tmp_path, is_edited):
    moved = library.path.rename(tmp_path / "moved")
    if is_edited:
        (moved / "a.srt").unlink()
    scans.scan_library(manage.update_library(library, moved))
    paths = list(Line.objects.values_list("subtitles__path", flat=True))
    assert paths == ([] if is_edited else [moved / "a.srt"])


def test_ingest_follows_no_link_out_of_its_directory(tmp_path, version):
    create_files(tmp_path, "public/a.mp4", "public/b.mp4", "private/secret.mp4")
    public, secret = tmp_path / "public", tmp_path / "private/secret.mp4"
    (public / "directory").symlink_to(secret.parent)
    for name in ("link.mp4", "named.mp4"):
        (public / name).symlink_to(secret)
    ingest_paths([public / "named.mp4"])
    assert sorted(Path(path).name for path in ingest_paths([public]).rejected_paths) == [
        "directory",
        "link.mp4",
    ]

    Location.objects.under(public / "b.mp4").update(movie=add_movie("b.mxf", version, [FIGHT]))
    (public / "b.mp4").unlink()
    (public / "b.mp4").symlink_to(secret)
    ingest_paths([public])
    waiting = Location.objects.filter(job__state="queued")
    assert sorted(location.path.name for location in waiting) == ["a.mp4", "named.mp4"]
    assert Location.objects.under(public).exclude(movie=None).count() == 0
