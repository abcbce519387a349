"""Clips and reels, rendered by the job from files with numbered frames."""

import io
from datetime import timedelta

import av
import numpy as np
import pytest
from django.utils import timezone

from mediaindex.clips import files
from mediaindex.cuts import editing
from mediaindex.jobs.lifecycle import JobFailedError
from mediaindex.maintenance.clips import verify_clips
from mediaindex.models import Clip, Job, Movie
from mediaindex.purging.erasure import purge_target
from mediaindex.purging.targets import PurgeTarget
from mediaindex.review import second_pass
from mediaindex.team import assignments, saved_searches
from tests.support.compliance import get_reviewer, review_movie
from tests.support.jobs import run_queued_jobs
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, read_frame_number, write_numbered
from tests.support.review_client import ReviewClient

pytestmark = pytest.mark.media


@pytest.fixture
def movie(version, tmp_path):
    options = (*MPEG2, "-timecode", "10:00:00:00", "-c:a", "pcm_s24le")
    return add_master(
        write_numbered(tmp_path / "a.mxf", 150, *options), version, {1: {"violence": 0.9}}
    )


@pytest.fixture
def vic(movie):
    return ReviewClient("vic", movie, "viewer")


def render_clip(client, **order):
    clip = client.post("/api/clips/", **order).json()
    assert client.client.get(f"/api/clips/{clip['id']}/file/").status_code == 409
    run_queued_jobs("clip")
    return client.client.get(client.get(f"/api/clips/{clip['id']}/")["url"]).getvalue()


def decode_clip(data):
    """Return the grey pictures, the times of the clicks, and the chapter titles."""
    with av.open(io.BytesIO(data)) as container:
        decoded = list(container.decode(video=0, audio=0))
        codecs = [stream.cctx.name for stream in container.streams[:2]]
        titles = [chapter["metadata"]["title"] for chapter in container.chapters()]
    assert codecs == ["h264", "aac"]
    greys = [f.to_ndarray(format="gray") for f in decoded if isinstance(f, av.VideoFrame)]
    samples = np.concatenate([f.to_ndarray()[0] for f in decoded if isinstance(f, av.AudioFrame)])
    loud_s = np.flatnonzero(abs(samples) > 0.25) / 48_000
    return greys, loud_s[np.diff(loud_s, prepend=-1) > 0.2].tolist(), titles


def test_a_clip_has_exactly_its_frames_in_sync_and_can_show_their_timecode(vic, movie):
    order = {"movie": movie.id, "start_s": 31 / 25, "end_s": 77 / 25, "timecode": True}
    greys, clicks_s, _ = decode_clip(render_clip(vic, **order))
    assert list(map(read_frame_number, greys)) == list(range(31, 77))
    assert clicks_s == pytest.approx([0.26, 1.26], abs=0.003)
    # The master is plain grey there. Frames 31 and 56 differ in the seconds, and 32 in the frames.
    first, second, later = (greys[index][150:].astype(int) for index in (0, 1, 25))
    assert first.min() < 30 < 200 < first.max()
    frames_x, seconds_x = (np.nonzero(abs(first - each) > 80)[1] for each in (second, later))
    assert seconds_x.max() < frames_x.min()


def test_a_reel_keeps_each_movies_frames_and_rate(vic, version, tmp_path):
    path = write_numbered(tmp_path / "b.mp4", 60, rate="30000/1001", first=500)
    add_master(path, version, {0: {"violence": 0.7}})
    greys, clicks_s, titles = decode_clip(render_clip(vic, search=""))
    assert vic.get("/api/search/")["results"][1]["timecode_out"] == "00:00:01:29"
    assert list(map(read_frame_number, greys)) == [*range(50, 100), *range(500, 559)]
    assert clicks_s == pytest.approx([0.5, 1.5, 2.5, 3.5], abs=0.003)
    assert titles == ["a 10:00:02:00", "b 00:00:00:00"]
    assert np.ptp(greys[0][150:]) < 10


def test_a_clips_file_is_verified_expired_and_purged(vic, movie):
    greys, *_ = decode_clip(render_clip(vic, cut=review_movie(movie, "strong").id))
    assert list(map(read_frame_number, greys)) == [*range(50), *range(100, 150)]
    path = files.get_path(Clip.objects.get())
    assert list(verify_clips()) == []
    stray = path.rename(path.with_stem("stray"))
    missing, orphan = verify_clips()
    assert (missing.kind, orphan.subject) == ("clip", str(stray))
    missing.repair()
    assert Clip.objects.get().job.state == "queued"

    stray.rename(path)
    Job.objects.filter(kind="clip").update(finished_at=timezone.now() - timedelta(days=8))
    files.delete_expired_clips()
    assert (Clip.objects.exists(), path.exists()) == (False, False)

    vic.post("/api/clips/", scene=movie.scenes.get().id)
    (path := files.get_path(Clip.objects.get())).touch()
    second_pass.start_pass(movie)
    editing.save_cut(editing.load_cut(movie), 0, get_reviewer())
    assignments.assign_movies(Movie.objects.all(), get_reviewer(), "eve", reassign=False)
    saved_searches.save_search(get_reviewer(), "Everything", "")
    purge_target(PurgeTarget.from_movie(movie), "eve")
    assert (Movie.objects.exists(), Job.objects.exists(), path.exists()) == (False, False, False)


def test_bad_orders_and_changed_masters_are_refused_with_their_cause(vic, movie):
    for order, cause in (
        ({"movie": movie.id, "start_s": 5, "end_s": 60}, "lie within 10:00:00:00 to 10:00:06:00"),
        ({"movie": movie.id}, "Give scene"),
        ({"search": "concept=fire"}, "nothing to render"),
        ({"search": "colour=red"}, "not a search parameter"),
    ):
        assert cause in vic.post("/api/clips/", **order).text
    clip = vic.post("/api/clips/", scene=movie.scenes.get().id).json()
    bob = ReviewClient("bob", movie)
    assert bob.client.delete(f"/api/clips/{clip['id']}/").status_code == 403
    assert bob.get("/api/clips/")["results"] == []
    movie.path.touch()
    with pytest.raises(JobFailedError, match="has changed since it was indexed"):
        run_queued_jobs("clip")
