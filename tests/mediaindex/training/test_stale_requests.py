"""Requests about model versions that are repeated, or were prepared for an earlier state."""

import io

import pytest
from django.db.models.functions import Now
from django.urls import reverse

from analysis.core.concepts import VIOLENCE
from mediaindex.jobs import lifecycle
from mediaindex.models import Job, ModelVersion, TrainingRun
from mediaindex.scoring import registry
from mediaindex.training import candidates, comparisons, promotion, transfer
from tests.support.jobs import run_queued_jobs
from tests.support.stored_features import with_positive_fraction
from tests.support.versions import evaluate_on_noise, register_candidate


def post_json(client, url, **body):
    return client.post(url, body, "application/json")


def test_a_rollback_or_promotion_for_an_earlier_production_is_refused(version, admin_client):
    promotion.promote_version(register_candidate("b"), "ada", "test")
    latest = promotion.promote_version(register_candidate("c"), "ada", "test")
    url = reverse("api:rollback")
    statuses = [post_json(admin_client, url, undoes=latest.id).status_code for _ in range(2)]
    assert statuses == [201, 409]

    url = reverse("api:version-promotion", args=["fusion-1"])
    assert post_json(admin_client, url, reason="test", replaces="c").status_code == 409
    assert registry.get_production_version().name == "b"


def test_a_repeated_threshold_or_import_adds_no_version(version, admin_client):
    url = reverse("api:version-threshold", args=["fusion-1"])
    responses = [post_json(admin_client, url, score=score) for score in (0.3, 0.3, 0.4)]
    file = io.BytesIO(transfer.export_version(version))
    responses.append(admin_client.post(reverse("api:version-import-list"), {"file": file}))
    assert [(each.status_code, each.json()["name"]) for each in responses] == [
        (201, "fusion-2"),
        (200, "fusion-2"),
        (201, "fusion-3"),
        (200, "fusion-1"),
    ]
    assert ModelVersion.objects.count() == 3


def test_a_repeated_training_request_queues_one_run(version, admin_client, monkeypatch):
    monkeypatch.setattr(candidates, "check_label_counts", lambda kind, movies: None)
    url = reverse("api:run-list")
    assert {post_json(admin_client, url).json()["name"] for _ in range(2)} == {"fusion-2"}
    Job.objects.update(sent_at=Now())
    lifecycle.claim_job(TrainingRun.objects.get().job_id, 1)
    assert post_json(admin_client, url).status_code == 409


def test_no_page_says_not_evaluated_after_an_evaluation(version, admin_client):
    candidate = register_candidate("b")
    assert admin_client.get(reverse("models")).text.count("Not evaluated") == 2
    comparisons.start_comparison(candidate, "ada")
    run_queued_jobs("compare")
    assert "Not evaluated" not in admin_client.get(reverse("models")).text
    promotion.promote_version(candidate, "ada", "test")
    assert "not been evaluated" not in admin_client.get(reverse("version", args=["b"])).text


@pytest.mark.parametrize("threshold", [0.3, 0.5])
def test_the_curve_predicts_the_table_of_a_version_with_that_threshold(version, threshold):
    model = with_positive_fraction(0.1, registry.load_version(version), "b")
    curve = evaluate_on_noise(model)["violence"]["curve"]
    table = evaluate_on_noise(model.with_threshold(VIOLENCE, threshold))["violence"]["frames"]
    assert {"threshold": threshold} | table in curve
