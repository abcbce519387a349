"""Decisions, undo and sign-off, through the API."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from django.db import DatabaseError, connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.core import spans
from mediaindex.models import Change, Decision
from tests.support.movies import add_movie, add_version, score_movie
from tests.support.review_client import ReviewClient

FIGHT = {"violence": 0.9, "fights": 0.8}
FIRE = {"violence": 0.7, "fire": 0.8}
SHOTS = [{}, FIGHT, {}, {}, FIRE, {}, {}, {}]


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, SHOTS)


def test_a_decision_keeps_what_is_not_amended(ada):
    ada.submit_decision(
        0, verdict="acceptable", severity="mild", note="A boxing match", concepts=["blood"]
    )
    scene = ada.submit_decision(0, start_s=2.41, end_s=4.5).json()
    assert (scene["timecode_in"], scene["timecode_out"]) == ("10:00:02:10", "10:00:04:12")
    assert (scene["start_s"], scene["end_s"], scene["reviewer"]) == (2.4, 4.48, "ada")
    values = [scene[name] for name in ("state", "severity", "note", "concepts")]
    assert values == ["acceptable", "mild", "A boxing match", ["blood"]]
    assert ada.summary["seconds"] == {
        "unreviewed": 2,
        "confirmed": 0,
        "acceptable": 2.08,
        "rejected": 0,
    }

    moved, marked = ada.client.get(f"{ada.movie_url}/history/").json()["results"]
    assert marked["summary"] == "Marked 10:00:02:00–10:00:04:00 violent but acceptable"
    assert (moved["user"], moved["removed"]["end_s"], moved["added"]["end_s"]) == ("ada", 4, 4.48)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"verdict": "confirmed", "end_s": 1}, "must end after it starts"),
        ({"verdict": "confirmed", "end_s": 99}, "10:00:00:00 to 10:00:16:00"),
        ({"verdict": "confirmed", "end_s": "nan"}, "end_s"),
        ({"verdict": "confirmed", "end_s": 2.01}, "at least one frame"),
        ({"verdict": "confirmed", "concepts": ["kittens"]}, "kittens is not one of blood"),
        ({"verdict": "confirmed", "note": "\0"}, "Null characters"),
        ({"verdict": "unreviewed"}, "not a valid choice"),
        ({"note": "Hm"}, "needs a verdict"),
    ],
)
def test_an_invalid_decision_is_rejected_and_changes_nothing(ada, edits, message):
    response = ada.submit_decision(0, **edits)
    assert (response.status_code, message in response.text) == (400, True), response.text
    assert not Decision.objects.exists()


def test_decisions_persist_across_new_results(ada, movie):
    ada.submit_decision(0, verdict="rejected")
    ada.submit_decision(1, verdict="confirmed", end_s=9)
    ada.add_scene(12, 13)
    decided = [(2, 4, "rejected"), (8, 9, "confirmed"), (12, 13, "confirmed")]
    score_movie(movie, add_version("same"), SHOTS)
    assert ada.scenes == decided
    score_movie(movie, add_version("blind"), [{}] * 8)
    assert ada.scenes == decided
    hits = ada.client.get("/api/search/").json()["results"]
    assert sorted(hit["start_s"] for hit in hits) == [8, 12]


def test_a_segment_that_a_decision_barely_overlaps_still_needs_review(ada, movie):
    ada.add_scene(5, 6.2, verdict="rejected")
    score_movie(movie, add_version("new"), [{}, {}, {}, FIGHT, {}, {}, {}, {}])
    assert ada.scenes == [(5, 6.2, "rejected"), (6.2, 8, "unreviewed")]


def test_a_stale_revision_returns_a_conflict(ada, bob):
    stale = bob.summary["scenes"][0]
    ada.submit_decision(0, verdict="confirmed")
    for response in (
        bob.submit_decision(stale, verdict="rejected"),
        bob.submit_decision(stale, "withdraw"),
    ):
        assert response.status_code == 409
        assert "ada has decided this scene" in response.json()["detail"]
    assert "which ada marked violent" in bob.add_scene(3, 5, verdict="rejected").json()["detail"]
    assert bob.scenes[0] == (2, 4, "confirmed")
    assert bob.submit_decision(0, verdict="rejected").status_code == 200


@pytest.mark.django_db(transaction=True)
def test_only_one_concurrent_decision_succeeds(movie):
    reviewers = [ReviewClient(f"r{number}", movie) for number in range(4)]
    stale = reviewers[0].summary["scenes"][0]

    def submit_in_thread(reviewer):
        try:
            return reviewer.submit_decision(stale, verdict="confirmed").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(submit_in_thread, reviewers)) == [200, 409, 409, 409]
    assert Decision.objects.count() == 1


def test_undo_reverts_own_changes_in_reverse_order(ada):
    states = [ada.scenes]
    for step in (
        lambda: ada.submit_decision(0, verdict="confirmed"),
        lambda: ada.submit_decision(0, end_s=10),  # covers the second scene
        lambda: ada.add_scene(12, 14),
        lambda: ada.submit_decision(0, "withdraw"),
    ):
        assert step().status_code < 300
        states.append(ada.scenes)
    assert states[2] == [(2, 10, "confirmed")]
    for state in reversed(states[:-1]):
        assert ada.undo().status_code == 204
        assert ada.scenes == state
    assert ada.summary["undoable"] is None
    assert len(ada.summary["recent_changes"]) == 8


def test_undo_never_reverts_another_reviewers_change(ada, bob):
    ada.submit_decision(0, verdict="confirmed")
    ada_change = ada.summary["undoable"]
    assert bob.undo(ada_change).status_code == 409
    bob.submit_decision(0, verdict="acceptable")
    assert ada.undo(ada_change).status_code == 409
    assert ada.scenes[0] == (2, 4, "acceptable")


def test_signing_off_needs_every_verdict_and_the_latest_state(ada, bob):
    assert "2 to go" in ada.sign_off().json()["detail"]
    ada.confirm_all()
    stale = ada.summary
    bob.submit_decision(0, verdict="rejected")
    assert "has changed" in ada.sign_off(stale).json()["detail"]
    signed = ada.sign_off().json()["sign_off"]
    assert (signed["state"], signed["reviewer"]) == ("signed", "ada")
    assert "ada has already" in bob.sign_off().json()["detail"]
    ada.undo()
    assert ada.summary["sign_off"]["state"] == "reopened"


def test_a_sign_off_records_what_was_not_analysed(version):
    movie = add_movie("b.mxf", version, [{"gunshots": None}], error_message="it ends early")
    movie.results.update(picture_spans=[[0, 1]])
    ada = ReviewClient("ada", movie)
    expected_gaps = [
        "It ends early.",
        "The picture was not analysed at 10:00:01:00–10:00:02:00.",
        "The file has no sound.",
        "Not analysed for gunshots.",
    ]
    assert ada.sign_off().json()["sign_off"]["not_analysed"] == expected_gaps
    report = ada.client.get(f"/films/{movie.id}/report/").text
    assert " ".join(expected_gaps) in report
    assert "No violent scene was found in what was analysed" in report


def test_a_new_scene_or_a_changed_decision_reopens_a_sign_off(ada, movie):
    ada.confirm_all()
    ada.sign_off()
    score_movie(movie, add_version("same"), SHOTS)
    assert ada.summary["sign_off"]["state"] == "signed"
    score_movie(movie, add_version("keener"), [*SHOTS[:-1], FIGHT])
    assert ada.summary["sign_off"]["reopened_because"] == "A scene at 10:00:14:00 needs review."
    assert ada.summary["recent_changes"][0]["user"] is None

    ada.submit_decision(2, verdict="rejected")
    ada.sign_off()
    ada.submit_decision(0, severity="strong")
    assert ada.summary["sign_off"]["state"] == "reopened"


def test_the_history_is_append_only(ada):
    ada.submit_decision(0, verdict="confirmed")
    for rewrite in (
        lambda: Change.objects.update(summary=""),
        lambda: Change.objects.all().delete(),
        lambda: Decision.objects.update(verdict="rejected"),
    ):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            rewrite()


def test_the_worklist_is_sorted_by_score_with_stable_pagination(ada, version):
    for name, violence in (("b", 0.95), ("c", 0.9), ("d", 0.6), ("e", 0.1)):
        add_movie(f"{name}.mxf", version, [{"violence": violence}] * 2)

    def get_titles(page):
        return [row["title"] for row in page["results"]]

    first = ada.client.get("/api/review/?limit=2").json()
    assert get_titles(first) == ["b", "a"]
    ada.confirm_all()
    second = ada.client.get(first["next"]).json()
    assert (get_titles(second), second["next"]) == (["c", "d"], None)
    assert get_titles(ada.client.get("/api/review/?stage=to_sign").json()) == ["e", "a"]
    ada.sign_off()
    (signed,) = ada.client.get("/api/review/?stage=signed").json()["results"]
    assert (signed["title"], signed["violent"], signed["to_review"]) == ("a", 2, 0)
    b, c = first["results"][0]["movie"], second["results"][0]["movie"]
    assert ada.client.get(f"/review/next/?from={b}").url == f"/films/{c}/"


def test_the_report_sums_durations_and_escapes_notes(ada, movie):
    ada.submit_decision(0, verdict="confirmed", end_s=5, note="<script>alert(1)</script>")
    assert "1 scene has no verdict yet" in ada.client.get(f"/films/{movie.id}/report/").text
    ada.submit_decision(1, verdict="rejected")
    ada.sign_off()
    report = ada.client.get(f"/films/{movie.id}/report/").text
    for text in ("Signed off by ada", "<dt>Violent</dt><dd>3.0 s", "10:00:02:00 – 10:00:05:00"):
        assert text in report
    assert "<script>alert" not in report + ada.client.get(f"/films/{movie.id}/").text


_times_s = st.integers(0, 32).map(lambda halves: halves / 2)
_steps = st.tuples(st.sampled_from(["add", "move", "withdraw", "undo"]), _times_s, _times_s)


@settings(
    derandomize=True,
    max_examples=8,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(_steps, min_size=4, max_size=7))
def test_scenes_never_overlap_and_everything_can_be_undone(ada, steps):
    before = ada.scenes
    for action, *ends in steps:
        start_s, end_s = sorted(ends)
        scene_index = int(start_s) % len(ada.scenes)
        if action == "add":
            ada.add_scene(start_s, end_s)
        elif action == "move":
            ada.submit_decision(scene_index, verdict="confirmed", start_s=start_s, end_s=end_s)
        elif action == "withdraw":
            ada.submit_decision(scene_index, "withdraw")
        elif ada.summary["undoable"]:
            ada.undo()
        scene_spans = [spans.Span(start, end) for start, end, _ in ada.scenes]
        assert all(a.end_s <= b.start_s for a, b in pairwise(scene_spans))
    while ada.summary["undoable"]:
        assert ada.undo().status_code == 204
    assert ada.scenes == before
