"""House ratings, their proposal at sign-off, and the search filters on them."""

import json

import pytest

from mediaindex.models import Movie
from mediaindex.review.summary import ReviewSummary
from mediaindex.webhooks import delivery
from tests.support.compliance import list_messages, review_movie, sign_off_as_proposed
from tests.support.movies import add_movie
from tests.support.review_client import ReviewClient

FIGHT = {"violence": 0.9, "fights": 0.8}


@pytest.fixture
def movie(version, ratings):
    return add_movie("a.mxf", version, [FIGHT, {}, FIGHT | {"gore": 0.9}])


@pytest.fixture
def ada(movie):
    return ReviewClient("ada", movie)


def test_the_proposal_is_the_lowest_rating_whose_rules_pass(movie):
    rejected = {"verdict": "rejected"}
    cases = [
        ([rejected, rejected], "All ages", ""),
        ([{"verdict": "acceptable", "severity": "strong"}, rejected], "All ages", ""),
        (["mild", "mild"], "All ages", "Contains mild violence"),
        (["mild", "moderate"], "12", "Contains moderate violence"),
        (["mild", ""], "16", "Contains violence"),
        (["strong", ""], "16", "Contains strong violence"),
        (
            ["mild", {"severity": "mild", "concepts": ["blood"]}],
            "12",
            "Contains mild violence, with blood",
        ),
        (["mild", {"concepts": ["gore", "fights"]}], "18", "Contains mild violence, with gore"),
    ]
    for edits, rating, advisory in cases:
        proposal = ReviewSummary(review_movie(movie, *edits)).proposal
        assert (proposal.rating.name, proposal.advisory) == (rating, advisory)


def test_the_proposal_gives_its_reasons_and_counts_no_suggestion(ada, movie, ratings):
    ratings["12"].max_minutes = 0.05
    ratings["12"].save()
    review_movie(movie, "mild", "moderate")
    proposal = ada.get(f"{ada.movie_url}/rating/")
    assert proposal["rating"] == "16"
    assert proposal["reasons"] == [
        "Not All ages: moderate violence at 10:00:04:00.",
        "Not 12: 0.07 min of violence, over its 0.05 min.",
        "The confirmed scenes are within the rules of 16.",
    ]
    (warning,) = proposal["warnings"]
    assert "suggests gore at 10:00:04:00, which 16 forbids" in warning


def test_a_rating_is_only_ever_the_reviewers_choice(ada, movie):
    review_movie(movie, "mild", "moderate")
    assert ada.sign_off().json()["sign_off"]["rating"] is None
    assert "advisory" in ada.sign_off(rating="12").json()
    assert "no rating “15”" in ada.sign_off(rating="15", advisory="").json()["rating"][0]
    assert "The rules give 12" in ada.sign_off(rating="18", advisory="").text

    signed = ada.sign_off(rating="18", advisory="Nudity", override_reason="Nudity at 3 s").json()
    assert (signed["sign_off"]["rating"], signed["sign_off"]["proposed_rating"]) == ("18", "12")
    assert signed["recent_changes"][0]["summary"].startswith(
        "Signed off. Rated 18. The rules gave 12: “Nudity at 3 s” Advisory: “Nudity”"
    )
    assert ada.sign_off(rating="18", advisory="Nudity", override_reason="x").status_code == 409
    report = ada.client.get(f"/films/{movie.id}/report/").text
    for expected in (
        "Rated 18: may go out from 23:00",
        "Nudity at 3 s",
        "nudity, sex, drugs, flash",
    ):
        assert expected in report


def test_webhooks_get_only_their_events(ada, movie):
    delivery.create_webhook("http://127.0.0.1:9/released")
    hook = delivery.create_webhook("http://127.0.0.1:9/new", ["film.signed_off", "film.reopened"])
    sign_off_as_proposed(review_movie(movie, "mild", "moderate"))
    ada.submit_decision(0, severity="strong")
    ada.submit_decision(0, severity="mild")
    (signed,), (reopened,) = map(list_messages, hook.events[::-1])
    assert (signed["rating"], signed["earliest_slot"], signed["reviewer"]) == (
        "12",
        "20:00",
        "rita",
    )
    assert (reopened["by"], reopened["movie"]["checksum"]) == ("ada", movie.checksum)
    assert hook.deliveries.count() == 2


def test_searches_filter_by_rating_severity_and_imported_column(ada, movie, version):
    other = add_movie("b.mxf", version, [FIGHT])
    Movie.objects.filter(id=other.id).update(details={"Genre": "Actualités, régions", "7": "x"})
    sign_off_as_proposed(review_movie(movie, "mild", "moderate"))

    def list_hits(query):
        return [(h["title"], h["start_s"]) for h in ada.get(f"/api/search/?{query}")["results"]]

    assert (
        list_hits("rating=12&unit=film") == list_hits("severity=moderate&unit=film") == [("a", 0)]
    )
    assert list_hits("severity=moderate") == list_hits("severity=moderate&unit=shot") == [("a", 4)]
    assert list_hits("rating=All ages,none") == [("b", 0)]
    assert list_hits("detail=genre=actualites, regions&detail=7=x") == [("b", 0)]
    assert list_hits("detail=Genre=&unit=film") == [("a", 0)]
    ada.submit_decision(0, note="This reopens it")
    assert list_hits("rating=12") == []
    for query in ("rating=15", "detail=Gnere=x", "detail=Genre", "assignee=nobody"):
        assert list(ada.get(f"/api/search/?{query}")) == [query.partition("=")[0]]


def test_only_an_admin_edits_ratings_and_never_over_another_edit(ada, movie, ratings):
    admin, url = ReviewClient("eve", movie, "admin"), f"/api/ratings/{ratings['12'].id}/"
    assert ada.patch(url, revision=1, name="PG").status_code == 403
    sign_off_as_proposed(review_movie(movie, "mild", "moderate"))
    edited = admin.patch(url, revision=1, name="PG", earliest_slot="19:30").json()
    assert (edited["earliest_slot"], edited["forbidden_concepts"]) == ("19:30", ["gore"])
    assert admin.patch(url, revision=1, max_minutes=None).status_code == 409
    assert ada.summary["sign_off"]["rating"] == "PG"
    assert admin.client.delete(url).status_code == 409
    for fields in (
        {"name": "pg"},
        {"name": "None"},
        {"min_age": 16},
        {"forbidden_concepts": ["x"]},
    ):
        response = admin.post("/api/ratings/", **{"name": "6", "min_age": 6} | fields)
        assert response.status_code == 400


def test_the_ratings_command(movie, run_cli):
    run_cli(
        "ratings", "add", "Late", "--min-age", 14, "--earliest-slot", "21:00", "--forbid", "gore"
    )
    run_cli("ratings", "edit", "12", "--max-severity", "mild", "--max-minutes", "any")
    run_cli("ratings", "remove", "16")
    rows = list(map(json.loads, run_cli("ratings", "list", "--json").splitlines()))
    assert [(row["name"], row["earliest_slot"], row["max_minutes"]) for row in rows[1:]] == [
        ("12", "20:00", None),
        ("Late", "21:00", None),
        ("18", "23:00", None),
    ]
    review_movie(movie, "mild", "moderate")
    assert "rating: Late" in run_cli("ratings", "propose", movie.id)
