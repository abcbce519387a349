"""Library scans, with real directories and the database. No file is decoded."""

import shutil
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from mediaindex.jobs import lifecycle
from mediaindex.libraries import manage, scans, upgrade
from mediaindex.libraries.ingest import ingest_paths
from mediaindex.libraries.shares import ShareUnavailableError
from mediaindex.models import Job, Library, Location, Movie
from tests.support.files import create_files
from tests.support.movies import add_movie


@pytest.fixture
def library(tmp_path, version):
    """Return a library with one indexed file and one queued file."""
    create_files(tmp_path, "share/old/indexed.mxf")
    create_files(tmp_path, "share/new/waiting.mxf", content=b"longer")
    library = manage.create_library(tmp_path / "share")
    scans.scan_library(library)
    movie = add_movie("a.mxf", version, [{"violence": 0.9}])
    movie.locations.all().delete()
    Location.objects.under(library.path / "old").update(movie=movie)
    Job.objects.filter(location__movie=movie).update(state="done")
    return library


def rescan_library(library):
    scans.scan_library(library)
    return get_statuses(library)


def get_statuses(library):
    return {
        str(file.path.relative_to(library.path)): file.status
        + (" missing" * bool(file.missing_since))
        for file in Location.objects.with_status()
    }


INITIAL_STATUSES = {"old/indexed.mxf": "indexed", "new/waiting.mxf": "queued"}


def test_a_new_file_is_delayed_by_the_settle_time(library):
    assert not lifecycle.get_queued_jobs().filter(available_at__lte=timezone.now()).exists()
    assert get_statuses(library) == rescan_library(library) == INITIAL_STATUSES


def test_scans_are_due_on_schedule_or_on_request(library):
    assert not scans.get_due_libraries()
    Library.objects.update(scanned_at=timezone.now() - timedelta(minutes=16))
    create_files(library.path, "later.mov")
    scans.scan_due_libraries(lambda: None)
    assert get_statuses(library)["later.mov"] == "queued"

    manage.update_library(library, scan_every_min=0)
    Library.objects.update(scanned_at=timezone.now() - timedelta(days=9))
    assert not scans.get_due_libraries()
    manage.request_scan(library)
    assert list(scans.get_due_libraries()) == [library]
    manage.update_library(library, is_paused=True)
    assert not scans.get_due_libraries()


def test_a_missing_file_is_marked_and_recovers_its_status(library, tmp_path):
    create_files(library.path, "other.mp4", content=b"other")
    for name in ("old", "new"):
        (library.path / name).rename(tmp_path / name)
    scans.scan_library(library)
    assert get_statuses(library) == {
        "old/indexed.mxf": "indexed missing",
        "new/waiting.mxf": "failed missing",
        "other.mp4": "queued",
    }
    for name in ("old", "new"):
        (tmp_path / name).rename(library.path / name)
    assert rescan_library(library) == INITIAL_STATUSES | {"other.mp4": "queued"}


def test_a_file_moved_while_queued_leaves_no_failed_job(library):
    (library.path / "new").rename(library.path / "sorted")
    assert rescan_library(library) == {"old/indexed.mxf": "indexed", "sorted/waiting.mxf": "queued"}


def test_a_changed_file_is_unlinked_from_its_movie(library):
    create_files(library.path, "old/indexed.mxf", content=b"a new cut")
    assert rescan_library(library)["old/indexed.mxf"] == "queued"
    assert not Movie.objects.get().locations.exists()


@pytest.mark.parametrize(
    "mount_point_content", ["nothing", "an empty folder", "a stray file", "itself"]
)
def test_an_unavailable_share_pauses_its_library(library, tmp_path, mount_point_content):
    root, moved_path = library.path, tmp_path / "away"
    if mount_point_content == "itself":
        moved_path.mkdir()
        for name in ("old", "new"):
            (root / name).rename(moved_path / name)
    else:
        root.rename(moved_path)
        if mount_point_content != "nothing":
            root.mkdir()
            create_files(root, *["stray.mp4"] * (mount_point_content == "a stray file"))
    with pytest.raises(ShareUnavailableError, match=str(root)):
        scans.scan_library(library)
    assert (Library.objects.get().state, get_statuses(library)) == ("away", INITIAL_STATUSES)
    assert not lifecycle.get_queued_jobs().exists()

    shutil.rmtree(root, ignore_errors=True)
    moved_path.rename(root)
    assert (rescan_library(library), Library.objects.get().state) == (INITIAL_STATUSES, "active")


def test_a_forced_scan_marks_all_files_missing(library):
    for name in ("old", "new"):
        shutil.rmtree(library.path / name)
    with pytest.raises(ShareUnavailableError):
        scans.scan_library(library)
    manage.request_scan(library, force=True)
    assert rescan_library(library)["old/indexed.mxf"] == "indexed missing"
    assert Library.objects.get().state == "active"


def test_a_package_replaces_its_queued_parts_and_is_deleted_with_them(library):
    create_files(library.path, "imf/video.mxf")
    assert rescan_library(library)["imf/video.mxf"] == "queued"
    create_files(library.path, "imf/ASSETMAP.xml")
    assert (
        rescan_library(library)
        == rescan_library(library)
        == INITIAL_STATUSES | {"imf/ASSETMAP.xml": "failed"}
    )
    shutil.rmtree(library.path / "imf")
    assert rescan_library(library) == INITIAL_STATUSES


def test_changing_a_library_path_keeps_its_files_without_reading_them(library, tmp_path):
    library.path.rename(tmp_path / "new mount")
    manage.update_library(library, tmp_path / "new mount")
    assert rescan_library(library) == INITIAL_STATUSES


def test_removing_a_library_keeps_its_movies_results(library):
    manage.delete_library(library)
    assert not Location.objects.exists()
    assert Movie.objects.get().current_result.segments.exists()


def test_files_that_were_ingested_join_a_new_library(db, tmp_path):
    create_files(tmp_path, "news/a.mp4", "news-archive/b.mp4")
    ingest_paths([tmp_path])
    assert [
        file.path.name for file in manage.create_library(tmp_path / "news").locations.all()
    ] == ["a.mp4"]


@pytest.mark.parametrize(
    ("path", "name", "message"),
    [
        ("share/old", "", "already part of the library share"),
        (".", "", "holds the library share"),
        ("typo", "", "No such file"),
        ("storage", "", "its own files"),
        ("other", "SHARE", "already a library named"),
        ("other", "x" * 101, "at most 100"),
    ],
)
def test_an_invalid_library_is_rejected(library, tmp_path, path, name, message):
    (tmp_path / "other").mkdir()
    with pytest.raises(ValidationError, match=message):
        manage.create_library(tmp_path / path, name)


def test_a_package_that_an_earlier_release_refused_is_scanned_again(library):
    create_files(library.path, "disc.iso")
    location = Location.objects.create(
        path=library.path / "disc.iso", library=library, size_bytes=1, modified_ns=1
    )
    error = "a disc image; rip the title to one file"
    Job.objects.create(location=location, state="failed", failure="refused", error=error)
    Library.objects.update(scan_asked_at=None)
    upgrade.rescan_refused_packages(lambda: None)
    assert Library.objects.get().scan_asked_at
    scans.scan_library(library)
    assert not Job.objects.filter(error=error).exists()
