"""Rechecks of movies that an earlier decoder revision indexed."""

import pytest
from django.db.models.functions import Now

from analysis.core.media import DECODER_REVISION
from mediaindex.core import storage
from mediaindex.libraries.outdated import enqueue_outdated
from mediaindex.models import Job, Location, Movie
from mediaindex.playback import chunks
from mediaindex.review import decisions
from tests.support.broadcast import SILENCE, make_ambience, make_programme, write_tracks
from tests.support.jobs import run_queued_jobs
from tests.support.masters import add_master
from tests.support.numbered import build_legacy_features


@pytest.fixture
def add_legacy_master(version, tmp_path):
    """Return a function that adds an MXF file as if only its first two tracks were analysed."""

    def add_legacy_movie(name, channels):
        path = write_tracks(tmp_path / name, [[channel] for channel in channels])
        movie = add_master(path, version, {1: {"violence": 0.9}})
        features = build_legacy_features(path, [1, 2])
        storage.save_file(
            storage.get_features_name(movie.checksum, features.settings.key), features.to_bytes()
        )
        Movie.objects.filter(id=movie.id).update(
            streams=None, decoder_revision=0, sound_streams=[1, 2]
        )
        return Movie.objects.get(id=movie.id)

    return add_legacy_movie


def test_only_a_movie_with_skipped_audio_is_decoded_again(
    add_legacy_master, admin_client, admin_user
):
    correct = add_legacy_master("stereo.mxf", [make_ambience(), make_programme(), SILENCE])
    wrong = add_legacy_master("5.1.mxf", [make_ambience(), make_ambience(), make_programme()])
    unreadable = add_legacy_master("gone.mxf", [make_programme(), make_programme()])
    unreadable.path.unlink()
    scene = wrong.scenes.get()
    decisions.save_decision(scene, scene.revision, admin_user, verdict="confirmed", note="A shot")
    result_ids = {movie: movie.current_result.id for movie in (correct, wrong, unreadable)}
    edition = chunks.get_edition(wrong)
    assert admin_client.get(f"/api/movies/{wrong.id}/").json()["streams"] is None

    assert enqueue_outdated() == 3
    run_queued_jobs("index")

    assert [movie for movie, id_ in result_ids.items() if movie.current_result.id != id_] == [wrong]
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    assert list(Movie.objects.filter(decoder_revision__lt=DECODER_REVISION)) == [unreadable]
    assert enqueue_outdated() == 0
    for movie, expected in ((correct, [True, True, False]), (wrong, [True, True, True])):
        streams = admin_client.get(f"/api/movies/{movie.id}/").json()["streams"]
        assert [row["analysed"] for row in streams["sound"]] == expected
    wrong.refresh_from_db()
    assert chunks.get_edition(wrong) != edition
    assert list(wrong.scenes.filter(state="confirmed").values_list("start_s", "end_s")) == [
        scene.span
    ]


def test_one_present_location_per_movie_is_enqueued(add_legacy_master):
    movie = add_legacy_master("a.mxf", [make_programme(), make_programme()])
    copy = Location.objects.create(path="/copy.mxf", movie=movie, size_bytes=1, modified_ns=1)
    Job.objects.create(location=copy, state="done")
    Location.objects.update(missing_since=Now())
    assert enqueue_outdated() == 0
    Location.objects.update(missing_since=None)
    assert [enqueue_outdated() for _ in range(2)] == [1, 0]
    assert Job.objects.get(state="queued").priority < 0
