"""Suggested thresholds and editing of custom concepts."""

import hashlib

import numpy as np
import pytest

from mediaindex.core import storage
from mediaindex.models import CustomConcept, Job, Track
from mediaindex.search import embedder
from mediaindex.training import concepts
from tests.support.jobs import run_queued_jobs
from tests.support.movies import add_movie, build_features

SHOT_COUNT = 30


@pytest.fixture
def movie(version, monkeypatch):
    """Shots 0 to 2 fit "a horse" weakly, and the others fit nothing."""
    rng = np.random.default_rng(0)
    horse, other, *noise = (
        v / np.linalg.norm(v) for v in rng.standard_normal((SHOT_COUNT + 2, 768))
    )
    monkeypatch.setattr(
        embedder, "embed_text", lambda text, _: horse if "horse" in text.lower() else other
    )
    head, _ = concepts._build_concept(concepts.ConceptDraft("a horse"), concepts._load_base_model())

    def blend_to_score(vector, score):
        vector = vector - other * (vector @ other + 0.1)
        blends = [vector + weight * horse for weight in np.linspace(-0.3, 0.5, 400)]
        blends = np.array(blends) / np.linalg.norm(blends, axis=1, keepdims=True)
        return blends[np.abs(head.score_embeddings(blends) - score).argmin()]

    vectors = np.array([blend_to_score(v, 0.3 if n < 3 else 0.01) for n, v in enumerate(noise)])
    movie = add_movie("a.mxf", version, [{}] * SHOT_COUNT, vectors=vectors)
    data = build_features(SHOT_COUNT, vectors=vectors).to_bytes()
    storage.save_file(movie.feature_sets.get().file.name, data)
    movie.feature_sets.update(checksum=hashlib.sha256(data).hexdigest(), size_bytes=len(data))
    return movie


def count_hits(client, name):
    run_queued_jobs("rescore")
    return client.get(f"/api/search/?concept={name}").json()["counts"]["total"]


def test_a_weak_description_gets_a_threshold_that_finds_it(admin_client, movie):
    def count_previewed(**fields):
        hits = admin_client.post("/api/concept-preview/", fields, "application/json").json()
        return sum(hit["score"] >= 0.5 for hit in hits)

    assert count_previewed(name="a horse", threshold=0.5) == 0
    assert count_previewed(name="a horse") == 3
    assert count_previewed(name="something absent") == 0
    page = admin_client.post("/models/concepts/new/", {"name": "Horse", "preview": ""})
    assert "3 of these are hits" in page.text
    lowest = page.context["hits"][0][2]
    page = admin_client.post("/models/concepts/new/", {"name": "Horse", "last_hit": lowest})
    assert (page.context["threshold"], page.context["hit_count"] > 0) == (lowest, True)


def test_an_edit_keeps_the_name_and_the_examples_and_scores_again(admin_client, movie):
    def patch_concept(revision, **fields):
        body = {"revision": revision, **fields}
        return admin_client.patch("/api/concepts/horse/", body, "application/json")

    draft = {"name": "Horse", "threshold": 0.9, "examples": [movie.shots.get(number=20).id]}
    added = admin_client.post("/api/concepts/", draft, "application/json").json()
    strict_count = count_hits(admin_client, "horse")

    renamed = patch_concept(added["revision"], name="Horses").json()
    assert (renamed["name"], renamed["label"]) == ("horse", "Horses")
    assert not Job.objects.unfinished().exists()
    assert patch_concept(added["revision"], threshold=0.2).status_code == 409
    assert Track.objects.filter(concept="horse").exists()

    assert patch_concept(renamed["revision"], threshold=0.2).json()["examples"] == 1
    assert count_hits(admin_client, "horse") >= strict_count + 3
    assert 'value="0.2"' in admin_client.get("/models/concepts/horse/edit/").text
    revision = concepts.get_revision(CustomConcept.objects.get())
    assert patch_concept(revision, keeps_examples=False).json()["examples"] == 0
