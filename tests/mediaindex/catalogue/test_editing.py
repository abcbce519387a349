"""Listing and editing movies and collections."""

import json

import pytest

from mediaindex.models import Movie
from tests.support.compliance import sign_off_as_proposed
from tests.support.movies import add_movie
from tests.support.review_client import ReviewClient


@pytest.fixture
def ada(version, ratings):
    movies = [add_movie(f"{name}.mxf", version, [{}] * 9) for name in "abc"]
    Movie.objects.exclude(title="c").update(collection="Drama", details={"Genre": "Crime"})
    return ReviewClient("ada", sign_off_as_proposed(movies[0]))


def test_an_edit_is_refused_if_the_movie_has_changed(ada):
    url = f"{ada.movie_url}/"
    revision = ada.get(url)["revision"]
    edited = ada.patch(
        url, revision=revision, title=" New\x07 ", details={"Genre": "", "Slot": "B"}
    )
    assert (edited.json()["title"], edited.json()["details"]) == ("New\ufffd", {"Slot": "B"})
    assert ada.patch(url, revision=revision, year=1999).status_code == 409
    assert ada.patch(url, revision=edited.json()["revision"], title="").status_code == 400
    viewer = ReviewClient("vic", Movie.objects.first(), "viewer")
    assert viewer.patch(url, revision=edited.json()["revision"], year=1999).status_code == 403
    assert ada.get(url) == edited.json()


def test_collections_have_hours_and_ratings_and_are_never_merged(ada, run_cli):
    ratings = [{"name": "All ages", "films": 1}]
    assert ada.get("/api/collections/") == [
        {"name": "Drama", "films": 2, "hours": 0.01, "cleared": 1, "ratings": ratings},
        {"name": "", "films": 1, "hours": 0.005, "cleared": 0, "ratings": []},
    ]
    Movie.objects.filter(title="c").update(collection="News")
    assert ada.post("/api/collections/rename/", name="Drama", new_name="News").status_code == 409
    assert ada.post("/api/collections/rename/", name="Drama", new_name="Plays").json()["films"] == 2
    listed = run_cli("catalogue", "collections", "--rating", "all ages", "--json")
    assert json.loads(listed)["name"] == "Plays"


def test_the_page_and_the_api_filter_by_an_imported_column(ada):
    page = ada.client.get("/catalogue/?column=Genre&value=crime&order=newest")
    assert [movie.title for movie, *_ in page.context["rows"]] == ["b", "a"]
    assert "50%" in page.text
    assert 'href="/export/schedule-xlsx/?detail=Genre%3Dcrime"' in page.text
    rows = ada.get("/api/movies/?detail=Genre=crime&rating=none")["results"]
    assert [(row["title"], row["rating"], row["assignee"]) for row in rows] == [("b", None, None)]
    assert ada.client.get("/catalogue/?rating=15").status_code == 400
