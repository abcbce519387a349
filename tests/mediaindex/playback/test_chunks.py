"""Playback chunks through the API, encoded by real subprocesses."""

import io
import os
import shutil
import signal

import av
import pytest

from mediaindex.models import Location
from mediaindex.playback import pool
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, read_frame_number, write_numbered


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("masters") / "a.mxf", 250, *MPEG2)


@pytest.fixture
def master(original, tmp_path, settings):
    settings.PLAYBACK_CACHE_DIR = tmp_path / "cache"
    return shutil.copy(original, tmp_path / os.fsdecode(b"caf\xe9.mxf"))


@pytest.fixture
def get_chunk(admin_client, master, version):
    movie = add_master(master, version)
    url = admin_client.get(f"/api/movies/{movie.id}/playback/").json()["url"]
    return lambda index: admin_client.get(url.format(number=index))


def read_first_frame_number(response):
    assert response.status_code == 200, response.text
    with av.open(io.BytesIO(response.content)) as container:
        return read_frame_number(next(container.decode(video=0)).to_ndarray(format="gray"))


def test_chunks_run_from_the_first_frame_to_the_last(get_chunk):
    assert [read_first_frame_number(get_chunk(index)) for index in (4, 0, 1)] == [200, 0, 50]
    assert get_chunk(5).status_code == 404
    assert "private" in get_chunk(0)["Cache-Control"]


def test_a_missing_source_is_reported_and_a_copy_is_used(get_chunk, master):
    copy = master.rename(master.with_name("copy.mxf"))
    response = get_chunk(0)
    assert response.status_code == 409
    assert ".mxf can't be played: the file is missing" in response.json()["detail"]

    original = Location.objects.values("movie_id", "size_bytes", "modified_ns").get()
    Location.objects.create(path=copy, **original)
    assert read_first_frame_number(get_chunk(0)) == 0


def test_a_changed_source_is_not_played(get_chunk, master):
    assert read_first_frame_number(get_chunk(0)) == 0
    write_numbered(master, 250, *MPEG2, first=500)
    assert "has changed since it was indexed" in get_chunk(1).json()["detail"]
    assert read_first_frame_number(get_chunk(0)) == 0


def test_the_cache_evicts_least_recently_used_chunks(get_chunk, master, settings):
    settings.PLAYBACK_CACHE_BYTES = int(len(get_chunk(0).content) * 2.6)
    for index in (1, 0, 2):
        get_chunk(index)
    cache_bytes = sum(file.stat().st_size for file in settings.PLAYBACK_CACHE_DIR.iterdir())
    assert cache_bytes <= settings.PLAYBACK_CACHE_BYTES
    master.unlink()
    assert [get_chunk(index).status_code for index in (0, 1, 2)] == [200, 409, 200]


def test_playback_works_without_a_cache(get_chunk, settings):
    settings.PLAYBACK_CACHE_DIR.write_text("not a folder")
    assert read_first_frame_number(get_chunk(1)) == 50


def test_a_process_that_hangs_or_dies_is_replaced(get_chunk, monkeypatch):
    get_chunk(0)
    del pool._idle[:-1]
    hung = pool._idle[0]._process
    hung.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(pool, "TIMEOUT_S", 0.2)
        assert "took more than" in get_chunk(1).json()["detail"]
    assert hung.returncode == -signal.SIGKILL
    assert read_first_frame_number(get_chunk(1)) == 50

    pool._idle[0]._process.kill()
    pool._idle[0]._process.wait()
    assert read_first_frame_number(get_chunk(2)) == 100
