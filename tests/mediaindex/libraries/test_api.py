"""The API and pages for libraries, files, uploads and the queue, without a worker."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.test import APIClient

from mediaindex.accounts import users
from mediaindex.core import config
from mediaindex.jobs import lifecycle
from mediaindex.libraries import manage, scans
from mediaindex.models import Job, Library, Location, Movie, User, Webhook
from tests.support.files import create_files
from tests.support.movies import add_movie


def create_client(role):
    client = APIClient()
    client.default_format = "json"
    client.force_login(User.objects.create(username=role, role=role))
    return client


@pytest.fixture
def ingester(db):
    return create_client("ingester")


@pytest.fixture
def library(db, tmp_path):
    create_files(tmp_path, "share/a.mxf", "share/Été.mxf", "share-private/secret.mxf")
    library = manage.create_library(tmp_path / "share")
    scans.scan_library(library)
    return library


def test_role_permissions(library, tmp_path):
    file = Location.objects.first()
    viewer, ingester, admin = map(create_client, ("viewer", "ingester", "admin"))
    for url in (
        "files/", "files/upload/", f"files/{file.id}/cancel/", "uploads/", "queue/pause/",
        "queue/retry/", "catalogue/import/", f"libraries/{library.id}/scan/",
    ):  # fmt: skip
        assert viewer.post(f"/api/{url}").status_code == 403
        assert ingester.post(f"/api/{url}").status_code not in (401, 403)
    private = {"path": str(tmp_path / "share-private")}
    assert ingester.post("/api/libraries/", private).status_code == 403
    assert ingester.patch(f"/api/libraries/{library.id}/", private).status_code == 403
    assert admin.post("/api/libraries/", private).json()["name"] == "share-private"
    for url in ("/api/webhooks/", "/libraries/webhooks/"):
        assert [client.get(url).status_code for client in (ingester, admin)] == [403, 200]


def test_a_path_must_be_inside_a_library(ingester, library, tmp_path):
    (library.path / "link.mxf").symlink_to(tmp_path / "share-private/secret.mxf")
    (library.path / "door").symlink_to(tmp_path / "share-private")
    for path in ("../share-private/secret.mxf", "../no such thing", "link.mxf", "door/secret.mxf"):
        response = ingester.post("/api/files/", {"path": f"{library.path}/{path}"})
        assert response.json() == {"path": ["The path is not inside a library."]}
    typo = ingester.post("/api/files/", {"path": f"{library.path}/typo.mxf"})
    assert "No such file" in typo.json()["path"][0]

    create_files(library.path, "new.mov")
    response = ingester.post("/api/files/", {"path": str(library.path)}).json()
    assert (response["found"], len(response["refused"])) == (3, 2)
    assert {file["library"] for file in response["files"]} == {library.id}


def test_an_upload_resumes_and_stays_in_its_library(ingester):
    upload = ingester.post("/api/uploads/", {"name": "../..\\.Été.MXF", "size_bytes": 6}).json()
    url = f"/api/uploads/{upload['id']}/"

    def put_chunk(offset, chunk):
        return ingester.put(
            f"{url}?offset={offset}", chunk, content_type="application/octet-stream"
        )

    assert put_chunk(0, b"abc").json()["file"] is None
    assert [put_chunk(*chunk).status_code for chunk in ((0, b"abc"), (3, b"defg"))] == [409, 413]
    assert create_client("admin").get(url).status_code == 404
    assert ingester.get(url).json()["received_bytes"] == 3
    file = Location.objects.get(id=put_chunk(3, b"def").json()["file"])
    assert (file.path.name, file.path.read_bytes(), file.jobs.get().state) == (
        "Été.MXF",
        b"abcdef",
        "queued",
    )
    assert file.library.path == config.get_uploads_dir() == file.path.parents[2]
    assert ingester.get(url).json()["file"] == put_chunk(3, b"def").json()["file"] == file.id


def test_uploads_of_one_name_are_all_kept(ingester):
    for content in (b"one", b"two"):
        body = {"file": SimpleUploadedFile("a.mp4", content)}
        assert ingester.post("/api/files/upload/", body, format="multipart").status_code == 202
    assert {file.path.read_bytes() for file in Location.objects.all()} == {b"one", b"two"}


@pytest.mark.parametrize(
    ("name", "size_gb", "status", "message"),
    [
        ("a.html", 1, 400, "not named like a video"),
        ("a" * 300 + ".mxf", 1, 400, "over 255 bytes"),
        ("a.mxf", 10**6 + 1, 413, "over the limit"),
        ("a.mxf", 10**6, 413, "no room"),
    ],
)
def test_an_upload_is_refused_before_it_is_sent(
    ingester, monkeypatch, name, size_gb, status, message
):
    monkeypatch.setenv("MEDIAINDEX_MAX_UPLOAD_GB", str(10**6))
    response = ingester.post("/api/uploads/", {"name": name, "size_bytes": size_gb * 10**9})
    assert (response.status_code, message in response.text) == (status, True)


def test_files_can_be_filtered_prioritised_cancelled_and_retried(ingester, library):
    (file,) = ingester.get("/api/files/", {"path": "SHARE/Été"}).json()["results"]
    url = f"/api/files/{file['id']}/"
    assert ingester.post(f"{url}next/").status_code == 200
    assert ingester.get("/api/queue/").json()["upcoming"][0]["file"] == file["id"]
    assert [ingester.post(f"{url}retry/").status_code, ingester.delete(url).status_code] == [
        409
    ] * 2
    assert ingester.post(f"{url}cancel/").json()["error"] == "cancelled by ingester"
    assert len(ingester.get("/api/files/?failure=cancelled").json()["results"]) == 1
    assert ingester.post("/api/queue/retry/", {"failure": "crash"}).json() == {"retried": 0}
    assert ingester.post("/api/queue/retry/").json() == {"retried": 1}
    assert ingester.get("/api/files/?missing=true").json()["results"] == []


def test_metrics_need_an_account_and_readiness_needs_the_storage(
    client, ingester, library, version
):
    assert client.get("/metrics").status_code == 401
    Library.objects.update(problem="gone", name='a "name"')
    text = ingester.get("/metrics", headers={"Accept": "application/openmetrics-text"}).text
    samples = {
        (sample.name.removeprefix("mediaindex_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert (samples["jobs", "queued"], samples["library_away", 'a "name"']) == (2, 1)

    assert client.get("/readyz").status_code == 200
    (config.get_storage_dir() / version.weights.name).unlink()
    assert [client.get(url).status_code for url in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize(
    ("url", "queries"), [("/queue/", 17), ("/files/", 5), ("/libraries/", 7), ("/api/files/", 3)]
)
def test_query_counts(ingester, library, version, django_assert_num_queries, url, queries):
    for name in "abc":
        add_movie(f"{name}.mxf", version, [{}])
    Job.objects.filter(location__path=library.path / "a.mxf").update(state="failed", error="bad")
    with django_assert_num_queries(queries):
        assert ingester.get(url).status_code == 200


def test_an_admin_manages_a_library_in_the_browser(live_server, version, page, tmp_path):
    create_files(tmp_path, "share/a.mxf", "share/<b>.mxf", "sent.mp4")
    (tmp_path / "list.csv").write_text("File;Title;Year\nknown.mxf;Known;1999\nb;B;soon")
    add_movie("known.mxf", version, [{}])
    password, errors = users.create_user("ada", role="admin"), []
    page.on("pageerror", errors.append)

    def click_button(name, scope=page):
        scope.get_by_role("button", name=name, exact=True).click()

    page.goto(f"{live_server.url}/libraries/")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog")
    click_button("Add a library")
    dialog.get_by_label("Folder").fill(str(tmp_path / "typo"))
    click_button("Add")
    expect(dialog.get_by_role("alert")).to_contain_text("No such file")
    dialog.get_by_label("Folder").fill(str(tmp_path / "share"))
    click_button("Add")
    click_button("Settings")
    dialog.get_by_label("sound tracks").fill("4, 3")
    click_button("Save")
    expect(page.locator(".library")).to_contain_text("Sound tracks 3, 4")
    scans.scan_due_libraries(lambda: None)

    page.get_by_role("link", name="Queue").click()
    click_button("Do a.mxf next")
    expect(page.locator("tbody strong")).to_have_text(["a.mxf", "<b>.mxf"])
    click_button("Cancel a.mxf")
    expect(page.locator(".cause")).to_have_text("Cancelled by ada")
    click_button("Retry all")
    click_button("Pause")
    expect(page.locator("#live .notice")).to_have_text("The queue was paused by ada.")
    assert lifecycle.get_queued_jobs().count() == 2

    page.get_by_role("link", name="Files", exact=True).click()
    click_button("Upload")
    dialog.get_by_label("Choose files").set_input_files(tmp_path / "sent.mp4")
    click_button("Upload", dialog)
    expect(dialog).to_contain_text("Queued")
    click_button("Close")
    expect(page.locator("tbody")).to_contain_text("sent.mp4")
    page.get_by_role("link", name="Import a spreadsheet").click()
    page.get_by_label("CSV").set_input_files(tmp_path / "list.csv")
    click_button("Import")
    expect(page.locator("output")).to_contain_text("Imported")
    expect(page.locator("output")).to_contain_text("Line 3: 'soon'")
    assert Movie.objects.values_list("title", "year").get() == ("Known", 1999)

    page.goto(f"{live_server.url}/libraries/webhooks/")
    click_button("Add a webhook")
    dialog.get_by_label("Address").fill(f"{live_server.url}/hook")
    click_button("Add")
    expect(dialog.locator("#secret")).to_contain_text("whsec_")
    click_button("Close")
    click_button("Remove")
    click_button("Remove", dialog)
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
    assert (errors, Webhook.objects.count()) == ([], 0)
