"""How decisions affect concepts in searches and exports, and how omitted matches are reported."""

import csv
import json

import numpy as np
import pytest

from analysis.decoding.subtitles import Cue
from mediaindex.catalogue import dialogue
from mediaindex.models import Concept, CustomConcept, Segment, Shot, Track, User
from mediaindex.review import decisions, scenes
from mediaindex.search import ranking, similarity
from tests.support.movies import add_movie, score_movie
from tests.support.search import build_search, run_search_command, search_starts, search_titles

FIGHT = {"violence": 0.9, "fights": 0.8, "gore": 0.7}


@pytest.fixture
def decide(db):
    reviewer = User.objects.create_user("rita", role="reviewer")

    def submit_decision(movie, at_s, **edits):
        scene = movie.scenes.get(start_s=at_s)
        return decisions.save_decision(scene, scene.revision, reviewer, **edits)

    return submit_decision


def download_export(client, format_name, **parameters):
    return client.get(f"/api/search/export/{format_name}/", parameters).getvalue().decode()


def test_a_verdict_on_violence_hides_no_concept(version, decide):
    fire = {"violence": 0.9, "fire": 0.8}
    movie = add_movie("a.mxf", version, [fire, {}, fire, fire])
    Segment.objects.filter(start_s=6).delete()
    Segment.objects.filter(start_s=4).update(end_s=8)
    scenes.rebuild_scenes(movie)
    decide(movie, 0, verdict="rejected")
    decide(movie, 4, verdict="confirmed", end_s=6)
    assert search_starts(min_violence=0.2) == [4]
    assert search_starts(concept="fire") == search_starts(any="fire,gore") == [0, 4, 6]
    assert search_starts(concept="fire", unit="segment") == [0, 4]
    assert search_titles(concept="fire") == ["a"]


def test_rejected_hits_are_counted_and_can_be_listed(admin_client, version, decide, capsys):
    movie = add_movie("a.mxf", version, [FIGHT, {}, FIGHT])
    decide(movie, 0, verdict="rejected")
    assert search_starts(unit="shot") == [4, 2]
    assert search_starts(unit="shot", review="all") == [0, 4, 2]

    message = "1 segment marked not violent is hidden."
    assert admin_client.get("/api/search/").json()["omitted"]["rejected"] == 1
    assert admin_client.get("/api/search/?review=all").json()["omitted"]["rejected"] == 0
    assert message in admin_client.get("/").text
    for format_name in ("csv", "json", "edl", "avid", "vtt"):
        assert message in download_export(admin_client, format_name)
    run_search_command()
    assert f"{message} Use --review all" in capsys.readouterr().err


def test_a_list_of_segments_counts_the_matching_shots(admin_client, version):
    movie = add_movie("a.mxf", version, [FIGHT, {}])
    dialogue.store_cues(movie.subtitles.create(), [Cue(2.5, 3, "Good morning")])
    parameters = {"dialogue": "morning", "unit": "segment"}
    assert admin_client.get("/api/search/", parameters).json()["omitted"]["shots"] == 1
    page = admin_client.get("/", parameters).text
    assert "1 shot matches" in page
    assert "Nothing matches" not in page


@pytest.mark.parametrize(("unit", "total"), [("shot", 19), ("segment", 9), ("film", 5)])
def test_the_similarity_cutoff_is_counted_and_can_be_disabled(
    admin_client, version, monkeypatch, unit, total
):
    monkeypatch.setattr(ranking, "EXACT_COUNT_LIMIT", 2)
    monkeypatch.setattr(similarity, "get_projection", lambda encoder: None)  # these are no pictures
    vectors = np.random.default_rng(0).normal(size=(5, 4, 768))
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    for index in range(5):
        movie = add_movie(f"{index}.mxf", version, [FIGHT, {}] * 2, vectors=vectors[index])
    parameters = {"like": movie.shots.get(number=1).id, "unit": unit}

    export = json.loads(download_export(admin_client, "json", **parameters))
    assert len(export["hits"]) == 2
    assert export["omitted"][0] == f"{total - 2} {unit}s beyond the closest 2 are cut off."

    unlimited = build_search(**parameters, cutoff="no")
    ids = [hit.id for hit in unlimited.iter_hits()]
    assert len(set(ids)) == unlimited.counts.total == total
    assert ids[:2] == [hit["id"] for hit in export["hits"]]
    first_page = unlimited.get_page(limit=3)
    assert [hit.id for hit in first_page.hits + unlimited.get_page(first_page.next).hits] == ids
    movie_ids = [hit.movie.id for hit in unlimited.iter_hits(by_movie=True)]
    assert (len(movie_ids), movie_ids) == (total, sorted(movie_ids))


def test_a_limited_export_counts_the_rest(version, capsys):
    add_movie("a.mxf", version, [FIGHT] * 3)
    run_search_command("--format", "json", "--limit", "1")
    omitted = json.loads(capsys.readouterr().out)["omitted"]
    assert omitted == ["2 segments beyond the limit are cut off."]


def test_suggested_and_confirmed_concepts_are_separate(admin_client, version, decide):
    movie = add_movie("a.mxf", version, [FIGHT, {}, {"violence": 0.8, "fire": 0.9}])
    decide(movie, 0, verdict="confirmed", concepts=["fights", "blood"])
    decide(movie, 4, verdict="confirmed")
    listed, unlisted = (["fights", "blood"], []), ([], ["fire"])
    expected = {
        "segment": [listed, unlisted],
        "shot": [listed, unlisted, ([], [])],
        "film": [(["fights", "blood"], ["fire"])],
    }
    for unit, concepts in expected.items():
        hits = admin_client.get("/api/search/", {"unit": unit}).json()["results"]
        assert [(hit["confirmed_concepts"], hit["suggested_concepts"]) for hit in hits] == concepts

    rows = csv.DictReader(download_export(admin_client, "csv").splitlines())
    columns = ("reviewer", "confirmed_concepts", "suggested_concepts")
    assert [tuple(map(row.get, columns)) for row in rows] == [
        ("rita", "fights blood", ""),
        ("rita", "", "fire"),
    ]
    for format_name in ("edl", "avid", "vtt"):
        text = download_export(admin_client, format_name)
        assert "0.900; confirmed: fights, blood" in text
        assert "0.800; model suggests: fire" in text


@pytest.mark.parametrize(
    ("gore_span_s", "is_single_shot", "expected_starts"),
    [
        ((4, 6), False, []),
        ((3, 7.5), False, []),
        ((1, 11), True, []),
        ((4, 12), False, [6, 8, 10]),
    ],
    ids=["inside", "smoothed past the ends", "through its shot", "into other shots"],
)
def test_a_removed_concept_is_excluded_from_the_scenes_shots_and_movie(
    version, decide, gore_span_s, is_single_shot, expected_starts
):
    movie = add_movie("a.mxf", version, [{}, {}, FIGHT, {}, {}, {}])
    track = Track.objects.get(concept="gore")
    track.values[slice(*(int(time_s * 2) for time_s in gore_span_s))] = 0.7
    track.save()
    if is_single_shot:
        Shot.objects.filter(number__gt=1).delete()
        Shot.objects.update(end_s=12)
    scene = decide(movie, 4, verdict="confirmed", concepts=["fights"])

    assert search_starts(concept="gore:0.2") == expected_starts
    (movie_hit,) = build_search(unit="film").get_page().hits
    assert movie_hit.suggested_concepts == (["gore"] if expected_starts else [])

    decisions.withdraw_decision(scene, scene.revision, scene.reviewer)
    assert search_titles(concept="gore") == ["a"]


def test_confirmed_concepts_do_not_affect_other_scenes_or_later_concepts(version, decide):
    movie = add_movie("a.mxf", version, [FIGHT, FIGHT])
    decide(movie, 0, verdict="confirmed", concepts=[])
    assert search_starts(concept="gore") == [2]

    concept = Concept.objects.create(name="smoking", label="Smoking")
    CustomConcept.objects.create(concept=concept, descriptions=[], examples=0, threshold=0.5)
    score_movie(movie, version, [FIGHT | {"smoking": 0.9}] * 2)
    scenes.rebuild_scenes(movie)
    assert search_starts(concept="smoking") == [0, 2]
