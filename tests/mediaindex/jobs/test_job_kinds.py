"""A file can have a job of each kind, and only its index job determines its status."""

import pytest
from django.db import IntegrityError

from mediaindex.jobs import control
from mediaindex.libraries import file_sync
from mediaindex.libraries.counts import get_libraries_with_counts
from mediaindex.models import Job, Library, Location
from mediaindex.models.jobs import Failure, JobKind, has_index_failure


@pytest.fixture
def location(db, tmp_path):
    library = Library.objects.create(name="a", path=tmp_path)
    location = library.locations.create(path=tmp_path / "a.mp4", size_bytes=1, modified_ns=1)
    location.jobs.create(kind=JobKind.INDEX, progress=0.25)
    location.jobs.create(kind=JobKind.READ, state="failed", failure=Failure.REFUSED, error="other")
    return location


def test_a_second_job_of_the_same_kind_is_rejected(location):
    with pytest.raises(IntegrityError, match="one_job_per_file_and_kind"):
        location.jobs.create(kind=JobKind.INDEX)


def test_status_and_counts_come_from_the_index_job(location, admin_client):
    (file,) = admin_client.get("/api/files/").json()["results"]
    assert (file["status"], file["error"], file["failure"]) == ("queued", None, "")
    assert file["progress"] == 0.25
    assert admin_client.get("/api/files/?failure=refused").json()["results"] == []
    assert admin_client.get("/files/").text.count(f'id="next-{location.id}"') == 1
    library = get_libraries_with_counts().get()
    assert (library.files, library.waiting, library.failed) == (1, 1, 0)
    assert file_sync.load_rows(Location.objects.all())[str(location.path)].state == "queued"
    assert not Location.objects.filter(has_index_failure(Failure.REFUSED)).exists()


def test_a_file_without_jobs_is_listed_and_counted(location, admin_client):
    location.jobs.all().delete()
    (file,) = admin_client.get("/api/files/").json()["results"]
    assert (file["status"], file["progress"]) == ("failed", None)
    assert get_libraries_with_counts().get().files == 1


def test_retrying_a_file_leaves_its_other_jobs_unchanged(location, admin_client):
    control.cancel_jobs(Job.objects.all(), "ada")
    assert admin_client.post(f"/api/files/{location.id}/retry/").status_code == 200
    assert dict(location.jobs.values_list("kind", "state")) == {"index": "queued", "read": "failed"}
