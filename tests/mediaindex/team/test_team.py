"""Assignments, workload, triage and saved searches, through the API."""

import json

import pytest

from mediaindex.models import Decision, Movie, SavedSearch
from mediaindex.team import saved_searches
from mediaindex.webhooks import delivery
from tests.support.compliance import list_messages, review_movie, sign_off_as_proposed
from tests.support.movies import add_movie, add_version, score_movie
from tests.support.review_client import ReviewClient


@pytest.fixture
def movies(version, ratings):
    """Movies `a` and `b` in Drama, with two scenes each, and `c` with none."""
    added = [
        add_movie("a.mxf", version, [{"violence": 0.9}, {}, {"violence": 0.6}]),
        add_movie("b.mxf", version, [{"violence": 0.8}, {}, {"violence": 0.7}]),
        add_movie("c.mxf", version, [{}]),
    ]
    Movie.objects.exclude(title="c").update(collection="Drama")
    return added


@pytest.fixture
def ada(movies):
    return ReviewClient("ada", movies[0])


@pytest.fixture
def bob(movies):
    return ReviewClient("bob", movies[0])


def list_assignments(client):
    rows = client.get("/api/assignments/")["results"]
    return sorted((row["title"], row["assignee"], row["due_on"]) for row in rows)


def test_assigning_takes_no_film_from_a_colleague_unasked(ada, bob, movies):
    def assign_movies(**fields):
        return ada.post("/api/assignments/", **fields).json()

    assign_movies(movies=[movies[0].id], assignee="bob", due_on="2020-01-31")
    assert assign_movies(search="", assignee="ada", due_on="2099-01-01") == {
        "assigned": 2,
        "skipped": 1,
    }
    assert assign_movies(search="collection=drama", assignee="ada", reassign=True)["assigned"] == 2
    assert list_assignments(ada) == [
        ("a", "ada", "2020-01-31"),
        ("b", "ada", "2099-01-01"),
        ("c", "ada", "2099-01-01"),
    ]
    assert (
        ada.post("/api/assignments/remove/", search="min_violence=0.85").json()["unassigned"] == 1
    )

    vic = ReviewClient("vic", movies[0], "viewer")
    assert "not an active reviewer" in assign_movies(search="", assignee="vic")["assignee"][0]
    assert "no film 999999" in assign_movies(movies=[999999], assignee="bob")["movies"][0]
    assert vic.post("/api/assignments/", search="", assignee="bob").status_code == 403


def test_the_queue_and_the_workload_show_what_is_left(ada, bob, movies, run_cli):
    a, b, c = movies
    run_cli("team", "assign", "ada", "--collection", "drama", "--due", "2099-01-01")
    run_cli("team", "assign", "ada", "--film", b.id, "--due", "2020-01-31")
    assert [line.split()[-1] for line in run_cli("team", "queue", "ada").splitlines()] == ["b", "a"]
    assert "Overdue since 31 Jan" in ada.client.get("/review/queue/").text
    assert ada.client.get("/review/next/").url == f"/films/{b.id}/"
    assert bob.client.get("/review/next/").url == "/review/"

    sign_off_as_proposed(review_movie(a, "mild", "mild"))
    review_movie(b, "mild")
    workload = bob.get("/api/workload/")
    expected = {"films": 1, "scenes": 1, "ready": 0, "overdue": 1, "unassigned": 0, "signed": 1}
    assert workload["people"]["ada"] == workload["collections"]["Drama"]
    assert workload["people"]["ada"] == expected | {"hours": 6 / 3600}
    assert (workload["people"][""]["ready"], workload["total"]["unassigned"]) == (1, 1)
    assert json.loads(run_cli("team", "status", "--json").splitlines()[0])["person"] == "ada"
    assert [row[0] for row in list_assignments(ada)] == ["b"]
    assert c.title in run_cli("catalogue", "films", "--assigned", "no")


def test_a_batch_is_decided_and_undone_as_a_whole(ada, bob):
    def list_scenes():
        return ada.get("/api/triage/")["results"]

    def post_batch(client, scenes, **fields):
        references = [{"id": each["id"], "revision": each["revision"]} for each in scenes]
        return client.post("/api/triage/decide/", scenes=references, **fields)

    scenes = list_scenes()
    assert [(s["title"], s["frames"]) for s in scenes[:2]] == [("a", [0, 50]), ("b", [0, 50])]
    post_batch(bob, scenes[3:], verdict="confirmed", severity="strong")
    assert "bob has decided a at 10:00:04:00" in post_batch(ada, scenes, verdict="rejected").text
    assert len(list_scenes()) == 3

    batch = post_batch(ada, scenes[:3], verdict="rejected").json()
    assert list_scenes() == []
    assert bob.post("/api/triage/undo/", **batch).status_code == 409
    assert ada.post("/api/triage/undo/", **batch).status_code == 204
    scenes = list_scenes()
    assert len(scenes) == 3

    batch = post_batch(ada, scenes, verdict="confirmed").json()
    bob.submit_decision(0, note="Mine now")
    assert "Nothing was undone" in ada.post("/api/triage/undo/", **batch).text
    assert list_scenes() == []
    assert not Decision.objects.exclude(concepts=None).exists()


def test_a_saved_search_tells_each_user_what_is_new(ada, bob, movies, version):
    def count_new(client):
        return [row["new"] for row in client.get("/api/searches/")["results"]]

    def list_new_hits(client):
        query = client.post(f"{url}visit/").json()["search"]
        return [(h["title"], h["start_s"]) for h in client.get(f"/api/search/?{query}")["results"]]

    delivery.create_webhook("http://127.0.0.1:9/", ["search.new_hits"])
    saved = ada.post(
        "/api/searches/", name="Bad", search="?min_violence=0.75&limit=1", notifies=True
    )
    url = f"/api/searches/{saved.json()['id']}/"
    assert (saved.json()["hits"], count_new(ada), count_new(bob)) == (2, [0], [])
    assert ada.post("/api/searches/", name="bad", search="").status_code == 400
    ada.patch(url, is_shared=True)
    assert bob.client.delete(url).status_code == 403

    add_movie("d.mxf", version, [{"violence": 0.9}])
    score_movie(movies[0], add_version("next"), [{"violence": 0.95}, {}, {"violence": 0.8}])
    for _ in range(2):
        saved_searches.refresh_outdated(lambda: None)
    (message,) = list_messages("search.new_hits")
    assert (message["new"], [hit["title"] for hit in message["hits"]]) == (2, ["d", "a"])
    assert list_new_hits(ada) == [("d", 0), ("a", 4)]
    assert (count_new(ada), count_new(bob), list_new_hits(ada)) == ([0], [2], [])


def test_a_saved_search_states_its_limit_and_its_problem(ada, monkeypatch):
    monkeypatch.setattr(saved_searches, "MAX_TRACKED_HITS", 3)
    assert ada.post("/api/searches/", name="All", search="").json()["is_truncated"]
    SavedSearch.objects.update(parameters="concept=removed", watermark="")
    saved_searches.refresh_outdated(lambda: None)
    text = ada.client.get("/searches/").text
    assert "Only its best 3 hits" in text
    assert "“removed” is not one of" in text
