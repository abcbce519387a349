"""Search and custom concepts after promoting a version with another picture encoder."""

from dataclasses import replace

import numpy as np
import pytest
from django.db.models.functions import Now

from analysis.core.feature_settings import SIGLIP2
from analysis.models.exchange import create_synthetic_features
from mediaindex.models import Location, ShotEmbedding, Track
from mediaindex.scoring import features, registry
from mediaindex.search import Query, Search, SearchForm, embedder
from mediaindex.training import concepts, promotion
from tests.support.jobs import run_queued_jobs
from tests.support.stored_features import add_movie_with_features

OTHER_ENCODER = replace(SIGLIP2, revision="another")


@pytest.fixture
def requested_encoders(monkeypatch):
    encoders = []

    def embed_text(text, encoder):
        encoders.append(encoder)
        return np.eye(768, dtype=np.float32)[0]

    monkeypatch.setattr(embedder, "embed_text", embed_text)
    return encoders


@pytest.fixture
def candidate(version):
    model = registry.load_version(version)
    settings = replace(model.settings, picture_encoder=OTHER_ENCODER)
    return registry.register_version(replace(model, name="other", settings=settings).to_bytes())


def store_features(movie, version, directory):
    """Store features for `version`, with other shot boundaries than the movie's."""
    settings = registry.load_version(version).settings
    stored = create_synthetic_features(settings, movie.duration_s, seed=99)
    path = directory / settings.key
    path.write_bytes(replace(stored, shots=stored.shots[:1]).to_bytes())
    features.save_features(movie.checksum, {settings.key: path})
    features.register_features(movie, settings, {settings.key: path})
    return stored


def get_vectors(movie):
    rows = ShotEmbedding.objects.filter(shot__movie=movie).order_by("shot__number")
    return np.array(list(rows.values_list("vector", flat=True)), np.float16)


def search_by_text():
    search = Search(Query(text="a boat"))
    return {hit.movie for hit in search.get_page().hits}, search.coverage.no_picture


def test_embeddings_follow_the_production_encoder(candidate, requested_encoders, tmp_path):
    ready, missing = (add_movie_with_features(f"{seed}.mxf", 12, seed) for seed in range(2))
    Location.objects.filter(movie=missing).update(missing_since=Now())
    original_vectors = get_vectors(ready)
    new_features = store_features(ready, candidate, tmp_path)
    assert search_by_text() == ({ready, missing}, 0)

    promotion.promote_version(candidate, "ada", "a test")
    assert search_by_text() == (set(), 2)

    run_queued_jobs("rescore")
    assert search_by_text() == ({ready}, 1)
    np.testing.assert_array_equal(get_vectors(ready), new_features.compute_shot_embeddings())
    is_valid = [SearchForm({"like": m.shots.first().id}).is_valid() for m in (ready, missing)]
    assert is_valid == [True, False]

    promotion.undo_promotion("ada")
    run_queued_jobs("rescore")
    assert search_by_text() == ({ready, missing}, 0)
    np.testing.assert_array_equal(get_vectors(ready), original_vectors)
    assert requested_encoders == [SIGLIP2, OTHER_ENCODER, SIGLIP2]


def test_a_custom_concept_scores_only_its_own_encoder(candidate, requested_encoders, tmp_path):
    store_features(add_movie_with_features("a.mxf", 12, 0), candidate, tmp_path)

    def get_scored_concepts():
        run_queued_jobs("rescore")
        tracks = Track.objects.filter(concept__in=["boats", "trains"], result__is_current=True)
        return {track.concept_id: track.peak is not None for track in tracks}

    concepts.add_concept(concepts.ConceptDraft("Boats"), "ada")
    assert get_scored_concepts() == {"boats": True}

    promotion.promote_version(candidate, "ada", "a test")
    concepts.add_concept(concepts.ConceptDraft("Trains"), "ada")
    assert get_scored_concepts() == {"boats": False, "trains": True}
    assert requested_encoders == [SIGLIP2, OTHER_ENCODER]

    promotion.undo_promotion("ada")
    assert get_scored_concepts() == {"boats": True, "trains": False}
