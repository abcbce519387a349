"""The pages, the API and the admin, through Django's test client."""

import io
import os

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from analysis.core.spans import Span
from mediaindex.accounts import tokens
from mediaindex.clips import orders
from mediaindex.libraries.ingest import ingest_paths
from mediaindex.models import Job, Movie, Worker
from mediaindex.review import decisions, summary
from mediaindex.team import assignments, saved_searches
from tests.support.compliance import review_movie, sign_off_as_proposed
from tests.support.movies import add_movie

FIGHT = {"violence": 0.9, "fights": 0.8}


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, [{}, FIGHT])


def confirm_and_sign_off(movie, user):
    for scene in movie.scenes.all():
        decisions.save_decision(scene, scene.revision, user, verdict="confirmed")
    summary.sign_off(movie, summary.ReviewSummary(movie, user).revision, user)


def test_the_search_page_explains_empty_results(admin_client, version, tmp_path):
    assert "No films yet" in admin_client.get("/").text
    (tmp_path / "a.mp4").write_text("not read yet")
    ingest_paths([tmp_path])
    text = admin_client.get("/").text
    assert "1 file is not in these results yet" in text
    assert "No worker is running" in text

    Job.objects.update(state="failed", error="no index")
    add_movie("b.mxf", version, [{}], error_message="it ends early")
    text = admin_client.get("/").text
    for expected in ("Nothing matches", "1 file could not be read", "1 film was read only in part"):
        assert expected in text
    assert "No index" in admin_client.get("/files/?status=failed").text
    (file,) = admin_client.get("/api/files/?status=partial").json()["results"]
    assert file["error"] == "it ends early"


def test_a_file_name_is_escaped(admin_client, version):
    name = os.fsdecode(b'<i>"caf\xe9".mxf')
    movie_url = f"/films/{add_movie(name, version, [FIGHT]).id}/"
    for url in (
        "/",
        "/files/",
        "/review/",
        "/catalogue/",
        f"{movie_url}cut/",
        movie_url,
        f"{movie_url}report/",
        "/admin/mediaindex/location/",
    ):
        text = admin_client.get(url).text
        assert "&lt;i&gt;&quot;caf\N{REPLACEMENT CHARACTER}" in text
        assert "<i>" not in text
    for url in ("/api/search/", "/api/movies/", "/api/files/"):
        assert admin_client.get(url).json()["results"][0]["path"] == f"/films/{name}"


def test_a_still_is_served_only_for_its_exact_time(admin_client, movie):
    (hit,) = admin_client.get("/api/search/").json()["results"]
    assert hit["still"].endswith("/2500.jpg")
    response = admin_client.get(hit["still"], headers={"accept": "image/jpeg"})
    assert Image.open(io.BytesIO(response.content)).getpixel((0, 0)) == 50
    assert "private" in response["Cache-Control"]
    assert admin_client.get(hit["still"].replace("2500.jpg", "2600.jpg")).status_code == 404


def test_a_movie_names_its_model_and_what_was_analysed(admin_client, movie, version):
    result = admin_client.get(f"/api/movies/{movie.id}/").json()["result"]
    assert (result["model"], result["violence"]) == (version.name, 0.9)
    assert (result["picture_spans"], result["sound_spans"]) == ([[0, 4]], [])
    assert len(result["concepts"]) == 10


QUERY_COUNTS = {
    "/films/{id}/": 17,
    "/films/{id}/report/": 16,
    "/review/": 8,
    "/review/?stage=signed": 8,
    "/account/": 3,
    "/accounts/": 3,
    "/catalogue/": 9,
    "/catalogue/?rating=18&column=Genre&value=news&assignee=admin": 10,
    "/catalogue/collections/": 7,
    "/catalogue/ratings/": 4,
    "/clips/": 7,
    "/films/{id}/cut/": 17,
    "/review/queue/": 9,
    "/review/team/": 4,
    "/review/triage/": 3,
    "/searches/": 4,
    "/export/schedule-csv/": 19,
    "/export/ebucore/": 19,
    "/api/assignments/": 3,
    "/api/clips/": 3,
    "/api/collections/": 3,
    "/api/recall/": 3,
    "/api/searches/": 3,
    "/api/triage/": 12,
    "/api/users/": 3,
    "/api/workload/": 3,
    "/api/movies/": 6,
    "/api/movies/{id}/review/": 9,
    "/api/movies/{id}/scenes/": 4,
    "/api/movies/{id}/history/": 4,
    "/api/movies/{id}/timeline/": 6,
    "/api/movies/{id}/stills/500.jpg": 3,
    "/api/review/?stage=signed": 8,
}


def test_query_counts(admin_client, admin_user, version, ratings):
    def count_queries(url):
        with CaptureQueriesContext(connection) as queries:
            response = admin_client.get(url.format(id=movie.id))
            assert (response.status_code, bool(response.getvalue())) == (200, True), url
        return len(queries)

    for size in (1, 3):
        add_movie(f"waiting-{size}.mxf", version, [FIGHT] * size)
        movie = add_movie(f"signed-{size}.mxf", version, [FIGHT] * size)
        sign_off_as_proposed(review_movie(movie, *[""] * size))
        tokens.create_token(admin_user, "Robot")
        Movie.objects.update(details={"Genre": "News"})
        assignments.assign_movies(Movie.objects.all(), admin_user, "ada", reassign=True)
        saved_searches.save_search(admin_user, f"Search {size}", "")
        orders.enqueue_clip(orders.plan_span(movie, Span(0, 1)), admin_user, burns_timecode=False)
        assert {url: count_queries(url) for url in QUERY_COUNTS} == QUERY_COUNTS


def test_the_admin_shows_its_models(admin_client, admin_user, movie):
    Worker.objects.create(host="here", pid=1)
    confirm_and_sign_off(movie, admin_user)
    tokens.create_token(admin_user, "Robot")
    for model in filter(admin.site.is_registered, apps.get_app_config("mediaindex").get_models()):
        listing = f"/admin/mediaindex/{model._meta.model_name}/"
        assert admin_client.get(listing).status_code == 200
        for row in model.objects.all()[:1]:
            assert admin_client.get(f"{listing}{row.pk}/change/").status_code == 200


def test_the_admins_lists_round_their_numbers(admin_client, movie):
    movie.duration_s = 55.199999999999996
    movie.save()
    page = admin_client.get("/admin/mediaindex/movie/").text
    assert 'class="field-duration_s">55.2<' in page
    assert "sortable column-duration_s" in page


def test_the_admin_adds_an_account_with_a_role(admin_client, django_user_model):
    form = {"username": "ada", "role": "reviewer", "password1": "q7" * 9, "password2": "q7" * 9}
    admin_client.post("/admin/mediaindex/user/add/", form)
    ada = django_user_model.objects.get(username="ada")
    assert (ada.can_review, ada.is_staff, ada.check_password("q7" * 9)) == (True, False, True)


def test_the_admin_edits_a_movies_title_but_not_its_duration(admin_client, movie):
    url = f"/admin/mediaindex/movie/{movie.id}/change/"
    admin_client.post(url, {"title": "The Fight", "duration_s": 1})
    movie.refresh_from_db()
    assert (movie.title, movie.duration_s) == ("The Fight", 4)
