"""Backup, restore to an external PostgreSQL, and workers in two homes on the restored copy."""

import hashlib
import json
import os
import shutil
import signal
import socket
from contextlib import contextmanager

import psycopg
import pytest

from mediaindex.core.postgres import programs
from mediaindex.core.postgres.account import SystemAccount
from tests.support import clips
from tests.support.installation import wait_until

TABLES_SQL = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'mediaindex%%' ORDER BY 1"
# Expected to differ: transient rows, per-installation state, and paths under the storage directory.
EXCLUDED_TABLES = {
    "worker",
    "signinattempt",
    "library",
    "location",
    "upload",
    "storagetoken",
    "restorepause",
}
SCHEMA_SQL = """
    SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'mediaindex%%'
    UNION SELECT conname FROM pg_constraint
        WHERE conrelid::regclass::text LIKE 'mediaindex%%' AND contype <> 'n'
    UNION SELECT tgname || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
"""


@contextmanager
def run_external_postgres(directory):
    """Run PostgreSQL on a loopback port. Yield the URL of a non-superuser with a password."""
    # MEDIAINDEX_TEST_OUTSIDE_BIN selects the binaries of another PostgreSQL version.
    bin_dir = os.environ.get("MEDIAINDEX_TEST_OUTSIDE_BIN") or programs.find_or_install()
    account, data = SystemAccount.from_data_directory(directory / "data"), directory / "data"
    account.make_private(directory)
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    access = ("--username=dba", "--auth-local=trust", "--auth-host=scram-sha-256")
    account.run(f"{bin_dir}/initdb", "-D", data, "-E", "UTF8", "--locale=C.UTF-8", "-N", *access)
    options = f"-h 127.0.0.1 -p {port} -k {directory}"
    account.run(f"{bin_dir}/pg_ctl", "start", "-D", data, "-l", directory / "log", "-o", options)
    try:
        dba = {"host": str(directory), "port": port, "user": "dba", "autocommit": True}
        with psycopg.connect(dbname="postgres", **dba) as connection:
            connection.execute("CREATE USER media PASSWORD 'secret'")
            connection.execute("CREATE DATABASE media OWNER media")
        with psycopg.connect(dbname="media", **dba) as connection:
            connection.execute("CREATE EXTENSION vector")
        yield f"postgresql://media:secret@127.0.0.1:{port}/media"
    finally:
        account.run(f"{bin_dir}/pg_ctl", "stop", "-D", data, "-m", "immediate")


def dump_database(installation):
    return set(installation.execute_sql(SCHEMA_SQL)), {
        table: installation.execute_sql(
            f'SELECT t::text FROM {table} t ORDER BY t::text COLLATE "C"'
        )
        for (table,) in installation.execute_sql(TABLES_SQL)
        if table.removeprefix("mediaindex_") not in EXCLUDED_TABLES
    }


def get_movie_directory(installation, path):
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    return installation.directory / "storage/movies" / checksum[:2] / checksum


@pytest.fixture(scope="module")
def source(new_installation):
    """Yield a backed-up installation with movies, imported metadata, a decision and an upload."""
    with new_installation(MEDIAINDEX_SETTLE_TIME="0") as source:
        source.media, source.backup = source.directory / "media", source.directory / "backup"
        for index in range(2):
            clips.write_clip(source.media / f"{index}.mp4", index)
        (source.directory / "list.csv").write_text("File;Title\n0.mp4;L’Été\n")
        serve = source.start("serve", "--port", 0)
        source.run_checked("catalogue", "import", source.directory / "list.csv")
        token = source.create_token("admin")
        source.run_checked("library", "add", source.media, "--wait")

        content = clips.write_clip(source.directory / "sent.mp4", 2).read_bytes()
        upload = {"name": "sent.mp4", "size_bytes": len(content)}
        upload = json.loads(serve.request("/api/uploads/", token, upload))
        serve.request(f"/api/uploads/{upload['id']}/?offset=0", token, content)
        scene = {"start_s": 0, "end_s": 1, "verdict": "confirmed", "note": "a\ttab\\N\nand a line"}
        serve.request("/api/movies/1/scenes/", token, scene)
        serve.wait_for("Finished", times=3)

        source.run_checked("backup", source.backup)
        source.contents = dump_database(source)
        assert "Stop every" in source.run("restore", source.backup, "--replace").stderr
        serve.stop()
        yield source


@pytest.fixture(scope="module")
def target(source, new_installation):
    with (
        new_installation(cluster=None) as target,
        run_external_postgres(target.directory / "server") as url,
    ):
        target.env |= {
            "DATABASE_URL": url,
            "MEDIAINDEX_STORAGE_DIR": str(target.directory / "storage"),
        }
        assert "3 films" in target.run_checked("restore", source.backup)
        target.contents = dump_database(target)
        yield target
        target.stop()


@pytest.fixture(scope="module")
def workers(target):
    homes = (str(target.directory / name) for name in ("home-a", "home-b"))
    return [target.start("worker", MEDIAINDEX_HOME=home) for home in homes]


def test_a_restore_reproduces_the_schema_and_rows(source, target):
    assert target.contents == source.contents
    assert target.execute_sql("SELECT title FROM mediaindex_movie ORDER BY 1") == [
        ("1",),
        ("L’Été",),
        ("sent",),
    ]
    assert target.run_json("verify") == []
    (upload,) = (file for file in target.run_json("status") if file["path"].endswith("sent.mp4"))
    assert upload["path"].startswith(str(target.directory / "storage"))
    assert "0 to index" in target.run("library", "scan").stderr


def test_backup_and_restore_reject_unsafe_overwrites(source, target, tmp_path):
    assert "is not empty" in source.run("backup", source.backup).stderr
    assert "--replace" in target.run("restore", source.backup).stderr
    assert "not a backup" in target.run("restore", tmp_path, "--replace").stderr

    copy = shutil.copytree(source.backup, tmp_path / "copy")
    next(copy.glob("storage/models/*")).write_bytes(b"bit rot")
    assert "is damaged" in target.run("restore", copy, "--replace").stderr
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["migrations"].append(["mediaindex", "9999_later"])
    (copy / "manifest.json").write_text(json.dumps(manifest))
    assert "later release" in target.run("restore", copy, "--replace").stderr

    target.execute_sql("UPDATE mediaindex_movie SET title = 'changed since'")
    target.run_checked("restore", source.backup, "--replace")
    assert dump_database(target) == source.contents


def test_a_restored_copy_scans_nothing_until_it_is_resumed(source, target, workers):
    count_due = (
        "SELECT count(*) FROM mediaindex_library WHERE scanned_at < now() - interval '1 day'"
    )
    target.execute_sql("UPDATE mediaindex_library SET scanned_at = now() - interval '2 days'")
    for worker in workers:
        worker.wait_for("Scans and webhooks are paused")
    assert "restored copy" in target.run_checked(
        "queue"
    )  # which takes longer than a worker's polling
    assert target.execute_sql(count_due) == [(2,)]
    target.run_checked("resume")
    wait_until(lambda: target.execute_sql(count_due) == [(0,)])


def test_workers_in_two_homes_share_jobs_and_fail_over(source, target, workers):
    paths = [
        clips.write_clip(target.directory / f"more/{n}.mp4", 10 + n, duration_s=4) for n in range(6)
    ]
    target.run_checked("ingest", *paths)
    running = "SELECT count(DISTINCT worker_id) FROM mediaindex_job WHERE state = 'running'"
    wait_until(lambda: target.execute_sql(running) == [(2,)])
    subprocess_pid = workers[0].get_subprocess_pid()
    os.kill(subprocess_pid, signal.SIGSTOP)  # so that this worker keeps its job
    wait_until(
        lambda: workers[1].output.count("Finished") + workers[0].output.count("Finished") >= 5
    )
    workers[0].stop(signal.SIGKILL)
    os.kill(subprocess_pid, signal.SIGKILL)
    assert target.run_checked("ingest", "--wait", *paths) == "6 indexed, 0 partial, 0 failed\n"
    assert target.execute_sql(
        "SELECT count(*), count(DISTINCT movie_id) FROM mediaindex_result"
    ) == [(9, 9)]
    assert not list(target.directory.glob("home*/postgres"))


def test_verify_finds_and_repairs(source, target, workers):
    first, second = (
        get_movie_directory(target, source.media / f"{index}.mp4") for index in range(2)
    )
    features = next(first.glob("features-*"))
    original_content = features.read_bytes()
    features.write_bytes(original_content[:100])
    (second / "filmstrip.zip").unlink()
    orphan = shutil.copytree(first, first.with_name("0" * 64))
    next(target.directory.glob("storage/models/*")).unlink()
    next(target.directory.glob("storage/uploads/*/*/sent.mp4")).unlink()

    process = target.run("verify", "--json")
    kinds = sorted(json.loads(line)["kind"] for line in process.stdout.splitlines())
    assert (process.returncode, kinds) == (1, ["film", "film", "orphan", "source", "weights"])
    assert orphan.exists()

    target.run_checked("verify", "--repair", "--wait")
    assert (target.run_json("verify"), orphan.exists()) == ([], False)
    assert features.stat().st_size == len(original_content)
    assert target.execute_sql("SELECT movie_id FROM mediaindex_scene WHERE note LIKE 'a%%'") == [
        (1,)
    ]
