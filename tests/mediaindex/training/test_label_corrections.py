"""Corrected label tables, and previews of label imports."""

import pytest

from analysis.training.labels import LabelError
from mediaindex.models import LabelSource, Movie
from mediaindex.scoring import registry
from mediaindex.scoring.features import FeatureRequirements
from mediaindex.training.labels import dataset
from tests.support.imports import upload_labels
from tests.support.movies import add_movie


@pytest.fixture
def get_truth(version):
    """Return a function that gives the training target for violence at 1 s of a.mxf."""
    for name in ("a.mxf", "b.mxf"):
        add_movie(name, version, [{}] * 3)
    requirements = FeatureRequirements.from_model(registry.load_version(version))
    return lambda: (
        dataset.load_labelled_movies()[0].to_training_movie(requirements).get_targets("violence")[2]
    )


def test_an_upload_replaces_the_one_with_its_name(get_truth):
    upload_labels("a,0,2,violence,yes\na,4,6,fire,yes")
    preview = upload_labels("a,0,2,violence,no", dry_run=True)
    assert ("2 labels) would be replaced." in preview.notes[0], get_truth()) == (True, 1)
    upload_labels("a,0,2,violence,no")
    assert (get_truth(), LabelSource.objects.get().labels.count()) == (0, 1)


def test_an_upload_for_other_movies_replaces_nothing(get_truth):
    upload_labels("a,0,2,violence,yes")
    (earlier,) = upload_labels("b,0,2,violence,no").earlier_imports
    assert (earlier.is_replaced, LabelSource.objects.count()) == (False, 2)
    upload_labels("b,0,4,violence,no", "other.csv", replaces=[earlier.id])
    assert not LabelSource.objects.filter(id=earlier.id).exists()


def test_under_another_name_the_later_upload_wins(get_truth):
    upload_labels("a,0,2,violence,yes")
    (note,) = upload_labels("a,0,3,violence,no", "labels (1).csv").notes
    assert ("stays, and this one contradicts 1 of them" in note, get_truth()) == (True, 0)
    upload_labels("a,0,2,violence,yes")
    assert (get_truth(), LabelSource.objects.count()) == (1, 2)


def test_a_preview_shows_the_encoding_and_the_rows(get_truth):
    title = "Człowiek z żelaza"
    Movie.objects.filter(title="a").update(title=title)
    outcome = upload_labels(f"{title},0,10:00:02:00,violence,yes", encoding="cp1250", dry_run=True)
    assert outcome.layouts["labels.csv"].encoding == ("cp1250", False)
    assert [(row["film"], row["end_s"]) for row in outcome.preview_rows] == [(title, 2)]
    assert not LabelSource.objects.exists()
    with pytest.raises(LabelError, match="Cz³owiek"):
        upload_labels(f"{title},0,2,violence,yes", encoding="cp1252")
