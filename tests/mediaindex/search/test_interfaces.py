"""The same search through the page, the API, the command line and the admin."""

import argparse
import json
import os

import pytest
from playwright.sync_api import expect

from mediaindex.cli import search_options
from mediaindex.core.errors import UsageError
from mediaindex.models import Movie
from mediaindex.search import SearchForm, embedder
from tests.support.movies import add_movie
from tests.support.search import run_search_command

SHOTS = [{}, {"violence": 0.9, "fights": 0.8}, {"fire": 0.7, "gunshots": None}]


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, SHOTS)


def test_the_command_has_an_option_for_every_parameter():
    parser = argparse.ArgumentParser()
    search_options.add_arguments(parser)
    options = vars(parser.parse_args([])).keys() - {"json", "format"}
    assert options == SearchForm.base_fields.keys() - {"after"}


def test_every_interface_gives_the_same_hits(admin_client, movie, capsysbinary):
    parameters = {"any": ["fire", "fights:0.6"], "title": "A"}
    api_result = admin_client.get("/api/search/", parameters).json()
    assert api_result["counts"]["total"] == 2
    assert [hit.pop("still")[-8:] for hit in api_result["results"]] == ["2500.jpg", "4500.jpg"]

    options = ("--any", "fire", "--any", "fights:0.6", "--title", "A")
    run_search_command(*options, "--json")
    cli_hits = [json.loads(line) for line in capsysbinary.readouterr().out.splitlines()]
    page_hits = [hit.as_json() for hit in admin_client.get("/", parameters).context["page"].hits]
    assert cli_hits == page_hits == api_result["results"]

    run_search_command(*options, "--format", "edl")
    edl = capsysbinary.readouterr().out
    assert edl.count(b"FROM CLIP NAME") == 2
    for url in ("/export/edl/", "/api/search/export/edl/", f"/api/movies/{movie.id}/export/edl/"):
        response = admin_client.get(url, parameters | {"limit": 1})
        assert response["Content-Disposition"] == f'attachment; filename="a-{movie.id}.edl"'
        assert response.getvalue() == edl


def test_the_api_describes_every_field_of_a_hit(admin_client, movie):
    schemas = admin_client.get("/api/schema/?format=json").json()["components"]["schemas"]
    api_result = admin_client.get("/api/search/").json()
    assert schemas["Hit"]["properties"].keys() == api_result["results"][0].keys()
    assert schemas["Omitted"]["properties"].keys() == api_result["omitted"].keys()
    assert schemas["Incomplete"]["properties"].keys() == api_result["incomplete"].keys()


def test_invalid_requests_report_their_cause(admin_client, client, movie):
    for url in ("/", "/api/search/", "/export/csv/", "/api/search/export/csv/"):
        response = admin_client.get(url, {"min_year": 2001, "max_year": 1990, "unit": "frame"})
        assert response.status_code == 400
        assert b"less than the minimum" in response.content
    for url in ("/export/pdf/", "/films/0/export/csv/", "/api/movies/999999/export/csv/"):
        assert admin_client.get(url).status_code == 404
    assert client.get(f"/films/{movie.id}/export/csv/").status_code == 302
    assert client.get("/api/search/export/csv/").status_code == 401
    with pytest.raises(UsageError, match="--none: “cats” is not one of blood"):
        run_search_command("--none", "cats")
    with pytest.raises(UsageError, match="--json and --format csv"):
        run_search_command("--json", "--format", "csv")


@pytest.mark.parametrize(
    ("url", "queries"),
    [
        ("/", 17),
        ("/?any=fire,fights&none=gunshots&title=a", 16),
        ("/?unit=film", 16),
        ("/api/search/?concept=fire", 14),
        ("/export/csv/", 16),
        ("/admin/mediaindex/movie/?concept=fire", 6),
        ("/admin/mediaindex/shot/?concept=fire&score=0.7", 6),
    ],
)
def test_query_counts_do_not_grow_with_the_hits(
    admin_client, version, django_assert_num_queries, url, queries
):
    for media in (["a0"], ["a1", "a2", "a3"]):
        for name in media:
            add_movie(f"{name}.mxf", version, SHOTS * 3)
        with django_assert_num_queries(queries):
            assert b"a0" in admin_client.get(url).getvalue()


def test_the_admin_filters_by_concept_and_score(admin_client, movie):
    def list_admin_rows(path):
        response = admin_client.get(f"/admin/mediaindex/{path}")
        return [str(row) for row in response.context["cl"].result_list]

    Movie.objects.update(title="Été")
    assert list_admin_rows("shot/?concept=fire") == ["Shot 3"]
    assert list_admin_rows("shot/?score=0.9") == ["Shot 2"]
    assert (
        list_admin_rows("shot/?concept=fire&score=0.8")
        == list_admin_rows("movie/?concept=gore")
        == []
    )
    assert list_admin_rows("movie/?concept=fights&score=0.8&q=ete") == ["Été"]


@pytest.mark.slow
def test_text_search_reports_a_missing_text_encoder(admin_client, movie, monkeypatch, tmp_path):
    monkeypatch.setenv("MEDIAINDEX_HOME", str(tmp_path / ("long" * 30)))
    monkeypatch.setenv("MEDIAINDEX_ENCODERS_DIR", str(tmp_path))
    os.mkdir(os.environ["MEDIAINDEX_HOME"])  # noqa: PTH102
    embedder.embed_text.cache_clear()
    response = admin_client.get("/api/search/?text=a+horse")
    assert response.status_code == 503
    assert f"{tmp_path}/google/siglip2-base-patch16-224 must hold" in response.json()["detail"]


def test_the_page_applies_filters_immediately_and_updates_its_url(
    live_server, admin_client, version, page
):
    add_movie("a.mxf", version, SHOTS * 30)
    Movie.objects.update(collection="Drama")
    cookies = admin_client.cookies.items()
    page.context.add_cookies(
        [{"name": n, "value": c.value, "url": live_server.url} for n, c in cookies]
    )
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    heading, hits = page.locator(".toolbar h2"), page.locator(".hit")

    page.goto(live_server.url)
    expect(heading).to_contain_text("30 segments")
    page.get_by_label("Collection").focus()
    expect(page.locator("#collections option")).to_have_text(["Drama"])
    page.get_by_label("All of: Fire", exact=True).check()
    expect(heading).to_contain_text("30 shots")
    page.get_by_label("Any of: Fire", exact=True).check()
    page.get_by_label("Any of: Fights").check()
    expect(heading).to_contain_text("60 shots")
    expect(page.locator("#count-fire")).to_have_text("30")
    page.get_by_role("link", name="Show more").click()
    expect(hits).to_have_count(60)

    page.get_by_label("Score for Fire", exact=True).fill("0.75")
    expect(page).to_have_url(f"{live_server.url}/?any=fights&any=fire%3A0.75")
    page.reload()
    expect(hits).to_have_count(30)
    expect(page.get_by_label("Score for Fire", exact=True)).to_have_value("0.75")
    expect(hits.first.locator("img")).not_to_have_css("filter", "none")

    hits.first.get_by_label("More like this shot").press("Enter")
    expect(heading).to_contain_text("29 shots")
    expect(page.locator(".context")).to_contain_text("Like shot 2 of a")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Spreadsheet").click()
    assert len(download.value.path().read_text().splitlines()) == 30
    assert errors == []
