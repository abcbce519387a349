"""Previews and imports through the pages, the API and the command line."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from mediaindex.accounts import users
from mediaindex.cli import catalogue, labels
from mediaindex.cli.parser import build_parser
from mediaindex.models import Description, Label, LabelSource, Movie
from tests.support.imports import upload_labels
from tests.support.movies import add_movie

TITLE = "Człowiek z żelaza"
SPREADSHEET = f"Fichier;Title;Rating\r\na.mxf;{TITLE};12\r\ntypo.mxf;Other;15\r\n".encode("cp1250")


@pytest.fixture(autouse=True)
def movie(version):
    return add_movie("a.mxf", version, [{}, {}])


def test_the_api_previews_a_spreadsheet_and_lists_pending_rows(admin_client):
    def post_import(**options):
        file = SimpleUploadedFile("list.csv", SPREADSHEET)
        return admin_client.post("/api/catalogue/import/", {"file": file, **options}).json()

    report = post_import(dry_run="true")
    assert (report["encoding"], report["encoding_is_guess"]) == ("cp1250", True)
    assert [column["field"] for column in report["columns"]] == ["file", "title", None]
    assert report["rows"][0]["values"] == {"title": TITLE, "details": {"Rating": "12"}}
    assert report["waiting_rows"] == [{"line": 3, "file": "typo.mxf", "status": "unmatched"}]
    assert not Description.objects.exists()

    assert not post_import(encoding="windows-1250")["encoding_is_guess"]
    (row,) = admin_client.get("/api/catalogue/rows/").json()["results"]
    assert (row["file"], Movie.objects.get().title) == ("typo.mxf", TITLE)
    assert admin_client.delete(f"/api/catalogue/rows/{row['id']}/").status_code == 204


def test_the_commands_show_how_a_file_was_read(tmp_path, capsys):
    path = tmp_path / "table.csv"
    path.write_bytes(SPREADSHEET)
    catalogue.run_command(build_parser().parse_args(["catalogue", "import", str(path)]))
    notes = capsys.readouterr().err
    for expected in ("as Windows-1250", "Fichier (file)", TITLE, "3: typo.mxf matches no file"):
        assert expected in notes
    catalogue.run_command(build_parser().parse_args(["catalogue", "waiting", "--json"]))
    assert json.loads(capsys.readouterr().out)["file"] == "typo.mxf"

    path.write_text(f"film,concept\n{TITLE},fire", "cp852")
    arguments = ["labels", "import", str(path), "--encoding", "cp852", "--dry-run"]
    assert labels.run_command(build_parser().parse_args(arguments)) == 0
    assert f"{TITLE}: whole film, fire present" in capsys.readouterr().err
    assert not Label.objects.exists()


def test_the_pages_import_only_what_was_previewed(browser_session, page):
    users.set_role("ada", "admin")
    output, import_button = page.locator("output"), page.get_by_role("button", name="Import")

    def choose_file(data):
        page.get_by_label("CSV").set_input_files(
            {"name": "labels.csv", "mimeType": "text/csv", "buffer": data}
        )

    browser_session.open_path("/files/import/")
    expect(import_button).to_be_disabled()
    choose_file(SPREADSHEET)
    expect(output).to_contain_text(TITLE)
    expect(output).to_contain_text("Line 3: typo.mxf (no such file)")
    page.get_by_label("Encoding").select_option("cp1252")
    expect(output).to_contain_text("Cz³owiek")
    page.get_by_label("Encoding").select_option("cp1250")
    expect(output).to_contain_text(TITLE)
    assert Movie.objects.get().title == "a"

    page.route("**/api/catalogue/import/", lambda route: route.abort(), times=1)
    import_button.click()
    expect(page.get_by_role("alert")).to_contain_text("Importing it again is safe")
    import_button.click()
    expect(output).to_contain_text("Imported: 1 film described")
    expect(page.locator("#live")).to_contain_text("typo.mxf")
    assert Movie.objects.get().title == TITLE
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    upload_labels("a,0,2,violence,yes")
    browser_session.open_path("/models/labels/import/")
    choose_file(b"file,start,end,concept,present\na,0,2,violence,no")
    expect(page.get_by_label("Replace import")).to_be_checked()
    upload_labels("a,2,4,fire,yes", replaces=[])  # a concurrent import, after the preview
    import_button.click()
    expect(output).to_contain_text("Imported: 1 label on 1 film")
    assert set(Label.objects.values_list("concept", "present")) == {
        ("violence", False),
        ("fire", True),
    }
    assert LabelSource.objects.count() == 2
