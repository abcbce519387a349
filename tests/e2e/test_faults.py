"""Fault injection against a running `serve`: kills, crashes, hangs, full disks and share errors."""

import errno
import hashlib
import itertools
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import clips
from tests.support.fuse_share import FuseShare
from tests.support.installation import copy_cluster, is_running, wait_until
from tests.support.media import run_ffmpeg

HANG_TIMEOUT_S = 8
FILE_STATE_SQL = """
    SELECT state, progress, error, attempts, movie_id, missing_since IS NOT NULL
    FROM mediaindex_location l JOIN mediaindex_job ON location_id = l.id WHERE path = %s
"""


class FaultHarness:
    """An installation with one library, and helpers that observe and pause its jobs."""

    def __init__(self, installation):
        self.installation, self.execute_sql = installation, installation.execute_sql
        self.media = installation.directory / "media"
        self.long_clip = clips.write_clip(
            installation.directory / "long.mkv", 0, duration_s=10, size="160x90"
        )
        self.clip_ids = itertools.count(1)
        clips.write_clip(self.media / "first.mp4", 0)
        self.start_server()
        installation.run_checked("library", "add", self.media)
        self.wait_until_indexed(self.media / "first.mp4")

    def start_server(self, **env):
        self.server, self.env = self.installation.start("serve", "--port", 0, **env), env
        self.server.wait_for("mediaindex is at")

    def write_unique_clip(self, path, *options):
        """Write a clip with a unique checksum, long enough to be paused during indexing."""
        title = f"title={next(self.clip_ids)}"
        run_ffmpeg("-i", self.long_clip, *(options or ("-c", "copy")), "-metadata", title, path)
        return path

    def request_scan(self):
        self.execute_sql("UPDATE mediaindex_library SET scan_asked_at = now()")

    def get_file_state(self, path):
        names = ("state", "progress", "error", "attempts", "movie", "missing")
        return dict(
            zip(
                names,
                next(iter(self.execute_sql(FILE_STATE_SQL, bytes(path))), [None] * 6),
                strict=True,
            )
        )

    def pause_subprocess_on(self, path):
        """Send SIGSTOP to the analysis subprocess while it has `path` open, and return its pid."""
        pid = self.server.get_subprocess_pid()
        wait_until(lambda: str(path) in list_open_files(pid), interval_s=0.005)
        os.kill(pid, signal.SIGSTOP)
        return pid

    def start_and_pause_job(self, name):
        path = self.write_unique_clip(self.media / name)
        self.request_scan()
        return path, self.pause_subprocess_on(path)

    def wait_until_finished(self, path):
        wait_until(lambda: self.get_file_state(path)["state"] in ("done", "failed"))
        return self.get_file_state(path)

    def wait_until_indexed(self, path, content=None):
        """Wait for the job, and assert that its movie has exactly one result and feature set."""
        file = self.wait_until_finished(path)
        assert (file["state"], file["error"]) == ("done", ""), self.server.output
        checksum = hashlib.sha256((content or path).read_bytes()).hexdigest()
        assert self.execute_sql(
            "SELECT m.id, problem FROM mediaindex_movie m"
            " JOIN mediaindex_result r ON r.movie_id = m.id"
            " JOIN mediaindex_featureset f ON f.movie_id = m.id WHERE m.checksum = %s",
            checksum,
        ) == [(file["movie"], "")]
        return file

    def get_error_messages(self, table):
        return "".join(
            text for (text,) in self.execute_sql(f"SELECT problem FROM mediaindex_{table}")
        )


def list_open_files(pid):
    with suppress(FileNotFoundError):  # a descriptor was closed during the listing
        return {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()}
    return set()


@pytest.fixture(scope="module")
def harness(new_installation):
    with new_installation(MEDIAINDEX_SETTLE_TIME="1", MEDIAINDEX_SHARE_TIMEOUT="3") as installation:
        yield FaultHarness(installation)
        assert not any("Traceback" in process.output for process in installation.processes)


@pytest.fixture(scope="module")
def share(harness):
    with FuseShare.mount_temporarily(harness.installation.directory) as share:
        clips.write_clip(share.source / "old.mp4", 1000)
        harness.installation.run_checked("library", "add", share.path)
        harness.wait_until_indexed(share.path / "old.mp4")
        yield share
        harness.installation.run_checked("library", "remove", "share")


@contextmanager
def mount_tmpfs(directory, size):
    directory.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", directory]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("only root can mount the small tmpfs that this test fills")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk(path):
    with pytest.raises(OSError, match="No space"), path.open("wb", buffering=0) as file:  # noqa: PT012
        while True:
            file.write(bytes(1 << 16))


def test_a_file_is_indexed_only_after_it_stops_growing(harness):
    content = harness.write_unique_clip(harness.installation.directory / "growing.ts").read_bytes()
    path, movie_count = (
        harness.media / "growing.ts",
        harness.execute_sql("SELECT count(*) FROM mediaindex_movie"),
    )
    with path.open("wb", buffering=0) as file:
        for part in range(50):
            file.write(content[len(content) * part // 50 : len(content) * (part + 1) // 50])
            harness.request_scan() if part == 1 else time.sleep(0.1)
    harness.wait_until_indexed(path)
    assert harness.execute_sql("SELECT count(*) - 1 FROM mediaindex_movie") == movie_count


def test_a_file_removed_during_decoding_fails_until_it_is_restored(harness):
    path, subprocess_pid = harness.start_and_pause_job("pulled.mkv")
    moved_path = path.rename(harness.installation.directory / path.name)
    os.kill(subprocess_pid, signal.SIGCONT)
    file = harness.wait_until_finished(path)
    assert (file["state"], file["error"]) == ("failed", "the file is no longer there")
    assert (file["missing"], file["movie"]) == (True, None)

    moved_path.rename(path)
    harness.request_scan()
    wait_until(lambda: not harness.get_file_state(path)["missing"])
    harness.wait_until_indexed(path)


def test_a_file_replaced_during_decoding_is_indexed_with_its_new_content(harness):
    path, subprocess_pid = harness.start_and_pause_job("replaced.mkv")
    clips.write_clip(path, 2000)
    os.kill(subprocess_pid, signal.SIGCONT)
    harness.wait_until_indexed(path)


def test_only_changed_content_is_decoded_again(harness):
    path = clips.write_clip(harness.media / "a.mp4", 3000)
    harness.request_scan()
    movie = harness.wait_until_indexed(path)["movie"]
    (stored,) = harness.installation.home.glob(
        f"storage/movies/*/{hashlib.sha256(path.read_bytes()).hexdigest()}/*.zip"
    )
    written_at = stored.stat().st_mtime_ns

    moved, copy = path.rename(harness.media / "moved.mp4"), harness.media / "copy.mp4"
    shutil.copy(moved, copy)
    harness.request_scan()
    assert (
        harness.wait_until_indexed(moved)["movie"]
        == harness.wait_until_indexed(copy)["movie"]
        == movie
    )
    assert (harness.get_file_state(path)["state"], stored.stat().st_mtime_ns) == (None, written_at)

    clips.write_clip(copy, 3001)
    harness.request_scan()
    wait_until(lambda: harness.get_file_state(copy)["movie"] != movie)
    assert (
        harness.wait_until_indexed(copy)["movie"] != harness.get_file_state(moved)["movie"] == movie
    )


def test_changing_a_librarys_audio_tracks_reindexes_the_same_movie(harness):
    path = harness.installation.directory / "tracks" / "two.mkv"
    clips.write_clip(single := path.with_name("one.mkv"), 4000)
    run_ffmpeg("-i", single, "-map", "0:v", *("-map", "0:a") * 2, "-ac", 2, "-c:v", "copy", path)
    harness.installation.run_checked("library", "add", path.parent)
    movie = harness.wait_until_indexed(path)["movie"]
    streams = "SELECT sound_streams FROM mediaindex_movie WHERE id = %s"
    assert harness.execute_sql(streams, movie) == [([1, 2],)]

    harness.installation.run_checked("library", "set", "tracks", "--sound-tracks", 2)
    assert harness.wait_until_indexed(path)["movie"] == movie
    assert harness.execute_sql(streams, movie) == [([2],)]
    assert "track 2" in harness.wait_until_finished(single)["error"]


def test_a_source_is_read_once_and_a_rescan_reads_nothing(harness, share):
    harness.write_unique_clip(
        master := share.source / "master.nut", "-t", 6, "-s", "640x480", "-c:v", "rawvideo"
    )
    harness.request_scan()
    harness.wait_until_indexed(share.path / master.name, master)
    bytes_read = share.get_bytes_read()
    assert 1 <= bytes_read[master.name] / master.stat().st_size < 1.2
    harness.installation.run_checked("library", "scan", "share")
    assert share.get_bytes_read() == bytes_read


@pytest.mark.parametrize("fault", ["EIO", "ESTALE", "unmounted"])
def test_a_share_failure_pauses_its_library_without_counting_an_attempt(harness, share, fault):
    source = harness.write_unique_clip(share.source / f"{fault}.nut", "-t", 4, "-c:v", "rawvideo")
    path = share.path / source.name
    if fault == "unmounted":
        harness.request_scan()
        subprocess_pid = harness.pause_subprocess_on(path)
        share.unmount()
        os.kill(subprocess_pid, signal.SIGCONT)
    else:
        share.set_fault(error=getattr(errno, fault), after_bytes=source.stat().st_size * 2 // 3)
        harness.request_scan()
    assert str(share.path) in wait_until(lambda: harness.get_error_messages("library"))
    wait_until(lambda: harness.get_file_state(path)["state"] == "queued")
    assert harness.installation.run("library", "scan", "share").returncode == 1
    assert harness.get_file_state(path)["attempts"] == 0
    assert not harness.get_file_state(share.path / "old.mp4")["missing"]

    share.mount() if fault == "unmounted" else share.set_fault()
    harness.request_scan()
    harness.wait_until_indexed(path, source)
    assert not harness.get_error_messages("library")


def test_a_hung_share_blocks_no_other_library(harness, share):
    share.set_fault(hang=True)
    path = clips.write_clip(harness.media / "meanwhile.mp4", 5000)
    harness.request_scan()
    assert "no answer for 3 s" in wait_until(lambda: harness.get_error_messages("library"))
    harness.wait_until_indexed(path)
    share.set_fault()
    wait_until(lambda: harness.request_scan() or not harness.get_error_messages("library"))


def test_a_full_storage_disk_pauses_the_worker_and_fails_nothing(harness):
    movie_count = harness.installation.home / "storage/movies"
    path = clips.write_clip(harness.installation.directory / "full.mp4", 6000)
    with mount_tmpfs(
        directory := movie_count / hashlib.sha256(path.read_bytes()).hexdigest()[:2], "1m"
    ):
        fill_disk(directory / "ballast")
        path = path.rename(harness.media / path.name)
        harness.request_scan()
        assert "No space left" in wait_until(lambda: harness.get_error_messages("worker"))
        assert harness.get_file_state(path)["state"] == "queued"
        (directory / "ballast").unlink()
        assert harness.wait_until_indexed(path)["attempts"] == 0, harness.server.output


def test_serve_recovers_from_a_postgresql_crash(harness):
    path, subprocess_pid = harness.start_and_pause_job("outlived.mkv")
    os.kill(harness.installation.get_postgres_pid(), signal.SIGKILL)
    os.kill(subprocess_pid, signal.SIGCONT)
    assert harness.wait_until_indexed(path)["attempts"] == 0, harness.server.output


def test_killing_serve_and_postgresql_loses_no_job_or_decision(harness):
    token = harness.installation.create_token("reviewer")
    movie = harness.get_file_state(harness.media / "first.mp4")["movie"]
    scene = {"start_s": 0, "end_s": 1, "verdict": "confirmed", "note": "kept"}
    path, subprocess_pid = harness.start_and_pause_job("interrupted.mkv")
    harness.server.request(f"/api/movies/{movie}/scenes/", token, scene)

    os.kill(harness.installation.get_postgres_pid(), signal.SIGKILL)
    harness.server.stop(signal.SIGKILL)
    os.kill(subprocess_pid, signal.SIGCONT)
    wait_until(lambda: not is_running(subprocess_pid))
    harness.start_server(
        MEDIAINDEX_HANG_TIMEOUT=str(HANG_TIMEOUT_S)
    )  # saves the next test a restart
    harness.wait_until_indexed(path)
    wait_until(lambda: not any((harness.installation.home / "scratch").iterdir()))
    assert harness.execute_sql("SELECT movie_id FROM mediaindex_scene WHERE note = 'kept'") == [
        (movie,)
    ]


def test_a_file_that_crashes_or_hangs_the_decoder_fails_without_blocking_others(harness):
    if "MEDIAINDEX_HANG_TIMEOUT" not in harness.env:
        harness.server.stop()
        harness.start_server(MEDIAINDEX_HANG_TIMEOUT=str(HANG_TIMEOUT_S))
    path, subprocess_pid = harness.start_and_pause_job("poison.mkv")
    next_path = clips.write_clip(harness.media / "poison's neighbour.mp4", 7000)
    harness.request_scan()
    for attempts, signal_number in enumerate((signal.SIGSEGV, signal.SIGKILL), 1):
        os.kill(subprocess_pid, signal_number)
        with suppress(ProcessLookupError):
            os.kill(subprocess_pid, signal.SIGCONT)
        wait_until(lambda attempts=attempts: harness.get_file_state(path)["attempts"] == attempts)
        assert signal.strsignal(signal_number) in harness.get_file_state(path)["error"]
        subprocess_pid = harness.pause_subprocess_on(path)
    expected_error = (
        f"the analysis made no progress for {HANG_TIMEOUT_S} s; set aside after 3 tries"
    )
    assert (harness.wait_until_finished(path)["state"], harness.get_file_state(path)["error"]) == (
        "failed",
        expected_error,
    )
    assert re.search(f"Failed {path}: ", harness.server.output)
    harness.wait_until_indexed(next_path)


def test_a_full_database_disk_loses_nothing(empty_installation, migrated_cluster):
    installation = empty_installation
    path = clips.write_clip(installation.directory / "a.mp4", 8000)
    with mount_tmpfs(disk := installation.home / "postgres", "150m"):
        copy_cluster(migrated_cluster, installation.home)
        worker = installation.start("worker")
        worker.wait_for("Waiting for films")
        installation.run_checked("ingest", path)
        fill_disk(disk / "ballast")
        worker.wait_for("No space left")
        # Not a query: if the failed write was to its log, PostgreSQL is down until there is space.
        assert "Finished" not in worker.output
        (disk / "ballast").unlink()
        worker.wait_for("Finished")
        assert [line["status"] for line in installation.run_json("status")] == ["indexed"]
        installation.stop()
