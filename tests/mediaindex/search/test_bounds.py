"""Numeric bounds are monotonic and agree with displayed scores; bad parameters are rejected."""

import base64
import csv
import random
import re
from itertools import pairwise

import numpy as np
import pytest

from mediaindex.cli.parser import build_parser
from mediaindex.models import Movie, Shot
from mediaindex.playback import timeline
from mediaindex.review import scenes
from tests.support.movies import add_movie
from tests.support.search import build_search

SCORES = [0.2, 0.49, 0.5, 0.51, 0.9]
# Each parameter's values, from the tightest to the loosest.
BOUNDS = {
    "min_violence": [*reversed(SCORES), 0],
    "max_violence": [*SCORES, 1],
    "min_length": [7, 2, 0],
    "max_length": [1, 2, 7, 100],
    "min_year": [2000, 1990, 1980],
    "max_year": [1980, 1990, 2000],
    "concept": [f"fire:{score}" for score in reversed(SCORES)],
    "any": [f"gore,fire:{score}" for score in reversed(SCORES)],
    "none": [f"gore:{score}" for score in SCORES],
    "min_score": [*reversed(SCORES)],
}


def add_single_shot_movie(version):
    """Add one 10 s shot that holds three 2 s segments."""
    movie = add_movie("camera.mxf", version, [{"violence": 0.9}, {}] * 2 + [{"violence": 0.9}])
    Shot.objects.filter(movie=movie, number__gt=1).delete()
    Shot.objects.filter(movie=movie).update(end_s=10)
    scenes.rebuild_scenes(movie)
    return movie


def is_range_valid(parameters):
    return all(
        parameters.get(f"min_{name}", 0) <= parameters.get(f"max_{name}", 9999)
        for name in ("violence", "length", "year")
    )


@pytest.mark.slow
def test_a_looser_bound_never_gives_fewer_hits(version):
    rng = random.Random(0)
    for year in (1985, 1995):
        shots = [
            {name: rng.choice([None, 0.01, *SCORES]) for name in ("violence", "fire", "gore")}
            for _ in range(12)
        ]
        Movie.objects.filter(id=add_movie(f"{year}.mxf", version, shots).id).update(year=year)
    camera = add_single_shot_movie(version)

    increase_counts = dict.fromkeys(BOUNDS, 0)
    for name, values in BOUNDS.items():
        other_name = rng.choice([other for other in BOUNDS if other not in (name, "min_score")])
        contexts = [
            {},
            {"film": camera.id},
            {"max_length": 3, "min_violence": 0.3},
            {"unit": rng.choice(["segment", "film"]), other_name: BOUNDS[other_name][-2]},
        ]
        base = {"concept": "fire"} if name == "min_score" else {}
        for context in contexts:
            queries = filter(is_range_valid, (context | base | {name: value} for value in values))
            totals = [build_search(**parameters).counts.total for parameters in queries]
            assert totals == sorted(totals), (name, context)
            increase_counts[name] += sum(a < b for a, b in pairwise(totals))
    assert all(increase_counts.values()), increase_counts


def test_every_interface_shows_a_score_that_passes_equal_bounds(admin_client, version):
    scores = ["0.865", "0.640", "0.635", "0.500", "0.499"]
    movie = add_movie("a.mxf", version, [{"violence": float(score)} for score in scores])
    for score in scores:
        bounds = {"min_violence": score, "max_violence": score}
        page, edl, table = (
            admin_client.get(url, bounds).getvalue().decode()
            for url in ("/", "/export/edl/", "/export/csv/")
        )
        assert re.findall(r"</meter><b>(.*?)</b>", page) == [score]
        assert re.findall(r"; violence ([\d.]+)", edl) == [score]
        assert [float(row["violence"]) for row in csv.DictReader(table.splitlines())] == [
            float(score)
        ]

    tracks = {
        track["name"]: track
        for track in timeline.serialize_timeline(movie, movie.current_result)["tracks"]
    }
    thousandths = np.frombuffer(base64.b64decode(tracks["violence"]["thousandths"]), "<u2")
    assert thousandths[::4].tolist() == [865, 640, 635, 500, 499]
    assert list(base64.b64decode(tracks["violence"]["values"])[::4]) == [86, 64, 63, 50, 49]


def test_a_parameter_is_never_ignored(admin_client, version, capsys):
    movie = add_movie("a.mxf", version, [{}])
    messages = {
        "weather=stormy": "is not a search parameter. The parameters are",
        "concepts=fire": "is not a search parameter. Did you mean",
        "title=a&title=b": "Give one value, not 2.",
        "year=1990&min_year=2000": "outside min_year and max_year",
        "concept=fire:0.3,fire:0.8": "has two scores",
    }
    urls = ("/", "/api/search/", "/export/csv/", f"/api/movies/{movie.id}/export/csv/")
    for url in urls:
        for query, message in messages.items():
            response = admin_client.get(f"{url}?{query}")
            assert response.status_code == 400
            assert message in response.content.decode()
    assert admin_client.get(f"{urls[-1]}?film={movie.id + 1}").status_code == 400
    assert admin_client.get("/api/search/?format=json").status_code == 200

    with pytest.raises(SystemExit):
        build_parser().parse_args(["search", "--year", "1990", "--year", "1991"])
    assert "--year: give one value" in capsys.readouterr().err
