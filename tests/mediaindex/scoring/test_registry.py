"""A catalogue whose starter differs from the one that this release ships."""

from django.urls import reverse

from analysis.models import STARTER, load_model
from mediaindex.models import ModelVersion
from mediaindex.models.registry import Stage
from mediaindex.scoring import registry
from mediaindex.training import promotion
from tests.released import load_released_starter


def test_a_new_starter_is_offered_once_and_production_stays(db):
    earlier = load_model(STARTER.read_bytes())
    registry.register_version(earlier.with_threshold("violence", 0.4).to_bytes(), Stage.PRODUCTION)
    for _ in range(2):
        registry.install_starter()
    stages = ModelVersion.objects.order_by("id").values_list("name", "stage")
    assert list(stages) == [("fusion-1", "production"), ("starter-2", "candidate")]
    assert registry.get_next_name("fusion") == "fusion-2"


def test_the_notice_of_a_newer_starter_lasts_until_it_is_promoted(db, admin_client):
    registry.register_version(load_released_starter().to_bytes(), Stage.PRODUCTION)
    assert registry.describe_newer_starter() == ""
    registry.install_starter()
    assert "mediaindex models promote starter-2" in registry.describe_newer_starter()
    assert "A better starter model, starter-2" in admin_client.get(reverse("models")).text

    promotion.promote_version(registry.get_version("starter-2"), "admin", "new starter")
    assert registry.describe_newer_starter() == ""
