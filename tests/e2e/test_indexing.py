"""Real files, decoders, encoders, workers and PostgreSQL, through the command line."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.installation import is_running, wait_until

NON_UTF8_NAME = os.fsdecode(b"-caf\xe9 '100%'.MOV")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Return a clip of two 2 s shots, with audio and a start timecode."""
    path = tmp_path_factory.mktemp("clip") / "clip.mov"
    video_source = (
        "testsrc2=s=320x180:r=25:d=2[a];smptebars=s=320x180:r=25:d=2[b];[a][b]concat[out0]"
    )
    inputs = ["-f", "lavfi", "-i", video_source, "-f", "lavfi", "-i", "anoisesrc=d=4:a=0.05:seed=1"]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-timecode", "10:00:00:00", path], check=True)
    return path


def get_statuses(installation):
    return {Path(line["path"]).name: line["status"] for line in installation.run_json("status")}


def test_serve_indexes_a_directory_and_stops_cleanly(installation, clip, tmp_path):
    shutil.copy(clip, tmp_path / NON_UTF8_NAME)
    shutil.copy(clip, tmp_path / "copy.mov")
    (tmp_path / "text.mxf").write_text("not a film")

    serve = installation.start("serve", tmp_path, "--port", "0")
    serve.wait_for("The queue is empty")
    assert get_statuses(installation) == {
        NON_UTF8_NAME: "indexed",
        "copy.mov": "indexed",
        "text.mxf": "failed",
    }

    assert re.search(r"password: \S+", serve.output)
    token = installation.create_token("viewer")

    def fetch_url(url):
        return serve.request(re.sub(r"^http://[^/]+", "", url), token)

    assert fetch_url("/healthz") == fetch_url("/readyz") == b"ok\n"
    assert b"--accent" in fetch_url("/static/mediaindex/tokens.css")
    hits = installation.run_json("search", "--min-violence", "0")
    assert sorted(hit["timecode_in"] for hit in hits) == ["10:00:00:00", "10:00:02:00"]
    assert hits[0]["path"] == str(tmp_path / NON_UTF8_NAME)
    api_hits = json.loads(fetch_url("/api/search/?min_violence=0"))["results"]
    assert all(fetch_url(hit.pop("still")).startswith(b"\xff\xd8") for hit in api_hits)
    assert api_hits == hits
    if (maps := Path(f"/proc/{serve.popen.pid}/maps")).exists():
        assert "libtorch" not in maps.read_text()

    # A moved file keeps its results. The running worker processes the job.
    (tmp_path / NON_UTF8_NAME).unlink()
    (tmp_path / "copy.mov").rename(tmp_path / "moved.mov")
    process = installation.run("ingest", "--wait", tmp_path)
    assert (process.returncode, process.stdout.splitlines()[-1]) == (
        1,
        "1 indexed, 0 partial, 1 failed",
    )
    moved = [hit | {"path": str(tmp_path / "moved.mov"), "title": "moved"} for hit in hits]
    assert installation.run_json("search", "--min-violence", "0") == moved

    pids = [serve.get_subprocess_pid(), installation.get_postgres_pid()]
    assert serve.stop() == 0
    wait_until(lambda: not any(map(is_running, pids)))
    assert "Traceback" not in serve.output

    restarted = installation.start("serve", "--port", "0", "--no-worker")
    restarted.wait_for("mediaindex is at")
    assert "password" not in restarted.output
    restarted.stop()

    unused_home = installation.directory / "unused"
    process = installation.run(
        "analyze", "--json", tmp_path / "text.mxf", clip, MEDIAINDEX_HOME=str(unused_home)
    )
    failed, analysed = map(json.loads, process.stdout.splitlines())
    assert (process.returncode, failed["status"], unused_home.exists()) == (1, "failed", False)
    assert {shot["violence"] for shot in analysed["shots"]} == {hit["violence"] for hit in hits}


def test_jobs_stay_queued_while_the_encoders_are_unavailable(installation, clip, tmp_path):
    offline = {
        "MEDIAINDEX_ENCODERS_DIR": str(tmp_path),
        "HF_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    process = installation.run("ingest", "--wait", clip, **offline)
    assert process.returncode == 1
    assert "siglip2" in process.stderr
    assert get_statuses(installation) == {"clip.mov": "queued"}
