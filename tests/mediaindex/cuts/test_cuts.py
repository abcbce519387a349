"""Proposing, saving and exporting cut versions."""

import json
from fractions import Fraction

import opentimelineio as otio
import pytest
import timecode as reference
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.timecode import Timecode
from mediaindex.catalogue import frames
from mediaindex.cuts.editing import Cut
from mediaindex.models import Movie
from tests.support.compliance import review_movie, sign_off_as_proposed
from tests.support.exports import parse_edl_events, run_export
from tests.support.movies import add_movie
from tests.support.review_client import ReviewClient

FIGHT = {"violence": 0.9}
# Scenes at 2-4 s, 8-10 s and 14-16 s, in 20 s of shots that last 2 s.
SHOTS = [{}, FIGHT, {}, {}, FIGHT, {}, {}, FIGHT, {}, {}]


@pytest.fixture
def movie(version, ratings):
    edits = ("strong", {"severity": "moderate", "start_s": 8.8, "end_s": 9.2}, "mild")
    return review_movie(add_movie("a.mxf", version, SHOTS), *edits)


@pytest.fixture
def ada(movie):
    return ReviewClient("ada", movie)


def list_removed(cut):
    return [(each["first_frame"], each["end_frame"]) for each in cut["removed"]]


def save_cut(client, revision, *spans, rating="12"):
    removed = [{"start_s": start_s, "end_s": end_s} for start_s, end_s in spans]
    return client.put(f"{client.movie_url}/cut/", revision=revision, rating=rating, removed=removed)


def test_a_proposal_removes_only_what_the_target_forbids(ada, ratings):
    def get_proposal(query):
        return list_removed(ada.get(f"{ada.movie_url}/cut/proposal/?{query}"))

    assert get_proposal("rating=16") == []
    assert get_proposal("rating=12&handle_s=0") == [(50, 100)]
    assert get_proposal("rating=All ages&handle_s=0.2&snap=no") == [(45, 105), (215, 235)]
    # Ends move to the shot changes, but never into a scene.
    assert get_proposal("rating=All ages") == [(50, 100), (200, 250)]
    assert get_proposal("handle_s=1.8&snap=no") == [(0, 145), (175, 275), (305, 445)]
    ratings["16"].max_minutes = 2.1 / 60
    ratings["16"].save()
    assert get_proposal("rating=16&handle_s=0&snap=no") == [(50, 100), (220, 230)]


def test_a_saved_cut_is_judged_by_the_current_review(ada, movie):
    assert list_removed(ada.get(f"{ada.movie_url}/cut/")) == [(50, 100), (220, 230), (350, 400)]
    cut = save_cut(ada, 0, (2, 3.96)).json()
    assert "it keeps strong violence at 10:00:02:00" in cut["problems"][0]
    sign_off_as_proposed(movie)
    cut = save_cut(ada, cut["revision"], (3, 4), (2, 3.5)).json()
    assert (list_removed(cut), cut["duration_s"], cut["problems"]) == ([(50, 100)], 18, [])
    assert (cut["achieved_rating"], cut["advisory"]) == ("12", "Contains moderate violence")
    assert ada.summary["sign_off"]["state"] == "signed"

    ada.submit_decision(2, severity="strong")
    assert "NOT CLEARED: It is not within 12" in run_export("cut-edl", film=movie.id)


def test_an_override_must_be_seen_before_a_cut_is_cleared(ada, movie, ratings):
    revision = save_cut(ada, 0, (2, 4)).json()["revision"]
    sign_off_as_proposed(movie, rating=ratings["18"], override_reason="Nudity")
    assert "“Nudity”" in ada.get(f"{ada.movie_url}/cut/")["problems"][0]
    assert save_cut(ada, revision, (2, 4), (18, 20)).json()["problems"] == []


def test_a_cut_is_never_overwritten_unseen(ada, movie):
    bob = ReviewClient("bob", movie)
    revision = save_cut(ada, 0, (2, 4)).json()["revision"]
    assert "ada saved" in save_cut(bob, 0, (8, 10)).json()["detail"]
    assert bob.post(f"{bob.movie_url}/cut/discard/", revision=0).status_code == 409
    assert save_cut(ReviewClient("vic", movie, "viewer"), revision).status_code == 403
    for span in ((0, 20), (5, 4), (19, 30)):
        assert save_cut(bob, revision, span).status_code == 400
    assert bob.post(f"{bob.movie_url}/cut/discard/", revision=revision).json()["revision"] == 0
    assert "removes 10:00:02:00–10:00:04:00" in ada.summary["recent_changes"][1]["summary"]
    assert ada.summary["undoable"] is None


@pytest.mark.parametrize(
    ("rate", "label", "start"),
    [("25", "25", "10:00:00:00"), ("30000/1001", "29.97", "00:00:55;00")],
)
def test_every_export_keeps_the_same_frames(version, ratings, run_cli, rate, label, start):
    source = Timecode.parse(start, Fraction(rate))
    movie = review_movie(add_movie("A b.mxf", version, SHOTS, source), "strong", "mild", "mild")
    Movie.objects.update(has_sound=True)
    cut = json.loads(run_cli("cut", movie.id, "--json"))
    kept = [(each["first_frame"], each["end_frame"]) for each in cut["kept"]]
    assert len(kept) == 4

    def count_frames(text):
        return reference.Timecode(label, text).frames - reference.Timecode(label, start).frames

    events = parse_edl_events(run_cli("search", "--film", movie.id, "--format", "cut-edl"))
    assert [(count_frames(e.source_in), count_frames(e.source_out)) for e in events] == kept
    assert all(e.channels.video and e.channels.a1 and e.channels.a2 for e in events)
    assert [e.record_in for e in events[1:]] == [e.record_out for e in events[:-1]]

    timeline = otio.adapters.read_from_string(run_export("cut-otio", film=movie.id))
    assert [track.kind for track in timeline.tracks] == ["Video", "Audio", "Audio"]
    for track in timeline.tracks:
        ranges = [clip.source_range for clip in track]
        assert [(r.start_time.value - source.start_frame, r.duration.value) for r in ranges] == [
            (first, end - first) for first, end in kept
        ]

    lines = [line.split("\t") for line in run_export("kodi", film=movie.id).splitlines()[:3]]
    skipped = [[round(float(time_s) * source.rate) for time_s in line[:2]] for line in lines]
    assert (list(map(tuple, skipped)), {line[2] for line in lines}) == (list_removed(cut), {"0"})


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from([(25, 1), (24000, 1001), (60000, 1001)]),
    st.lists(st.tuples(st.integers(0, 999), st.integers(1, 200))),
)
def test_kept_and_removed_frames_partition_the_movie_and_survive_storage(rate, pairs):
    movie = Movie(rate_numerator=rate[0], rate_denominator=rate[1], start_frame=7, drop_frame=False)
    movie.duration_s = 999.7 * rate[1] / rate[0]
    removed = frames.merge_ranges(range(first, min(first + count, 1000)) for first, count in pairs)
    indices = [index for each in (*removed, *Cut(movie, removed).kept) for index in each]
    assert sorted(indices) == list(range(1000))
    assert [frames.to_frames(movie, frames.to_span(movie, each)) for each in removed] == removed
