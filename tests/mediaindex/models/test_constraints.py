"""Constraints that the database enforces."""

import numpy as np
import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from mediaindex.models import (
    Job,
    ModelVersion,
    Movie,
    Result,
    SearchIndexEntry,
    Segment,
    Shot,
    ShotEmbedding,
    ShotScore,
    Track,
)
from tests.support.movies import add_movie, add_version, score_movie


@pytest.fixture
def movie(version):
    return add_movie("a.mxf", version, [{"violence": 0.9, "fire": 0.75}, {"fire": None}])


@pytest.mark.django_db
def test_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.parametrize(
    "change",
    [
        lambda: Shot.objects.update(end_s=0),
        lambda: Segment.objects.update(start_s=-1),
        lambda: Segment.objects.update(violence=1.01),
        lambda: ShotScore.objects.update(violence=float("nan")),
        lambda: SearchIndexEntry.objects.update(score=-1),
        lambda: Movie.objects.update(checksum="abc"),
        lambda: Job.objects.update(state="running"),
        lambda: Job.objects.update(state="failed"),
        lambda: add_version("second", "production"),
        lambda: ModelVersion.objects.update(stage="retired"),
        lambda: Result.objects.update(is_current=False),
    ],
)
def test_constraints_reject_invalid_states(movie, change):
    def apply_and_check():
        change()
        connection.check_constraints()

    connection.check_constraints()
    with pytest.raises(IntegrityError), transaction.atomic():
        apply_and_check()


def test_scoring_twice_with_one_version_replaces(movie, version):
    score_movie(movie, version, [{"blood": 0.3}, {}])
    assert Result.objects.count() == 1
    assert Track.objects.get(concept="blood").peak == 0.3


def test_tracks_and_embeddings_round_trip(movie):
    track = Track.objects.get(concept="fire")
    np.testing.assert_array_equal(track.values, [0.75] * 4 + [np.nan] * 4)
    vector = ShotEmbedding.objects.get(shot__number=2).vector
    np.testing.assert_array_equal(vector, np.eye(2, 768)[1])


def test_deleting_a_movie_cascades(movie):
    movie.delete()
    connection.check_constraints()
    assert not any(
        model.objects.exists() for model in (Shot, ShotEmbedding, SearchIndexEntry, Track)
    )
