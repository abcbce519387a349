"""A library and the storage directory in S3, on a real server."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from analysis.backends import block_cache, get_backend, s3, to_path
from analysis.sources.checksum import StreamingChecksum
from analysis.sources.source import Source
from mediaindex.catalogue.discovery import DirectoryWalker
from mediaindex.subprocesses.subtitle_follower import SubtitleFollower
from tests.support import clips
from tests.support.installation import wait_until
from tests.support.media import run_ffmpeg
from tests.support.numbered import probe_features, write_numbered
from tests.support.packages import TITLE, write_imf
from tests.support.s3 import SECRET_KEY, run_s3_server

NOISE = "testsrc2=s=640x360:r=25:d={},noise=alls=60:allf=t"
LARGE_CODEC = ("-c:v", "mpeg2video", "-q:v", 2, "-g", 1)


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with run_s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def backend(s3_server, monkeypatch):
    for name, value in s3_server.env.items():
        monkeypatch.setenv(name, value)
    s3.get_s3_backend.cache_clear()
    yield get_backend("s3://archive")
    s3.get_s3_backend.cache_clear()


def test_a_listing_is_paged_and_agrees_with_stat(s3_server, backend):
    def put_object(key):
        s3_server.client.put_object(Bucket="archive", Key=key, Body=b"x")

    names = [f"a b+é/{index}.mp4" for index in range(1010)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put_object, [*(f"many/{name}" for name in names), "many-more/0.mp4"]))
    found = DirectoryWalker("s3://archive/many", {}).run().found
    assert set(found) == {f"s3://archive/many/{name}" for name in names}
    path = to_path(f"s3://archive/many/{names[0]}")
    before = backend.stat_file(str(path))
    assert found[str(path)][:2] == before[:2]

    s3_server.client.put_object(Bucket="archive", Key=f"many/{names[0]}", Body=b"y")
    assert backend.stat_file(str(path)).modified_ns != before.modified_ns
    with (
        pytest.raises(OSError, match="changed while"),
        closing(backend.open_file(str(path), before)) as file,
    ):
        file.read_at(1, 0)
    assert (path.read_bytes(), path.with_name("none.mp4").is_file()) == (b"y", False)


def test_an_archived_object_is_reported(s3_server, backend):
    for key, storage_class in (("cold/a.mp4", "GLACIER"), ("cold/b.mp4", "STANDARD")):
        s3_server.client.put_object(
            Bucket="archive", Key=key, Body=b"x", StorageClass=storage_class
        )
    found = DirectoryWalker("s3://archive/cold", {}).run().found
    assert ["Glacier" in file.refusal for file in found.values()] == [True, False]


def test_a_file_larger_than_the_cache_is_transferred_once(
    s3_server, backend, tmp_path, monkeypatch
):
    monkeypatch.setattr(block_cache, "MAX_BLOCK_COUNT", 24)
    monkeypatch.setattr(block_cache, "_MAX_READ_AHEAD_BLOCKS", 4)
    (tmp_path / "a.srt").write_text("1\n00:00:19,000 --> 00:00:19,500\nThe end\n")
    path = tmp_path / "large.mkv"
    run_ffmpeg("-f", "lavfi", "-i", NOISE.format(20), "-i", tmp_path / "a.srt", *LARGE_CODEC, path)
    s3_server.client.upload_file(path, "archive", "large.mkv")
    source, start_bytes = Source(to_path("s3://archive/large.mkv")), s3_server.sent_bytes
    checksum = StreamingChecksum(source)
    with checksum.hash_in_background() as set_position, block_cache.lead_reads():
        set_position(0)
        follower = SubtitleFollower(source)
        assert probe_features(source).duration_s == 20
    assert checksum.finish(lambda fraction: None) == hashlib.sha256(path.read_bytes()).hexdigest()
    assert [cue.text for cue in follower.wait_for_tracks(lambda: None)[0].cues] == ["The end"]
    assert path.stat().st_size > 2 * 24 * block_cache.BLOCK_BYTES
    assert s3_server.sent_bytes - start_bytes < 1.2 * path.stat().st_size


def test_a_library_and_its_storage_survive_an_outage(s3_server, new_installation, tmp_path):
    media = tmp_path / "media"
    write_imf(media / "package", write_numbered(tmp_path / "a.mkv", 100, "-c:a", "pcm_s16le"))
    clips.write_clip(media / "news" / "clip.mp4", 1)
    (media / "news/clip.en.srt").write_text("1\n00:00:00,500 --> 00:00:01,000\nGood evening\n")
    s3_server.upload_tree(media, "archive", "films")
    env = s3_server.env | {"MEDIAINDEX_SETTLE_TIME": "0"}
    with new_installation(MEDIAINDEX_STORAGE_DIR="s3://archive/storage", **env) as installation:
        server = installation.start("serve", "--port", 0)
        server.wait_for("mediaindex is at")
        token = installation.create_token("admin")

        def request_json(path):
            return json.loads(server.request(path, token))

        refused = installation.run("library", "add", f"s3://key:{SECRET_KEY}@archive/films")
        assert (refused.returncode, SECRET_KEY in refused.stderr) == (1, False)
        installation.run_checked("library", "add", "s3://archive/films", "--wait")
        assert {row["path"]: row["status"] for row in installation.run_json("status")} == {
            f"s3://archive/films/{name}": "indexed"
            for name in ("news/clip.mp4", "package/CPL.xml", "package/CPL_short.xml")
        }
        (hit,) = request_json("/api/search/?dialogue=reel+1")["results"]
        assert (hit["title"], hit["timecode_in"]) == (TITLE, "10:00:01:00")
        assert request_json("/api/search/?dialogue=evening")["results"]
        (movie,) = request_json(f"/api/movies/?title={TITLE.replace(' ', '+')}")["results"]
        assert b"moof" in server.request(f"/api/movies/{movie['id']}/playback/1.mp4", token)
        time_ms = request_json(f"/api/movies/{movie['id']}/timeline/")["stills_ms"][-1]
        assert (
            server.request(f"/api/movies/{movie['id']}/stills/{time_ms}.jpg", token)[:2]
            == b"\xff\xd8"
        )

        large = tmp_path / "large.mxf"
        run_ffmpeg("-f", "lavfi", "-i", NOISE.format(12), *LARGE_CODEC, large)
        s3_server.client.upload_file(large, "archive", "films/large.mxf")
        s3_server.kill_after_bytes = s3_server.sent_bytes + large.stat().st_size // 2
        installation.execute_sql("UPDATE mediaindex_library SET scan_asked_at = now()")
        server.wait_for("is paused until")
        assert [row["status"] for row in installation.run_json("status")].count("indexed") == 3
        s3_server.start()
        indexed_sql = "SELECT checksum, problem FROM mediaindex_movie WHERE title = 'large'"
        rows = wait_until(lambda: installation.execute_sql(indexed_sql))
        assert rows == [(hashlib.sha256(large.read_bytes()).hexdigest(), "")]

        upload = clips.write_clip(tmp_path / "upload.mp4", 2).read_bytes()
        started = server.request(
            "/api/uploads/", token, {"name": "a.mp4", "size_bytes": len(upload)}
        )
        server.request(f"/api/uploads/{json.loads(started)['id']}/?offset=0", token, upload)
        server.wait_for("Finished s3://archive/storage/uploads/")
        installation.run_checked("verify")
        installation.run_checked("backup", tmp_path / "backup")
        assert not (installation.home / "storage").exists()
        stored = b"".join(p.read_bytes() for p in (tmp_path / "backup").rglob("*") if p.is_file())
        assert upload in stored
        assert SECRET_KEY.encode() not in stored + server.output.encode()
        installation.run_checked(
            "purge", "--yes", "s3://archive/films/package", "s3://archive/storage/uploads"
        )
        assert not s3_server.list_keys(
            "archive", f"storage/movies/{movie['checksum'][:2]}/{movie['checksum']}"
        )
        assert not s3_server.list_keys("archive", "storage/uploads/")
        assert len(s3_server.list_keys("archive", "films/package/")) == 10

    with new_installation(
        cluster=None, MEDIAINDEX_STORAGE_DIR="s3://archive/restored", **env
    ) as installation:
        installation.run_checked("restore", tmp_path / "backup")
        installation.run_checked("verify")
