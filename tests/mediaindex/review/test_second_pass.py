"""The second pass, and the recall that it measures."""

import random
from itertools import pairwise

import numpy as np
import pytest

from analysis.core.spans import Span, get_overlap_s
from mediaindex.review import recall, second_pass
from tests.support.compliance import review_movie
from tests.support.movies import add_movie, add_version, score_movie

# In 200 s: a scene at 0-2 s, and scores under the threshold that peak at 41, 81, 121 and 161 s.
SHOTS = [
    {"violence": 0.9 if n == 0 else 0.4 - n / 1000 if n % 20 == 0 else 0.01} for n in range(100)
]


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, SHOTS)


def test_a_pass_is_drawn_once_from_unflagged_time(ada, bob, movie):
    url = f"{ada.movie_url}/second-pass/"
    assert "1 to go" in ada.post(url).json()["detail"]
    review_movie(movie, "mild")
    stretches = ada.post(url).json()["stretches"]
    assert bob.post(url).json()["stretches"] == stretches
    highest = [(s["start_s"], s["end_s"]) for s in stretches if s["kind"] == "highest"]
    assert highest == [(start_s - 3.75, start_s + 4.25) for start_s in (40, 80, 120, 160)]
    spans = [Span(0, 2), *(Span(s["start_s"], s["end_s"]) for s in stretches)]
    assert len(spans) == 9
    assert not any(get_overlap_s(*pair) for pair in pairwise(spans))

    check_url = f"/api/stretches/{stretches[0]['id']}/check/"
    ada.post(check_url)
    assert bob.post(check_url, is_checked=False).status_code == 409
    assert "Second pass: 1 of 8" in ada.sign_off().json()["recent_changes"][0]["summary"]
    assert ada.get("/api/recall/") == []
    score_movie(movie, add_version("next"), SHOTS)
    assert ada.get(url) == {"is_started": False, "stretches": []}


def test_recall_scales_up_the_sample_and_follows_the_decisions(ada, movie, admin_client):
    review_movie(movie, "mild")
    second_pass.start_pass(movie, random.Random(1))
    stretches = second_pass.list_stretches(movie)
    for stretch in stretches:
        ada.post(f"/api/stretches/{stretch.id}/check/")
    (estimate,) = ada.get("/api/recall/")
    assert (estimate["recall"], estimate["high"]) == (1, 1)
    assert estimate["low"] < 0.05  # four clean stretches prove little

    ada.add_scene(40, 42)
    assert ada.get("/api/recall/")[0]["recall"] == 0.5
    sample = [stretch.span for stretch in stretches if stretch.kind == "random"]
    start_s = np.ceil(sample[0].start_s)
    ada.add_scene(start_s, start_s + 1)
    (estimate,) = ada.get("/api/recall/")
    scale = (200 - 2 - 4 * 8) / sum(span.duration_s for span in sample)
    assert estimate["recall"] == pytest.approx(2 / (2 + 2 + scale))
    assert estimate["low"] < estimate["recall"] < estimate["high"] < 0.5
    assert f"<strong>{estimate['recall']:.0%}</strong>" in admin_client.get("/models/").text


def test_the_interval_covers_the_true_recall():
    """Simulate passes of 100 movies of unequal length, in which 1% of the windows are violent."""
    rng, is_covered, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        unsampled_counts = rng.integers(50, 600, 100)
        sampled_s, unsampled_s = 8 * rng.binomial(5, 0.01, 100), 8.0 * unsampled_counts
        totals = {
            **dict.fromkeys(("model", "movies", "samples", "incidental"), 0),
            "found": 6000,
            "missed": sampled_s.sum(),
            "unsampled": unsampled_s.sum(),
            "weighted_fractions": unsampled_s @ sampled_s / 40,
            "squared_weights": unsampled_s @ unsampled_s / 5,
        }
        estimate = recall._build_estimate(totals)
        truth = 6000 / (6000 + sampled_s.sum() + 8 * rng.binomial(unsampled_counts, 0.01).sum())
        is_covered.append(estimate.low <= truth <= estimate.high)
        widths.append(estimate.high - estimate.low)
    assert np.mean(is_covered) >= 0.95
    assert np.median(widths) < 0.5
