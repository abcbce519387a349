"""Edits never drop flagged time from review, or attribute model suggestions to a reviewer."""

import random

import pytest
from django.db import transaction

from analysis.core import spans
from analysis.core.spans import Span
from mediaindex.training.labels import dataset
from tests.support.movies import add_movie, add_version, score_movie
from tests.support.review_client import ReviewClient

FIGHT = {"violence": 0.9, "fights": 0.8, "gore": 0.6}
SHOTS = [{}, FIGHT, {}, FIGHT, {}, FIGHT, {}, {}]
SEGMENTS = [Span(2, 4), Span(6, 8), Span(10, 12)]


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, SHOTS)


@pytest.mark.parametrize("first_end_s", [4, 13])
def test_correcting_an_extension_returns_the_covered_scenes(ada, first_end_s):
    ada.submit_decision(0, verdict="confirmed", end_s=first_end_s)
    ada.submit_decision(0, end_s=13)
    ada.submit_decision(0, end_s=7)
    assert ada.scenes == [(2, 7, "confirmed"), (7, 8, "unreviewed"), (10, 12, "unreviewed")]
    assert ada.sign_off().status_code == 409


def test_a_scene_added_inside_a_segment_leaves_the_rest_in_review(ada, movie):
    ada.add_scene(2.4, 3.6, verdict="rejected")
    expected = [(2, 2.4, "unreviewed"), (2.4, 3.6, "rejected"), (3.6, 4, "unreviewed")]
    assert ada.scenes[:3] == expected
    score_movie(movie, add_version("next"), SHOTS)
    assert ada.scenes[:3] == expected


def test_trimming_resolves_the_remainder_of_a_violent_scene_only(ada):
    ada.submit_decision(0, verdict="confirmed", end_s=3)
    assert ada.scenes[:2] == [(2, 3, "confirmed"), (6, 8, "unreviewed")]
    assert ada.summary["recent_changes"][0]["summary"].endswith(
        "leaving out 10:00:03:00–10:00:04:00"
    )
    ada.submit_decision(0, verdict="rejected")
    assert ada.scenes[:2] == [(2, 3, "rejected"), (3, 4, "unreviewed")]


def test_a_new_versions_short_overhang_belongs_to_the_decided_scene(version):
    movie = add_movie("b.mxf", version, [{}] * 4)
    ada = ReviewClient("ada", movie)
    ada.add_scene(2, 3.6)
    score_movie(movie, add_version("next"), [{}, FIGHT, {}, {}])
    ada.submit_decision(0, note="Still the same scene")
    assert ada.scenes == [(2, 3.6, "confirmed")]


def make_random_edit(rng, reviewer):
    """Apply one random edit, and return the selected scene as it was before."""
    scene = rng.choice(reviewer.summary["scenes"])
    start_s, end_s = sorted(step * 0.4 for step in rng.sample(range(41), 2))
    verdict = rng.choice(["confirmed", "acceptable", "rejected"])
    match rng.choice(["add", "start", "end", "end", "verdict", "withdraw", "undo"]):
        case "add":
            reviewer.add_scene(start_s, end_s, verdict=verdict)
        case "start":
            reviewer.submit_decision(scene, verdict=verdict, start_s=start_s)
        case "end":
            reviewer.submit_decision(scene, verdict=verdict, end_s=end_s)
        case "verdict":
            reviewer.submit_decision(scene, verdict=verdict)
        case "withdraw":
            reviewer.submit_decision(scene, "withdraw")
        case "undo" if reviewer.summary["undoable"]:
            assert reviewer.undo().status_code == 204
    return scene


@pytest.mark.slow
def test_flagged_time_leaves_review_only_by_a_decision_about_it(ada, bob, movie):
    for seed in range(6):
        rng = random.Random(seed)
        proposals = {}  # by decision id: the unreviewed scene on which its first version was made
        with transaction.atomic():
            for _ in range(14):
                known_count = movie.decisions.count()
                scene = make_random_edit(rng, rng.choice([ada, bob]))
                if movie.decisions.count() > known_count:
                    change = movie.changes.exclude(added=None).latest("id")
                    shown = Span(scene["start_s"], scene["end_s"])
                    is_first = change.action == "decide" and not change.removed_id
                    proposals[change.added_id] = (
                        shown if is_first else proposals.get(change.removed_id)
                    )
                trimmed_from = [
                    proposal
                    for decision in movie.decisions.filter(stands=True).exclude(verdict="rejected")
                    if (proposal := proposals[decision.id])
                    and spans.get_overlap_s(proposal, decision.span)
                ]
                covered = [*(scene.span for scene in movie.scenes.all()), *trimmed_from]
                lost = [gap for segment in SEGMENTS for gap in spans.find_gaps(covered, segment)]
                assert lost == [], seed
            transaction.set_rollback(True)


def test_repeating_a_decision_changes_nothing(ada, bob):
    ada.confirm_all()
    ada.submit_decision(0, concepts=["fights", "gore"], note="Seen")
    ada.sign_off()
    before = ada.summary
    repeats = ({"verdict": "confirmed"}, {"concepts": ["gore", "fights"]}, {"end_s": 4.01})
    for edits in repeats:
        assert bob.submit_decision(0, **edits).json()["reviewer"] == "ada"
    assert ada.summary == before


@pytest.mark.parametrize(
    "free_a_span",
    [lambda ada: ada.submit_decision(1, "withdraw"), lambda ada: ada.submit_decision(1, end_s=5)],
    ids=["withdrawn", "shortened"],
)
def test_undo_skips_a_change_that_another_reviewer_superseded(ada, bob, free_a_span):
    ada.submit_decision(0, verdict="confirmed")
    ada.add_scene(4.4, 5.6)
    free_a_span(ada)
    superseded = ada.summary["undoable"]
    bob.add_scene(5.2, 5.6)
    assert "superseded" in ada.undo(superseded).json()["detail"]
    assert ada.undo().status_code == 204
    assert ada.scenes[0] == (2, 4, "unreviewed")


def test_suggested_concepts_are_never_attributed_to_the_reviewer(ada, movie):
    def get_concepts(scene):
        return [scene[f"{kind}concepts"] for kind in ("", "confirmed_", "suggested_")]

    assert get_concepts(ada.summary["scenes"][0]) == [["fights", "gore"], None, ["fights", "gore"]]
    assert get_concepts(ada.add_scene(1, 5).json()) == [[], None, ["fights", "gore"]]
    confirmed_scene = ada.submit_decision(1, verdict="confirmed", concepts=["fights"]).json()
    assert get_concepts(confirmed_scene) == [["fights"], ["fights"], []]

    added, confirmed, _ = ada.client.get(f"/films/{movie.id}/report/").text.split("<li>")[1:]
    assert "<p>4.0 s</p>" in added
    assert "Suggested by the model, and not confirmed: fights, gore." in added
    assert ("<p>2.0 s · Fights</p>" in confirmed, "gore" in confirmed.lower()) == (True, False)
    (labelled,) = dataset.load_labelled_movies()
    assert [label.concept for label in labelled.decided] == ["violence", "violence", "fights"]


def test_an_added_scene_has_the_peak_of_its_own_shots_for_each_modality(ada, movie):
    shots = [{"violence": 0.1}, {"violence": 0.3}, {"violence": 0.2}, {"violence": 0.4}, *[{}] * 4]
    score_movie(movie, add_version("next"), shots)
    ada.add_scene(1, 6, verdict="confirmed")
    assert list(movie.scenes.values_list("picture", "sound")) == [(0.3, None)]
