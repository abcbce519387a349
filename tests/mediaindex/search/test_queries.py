"""Search results, checked against hand-computed cases and a linear scan."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from mediaindex.catalogue import movies
from mediaindex.core.cursor import Cursor
from mediaindex.models import (
    Concept,
    Job,
    Location,
    Movie,
    Result,
    SearchIndexEntry,
    SignOff,
    Track,
    User,
)
from mediaindex.review import decisions, scenes
from mediaindex.search import ConceptFilter, Query, Search, SearchForm, Unit, ranking, similarity
from tests.support.movies import add_movie, add_version, build_features, score_movie
from tests.support.search import build_search, search_starts, search_titles

SHOTS = [
    {"violence": 0.1, "fire": 0.9},
    {"violence": 0.7, "fire": 0.6, "fights": 0.8},
    {"violence": 0.95, "fights": 0.3, "gunshots": None},
    {"violence": None, "fire": None},
]


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, SHOTS)


@pytest.fixture
def reviewer(db):
    return User.objects.create_user("rita", role="reviewer")


@pytest.mark.parametrize(
    ("parameters", "unit", "expected"),
    [
        ({}, "segment", [4, 2]),
        ({"min_violence": 0.5}, "segment", [4, 2]),
        ({"min_violence": 0.95}, "segment", [4]),
        ({"min_violence": 0.9501}, "segment", []),
        ({"min_violence": 0.49}, "shot", [4, 2]),
        ({"min_violence": 0}, "shot", [4, 2, 0]),
        ({"max_violence": 0.7}, "shot", [2, 0]),
        ({"min_violence": 0.5, "max_violence": 0.7}, "segment", [2]),
        ({"max_violence": 0.4}, "shot", [0]),
        ({"concept": "fire"}, "shot", [0, 2]),
        ({"concept": "fire", "unit": "segment"}, "segment", [2]),
        ({"concept": "fire:0.61"}, "shot", [0]),
        ({"concept": "fire", "min_violence": 0.5}, "shot", [2]),
        ({"concept": "fire,fights"}, "shot", [2]),
        ({"concept": "fights", "min_score": 0.3}, "shot", [2, 4]),
        ({"concept": "gore"}, "shot", []),
        ({"any": "fights:0.3,fire"}, "shot", [0, 2, 4]),
        ({"none": "fights"}, "segment", [4]),
        ({"none": "fights:0.3"}, "segment", []),
        ({"none": "gunshots"}, "segment", [2]),
        ({"none": "fire", "unit": "shot"}, "shot", [4]),
        ({"not_analysed": "fire", "unit": "shot"}, "shot", [6]),
        ({"min_length": 2, "max_length": 2}, "segment", [4, 2]),
        ({"min_length": 2.1}, "segment", []),
        ({"unit": "film", "concept": "fire:0.9,fights:0.8"}, "film", [0]),
        ({"unit": "film", "none": "gore"}, "film", [0]),
        ({"unit": "film", "none": "gunshots"}, "film", []),
        ({"unit": "film", "max_violence": 1}, "film", []),
    ],
)
def test_hits_are_sorted_by_score(movie, parameters, unit, expected):
    assert (build_search(**parameters).query.unit.label, search_starts(**parameters)) == (
        unit,
        expected,
    )


@pytest.mark.parametrize("min_violence", [0, 0.5])
def test_not_analysed_differs_from_a_low_score(movie, min_violence):
    best = build_search(min_violence=min_violence).get_page().hits[0]
    assert best.scores == {"fights": 0.3, "gunshots": None}
    assert (best.concepts, best.raised_by, best.still_ms) == ([], ["picture"], 4500)


def test_a_partly_analysed_shot_matches_inclusion_but_not_exclusion(version):
    movie = add_movie("a.mxf", version, [{"fire": 0.8}, {}])
    for track in Track.objects.filter(concept__in=["fire", "gore"]):
        track.values[0] = np.nan
        track.save()
    scenes.rebuild_scenes(movie)
    assert search_starts(concept="fire") == [0]
    assert search_starts(none="gore", unit="shot") == [2]


def test_a_damaged_span_never_matches_an_upper_bound(version):
    movie = add_movie("a.mxf", version, [{}, {}], error_message="the picture is damaged")
    Result.objects.update(picture_spans=[Span(0, 2)])
    scenes.rebuild_scenes(movie)
    assert search_starts(max_violence=0.2) == [0]
    assert search_titles(max_violence=0.2) == search_titles(none="gore") == []


def test_coverage_reports_unsearched_content(version, movie):
    add_movie("cut.mxf", version, [{}], error_message="cut short")
    for name, state in (("waiting", "queued"), ("broken", "failed")):
        location = Location.objects.create(path=f"/{name}", size_bytes=1, modified_ns=0)
        Job.objects.create(location=location, state=state, error="no", failure="media")
    assert build_search(none="gunshots", concept="gore").coverage.describe() == [
        "1 file is still to be indexed.",
        "1 file could not be read.",
        "1 film was read only in part.",
        "1 film was not fully analysed for gunshots.",
    ]
    assert build_search(concept="gore", film=movie.id).coverage.describe() == []


def test_metadata_filters_ignore_accents_and_case(version, reviewer):
    amelie, other = (
        add_movie(f"{n}.mxf", version, [{}]) for n in ("Le Café d’Ame\u0301lie", "100%")
    )
    Movie.objects.filter(id=amelie.id).update(identifier="PRG-1", collection="Séries", year=2001)
    Movie.objects.filter(id=other.id).update(identifier="PRG-12", collection="Series 2")
    SignOff.objects.create(
        movie=amelie, state="signed", reviewer=reviewer, signed_at="2020-01-01T00:00Z",
        version=version, not_analysed=[],
    )  # fmt: skip
    for parameters in (
        {"title": "AMELIE cafe"},
        {"title": "d'amélie"},
        {"identifier": " prg-1"},
        {"collection": "SERIES"},
        {"year": 2001},
        {"max_year": 2005},
        {"signed_off": "Yes"},
        {"film": amelie.id},
    ):
        assert search_titles(**parameters) == [amelie.title], parameters
    assert search_titles(title="%") == search_titles(signed_off="no") == ["100%"]
    assert search_titles(title="_") == search_titles(min_year=2002) == []


def test_a_rejected_scene_stays_hidden_under_a_new_version(movie, reviewer):
    decisions.save_decision(movie.scenes.get(start_s=2), 1, reviewer, verdict="rejected")
    for _ in range(2):
        assert search_starts() == search_starts(min_violence=0.2) == [4]
        assert search_starts(concept="fights", min_violence=0.2) == []
        assert (
            search_starts(review="rejected")
            == search_starts(review="rejected", concept="fights")
            == [2]
        )
        score_movie(movie, add_version(f"v{Result.objects.count()}"), SHOTS)


def test_a_movie_score_excludes_rejected_scenes(movie, reviewer):
    decisions.save_decision(movie.scenes.get(start_s=4), 1, reviewer, verdict="rejected")
    (movie_hit,) = build_search(unit="film").get_page().hits
    assert (movie_hit.violence, movie_hit.picture, movie_hit.still_ms) == (0.7, 0.95, 2500)
    assert search_titles(review="rejected") == search_titles(review="unreviewed") == ["a"]
    decisions.save_decision(movie.scenes.get(start_s=2), 1, reviewer, verdict="rejected")
    assert (search_titles(), search_titles(min_violence=0.5)) == (["a"], [])


def test_an_added_scene_matches_its_confirmed_concepts(version, reviewer):
    movie = add_movie("a.mxf", version, [{}, {}])
    scene = decisions.add_scene(
        movie, reviewer, start_s=2, end_s=3, verdict="confirmed", concepts=["gore"], note="Knife"
    )
    (hit,) = build_search().get_page().hits
    assert (hit.violence, hit.concepts, hit.note, hit.reviewer) == (0.01, ["gore"], "Knife", "rita")
    assert (
        search_starts(concept="gore")
        == search_starts(min_violence=0.3)
        == search_starts(review="confirmed")
        == [2]
    )
    assert search_titles(concept="gore") == ["a"]
    assert search_starts(max_violence=0.2) == search_starts(none="gore", unit="shot") == [0]

    decisions.withdraw_decision(scene, scene.revision, reviewer)
    assert search_starts() == search_starts(concept="gore") == search_titles(concept="gore") == []


def test_confirmed_concepts_override_suggested_ones(movie, reviewer):
    decisions.save_decision(
        movie.scenes.get(start_s=2), 1, reviewer, verdict="confirmed", concepts=["fire"]
    )
    assert search_starts(concept="fights", unit="segment") == []
    assert build_search(review="confirmed").get_page().hits[0].concepts == ["fire"]


def test_a_decision_rewrites_only_affected_index_entries(movie, reviewer):
    before = set(SearchIndexEntry.objects.values_list("id", flat=True))
    decisions.save_decision(movie.scenes.get(start_s=4), 1, reviewer, verdict="confirmed")
    new = SearchIndexEntry.objects.exclude(id__in=before)
    assert {(entry.unit, entry.state) for entry in new} == {
        (Unit.SEGMENT, "confirmed"),
        (Unit.SHOT, "confirmed"),
    }


def test_movies_on_two_versions_with_different_concepts(movie, version):
    Concept.objects.create(name="smoking", label="Smoking")
    assert search_starts(concept="smoking") == search_starts(none="smoking") == []
    newer = add_version("newer")
    add_movie(
        "b.mxf", newer, [{"smoking": 0.9, "violence": 0.8}, {"smoking": 0.1, "violence": 0.6}]
    )

    assert [hit.model for hit in build_search().get_page().hits] == [version.name, "newer"] * 2
    assert search_starts(concept="smoking") == [0]
    assert [
        (hit.movie.title, hit.start_s) for hit in build_search(none="smoking").get_page().hits
    ] == [("b", 2)]
    assert build_search(none="smoking").coverage.not_analysed == {"smoking": 1}


def test_only_the_current_result_is_searched_and_rollback_restores_the_old(movie, version):
    newer = score_movie(movie, add_version("newer"), [{}, {}, {}, {"violence": 0.6, "fire": 0.6}])
    assert (
        search_starts() == search_starts(min_violence=0.2) == search_starts(concept="fire") == [6]
    )

    Result.objects.filter(id=newer.id).update(is_current=False)
    Result.objects.filter(version=version).update(is_current=True)
    scenes.rebuild_scenes(movie)
    assert (search_starts(), search_starts(concept="fire")) == ([4, 2], [0, 2])


def test_a_redecoded_movie_is_found_by_its_new_shots(movie, version):
    movies.replace_decoded_data(movie, build_features(2), 1)
    score_movie(movie, version, [{}, {"fire": 0.7}])
    assert search_starts(concept="fire") == [2]


def test_a_movie_without_a_location_is_neither_found_nor_counted(movie, version):
    other = add_movie("b.mxf", version, [{}, {}])
    Location.objects.filter(movie=movie).update(movie=None)
    assert search_starts() == search_starts(concept="fire") == search_starts(title="a") == []
    assert build_search(min_violence=0).counts.total == 2
    assert build_search(none="gunshots").coverage.not_analysed == {}
    assert search_starts(like=other.shots.get(number=1).id) == [2]
    assert list(SearchForm({"film": movie.id}).errors) == ["film"]


def test_timecodes_are_the_sources_with_an_exclusive_out_point(version):
    timecode = Timecode.parse("00:00:57;00", Fraction(30000, 1001))
    add_movie("a.mov", version, [{}, {"violence": 0.8}], timecode)
    (hit,) = build_search().get_page().hits
    assert (hit.timecode_in, hit.timecode_out) == ("00:00:58;29", "00:01:01;01")


@pytest.mark.slow
def test_random_filters_match_a_linear_scan_on_every_page(version, monkeypatch):
    monkeypatch.setattr(ranking, "EXACT_COUNT_LIMIT", 12)
    rng = random.Random(1)
    names = ["fire", "fights", "gore", "blood"]
    shots = [
        {name: rng.choice([None, 0.01, 0.3, 0.5, 0.6, 0.6, 0.9]) for name in (*names, "violence")}
        for _ in range(120)
    ]
    add_movie("a.mxf", version, shots)

    def is_above_threshold(shot, concept_filter):
        return (shot[concept_filter.concept] or 0) >= concept_filter.score

    def get_sort_score(shot, query):
        if query.all_of:
            return shot[query.all_of[0].concept]
        passing = [shot[item.concept] for item in query.any_of if is_above_threshold(shot, item)]
        return max(passing, default=shot["violence"] or 0)

    def matches_query(shot, query):
        max_violence, violence = query.max_violence, shot["violence"]
        return (
            all(is_above_threshold(shot, item) for item in query.all_of)
            and (not query.any_of or any(is_above_threshold(shot, item) for item in query.any_of))
            and all(
                shot[item.concept] is not None and not is_above_threshold(shot, item)
                for item in query.none_of
            )
            and (max_violence is None or (violence is not None and violence <= max_violence))
        )

    def sample_filters(max_count):
        chosen = rng.sample(names, rng.randint(0, max_count))
        return tuple(ConceptFilter(name, rng.choice([0.3, 0.5, 0.6, 0.9])) for name in chosen)

    for _ in range(40):
        query = Query(
            all_of=sample_filters(1),
            any_of=sample_filters(3),
            none_of=sample_filters(1),
            chosen_unit=Unit.SHOT,
        )
        query = replace(query, max_violence=rng.choice([None, 0.6]))
        expected = sorted(
            (-get_sort_score(s, query), 2 * n)
            for n, s in enumerate(shots)
            if matches_query(s, query)
        )
        page = Search(query).get_page(limit=10)
        paged = page.hits
        while page.next:
            page = Search(query).get_page(page.next, 10)
            paged += page.hits
        for hits in (paged, Search(query).iter_hits()):
            assert [(-hit.score, hit.start_s) for hit in hits] == expected, query


@pytest.mark.slow
def test_counts_are_exact_for_few_hits_and_close_for_many(version):
    rng = random.Random(2)
    shots = [{"fire": 0.9 * (rng.random() < 0.4), "gore": 0.9 * (n < 7)} for n in range(2400)]
    add_movie("a.mxf", version, shots)
    fire_count = sum(bool(shot["fire"]) for shot in shots)

    few, many = build_search(concept="fire").counts, build_search(unit="shot").counts
    assert (few.exact, few.total, few.concepts["fire"]) == (True, fire_count, fire_count)
    assert few.concepts["gore"] == sum(bool(shot["fire"]) for shot in shots[:7])
    assert not many.exact
    assert many.total == pytest.approx(2400, rel=0.05)
    assert many.concepts["fire"] == pytest.approx(fire_count, rel=0.25)


def test_similarity_order_is_exact_among_filtered_hits(version, monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(2, 30, 768)) + 0.5
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    shots = [{"fire": 0.9 * (n % 7 == 0), "violence": 0.9 * (n % 5 == 0)} for n in range(30)]
    first, _ = (add_movie(f"{n}.mxf", version, shots, vectors=v) for n, v in enumerate(vectors))
    like = first.shots.get(number=2).id
    order = np.argsort(-vectors[1] @ vectors[0, 1]).tolist()

    assert search_starts(like=like, title="1") == [2 * n for n in order]
    assert search_starts(like=like, title="1", any="fire,gore") == [
        2 * n for n in order if n % 7 == 0
    ]
    assert search_starts(like=like, title="1", unit="segment") == [
        2 * n for n in order if n % 5 == 0
    ]
    (movie_hit,) = build_search(like=like, title="1", unit="film").get_page().hits
    assert movie_hit.still_ms == order[0] * 2000 + 500

    page = build_search(like=like).get_page(limit=25)
    rest = build_search(like=like).get_page(Cursor.parse(str(page.next))).hits
    assert len({hit.id for hit in page.hits + rest} - {like}) == len(page.hits + rest) == 59

    monkeypatch.setattr(ranking, "EXACT_COUNT_LIMIT", 3)
    monkeypatch.setattr(similarity, "get_projection", lambda encoder: None)  # as for a new encoder
    assert search_starts(like=like, title="1", none="fire") == [2 * n for n in order if n % 7][:3]
    add_movie("2.mxf", version, [{"fire": 0.9}] * 30, vectors=vectors[0, [1] * 30])
    assert (
        len(search_starts(like=like, none="fire")) == 3
    )  # although the nearest hits all contain fire


@settings(derandomize=True)
@given(st.floats(-1, 1), st.integers(0, 2**63 - 1))
def test_a_cursor_round_trips_through_a_string(score, id_):
    assert Cursor.parse(str(Cursor(score, id_))) == (score, id_)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("concept", ["kittens"]),
        ("concept", ["fi\x00re"]),
        ("any", ["fire:high"]),
        ("none", ["fire:0.1"]),
        ("review", ["liked"]),
        ("unit", "frame"),
        ("min_violence", "1.5"),
        ("min_violence", "nan"),
        ("min_score", "0.1"),
        ("text", "a" * 501),
        ("like", "1"),
        ("film", "9" * 30),
        ("limit", "0"),
        ("after", "nan_1"),
        ("after", "0.5"),
    ],
)
def test_an_invalid_parameter_is_reported_by_name(version, name, value):
    assert list(SearchForm({name: value}).errors) == [name]


def test_concept_names_ignore_case_and_repeats(version):
    form = SearchForm({"concept": ["Fire", "fire , GORE:0.8", ""], "min_score": "0.3"})
    assert form.is_valid()
    assert form.to_query() == Query(all_of=(ConceptFilter("fire", 0.3), ConceptFilter("gore", 0.8)))
