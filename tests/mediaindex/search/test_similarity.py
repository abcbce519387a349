"""A ranking through the shortlist equals one that compares every embedding."""

from importlib import import_module

import numpy as np
import pytest
from django.db import connection

from analysis.features.projection import CODE_SIZE, load_projections
from mediaindex.models import ShotCode
from mediaindex.search import ranking, similarity
from tests.support.movies import add_movie
from tests.support.search import build_search

MOVIE_COUNT, SHOT_COUNT, CUTOFF = 12, 40, 8


@pytest.fixture
def reference_id(version, monkeypatch):
    """Return a shot's id, in a catalogue whose embeddings vary as those of real pictures do."""
    monkeypatch.setattr(ranking, "EXACT_COUNT_LIMIT", CUTOFF)
    (projection,) = load_projections().values()
    rng = np.random.default_rng(0)
    shots = [
        {"violence": 0.9 * (n % 4 == 1), "fire": 0.9 * (n % 3 == 0), "blood": 0.9 * (n > 1)}
        for n in range(SHOT_COUNT)
    ]
    for index in range(MOVIE_COUNT):
        vectors = rng.normal(size=(SHOT_COUNT, CODE_SIZE)) @ projection.query_matrix.T
        vectors += projection.mean + rng.normal(0, 0.005, vectors.shape)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        movie = add_movie(f"{index}.mxf", version, shots, vectors=vectors)
    return movie.shots.first().id


def list_pages(search):
    hits, cursor = [], None
    while len(hits) < 3 * CUTOFF:
        page = search.get_page(cursor, limit=3)
        hits += [(hit.id, hit.score) for hit in page.hits]
        if not (cursor := page.next):
            break
    return hits


def test_every_unit_and_filter_gives_the_exact_ranking(reference_id, monkeypatch):
    cases = [
        {"like": reference_id, "cutoff": cutoff, **parameters}
        for cutoff in ("yes", "no")
        for parameters in (
            *({}, {"concept": "fire"}, {"none": "fire"}, {"none": "blood"}, {"title": "1"}),
            *({"unit": "film"}, {"unit": "segment"}, {"unit": "segment", "concept": "fire"}),
        )
    ]

    def describe_results():
        searches = [build_search(**case) for case in cases]
        return [(list_pages(each), each.counts.total, each.count_omitted()) for each in searches]

    found = describe_results()
    assert all(len(hits) >= CUTOFF for hits, _, _ in found)
    monkeypatch.setattr(similarity, "SHORTLIST_FACTOR", MOVIE_COUNT * SHOT_COUNT)
    assert found == describe_results()


def test_the_migration_gives_stored_embeddings_the_same_codes(reference_id):
    def read_codes():
        return np.array(ShotCode.objects.order_by("shot").values_list("vector", flat=True))

    expected = read_codes()
    assert expected.shape == (MOVIE_COUNT * SHOT_COUNT, CODE_SIZE)
    ShotCode.objects.all().delete()
    migration = import_module("mediaindex.migrations.0015_shot_codes")
    migration.compute_codes(None, connection.schema_editor())
    np.testing.assert_allclose(read_codes(), expected, atol=0.01)
