"""Home directories, the embedded PostgreSQL and short commands, in real processes."""

import os
import stat
from urllib.parse import quote

import psycopg
import pytest

from mediaindex.core.postgres import server


def test_commands_share_one_server_and_the_last_stops_it(empty_installation):
    # Exceeds the Unix socket path limit, and needs shell quoting.
    empty_installation.home = empty_installation.directory / ("l'été, " + "long " * 20 + "name")
    empty_installation.env["MEDIAINDEX_HOME"] = str(empty_installation.home)
    first_starts = [empty_installation.start("models", "list") for _ in range(3)]
    for process in first_starts:
        assert process.popen.wait(120) == 0, process.output
        assert "production" in process.output
    assert empty_installation.get_postgres_pid() is None
    assert stat.S_IMODE((empty_installation.home / "secret-key").stat().st_mode) == 0o600
    (version,) = empty_installation.run_json("models", "list")
    assert (version["kind"], version["stage"]) == ("fusion", "production")


def test_accounts_and_exit_statuses(installation):
    added = installation.run("users", "add", "ada")
    reset = installation.run("users", "reset-password", "ada")
    assert added.returncode == reset.returncode == 0
    assert "password: " in reset.stdout
    assert reset.stdout != added.stdout

    for args, status, message in [
        (("users", "add", "ada"), 1, "already exists"),
        (("users", "reset-password", "bob"), 1, "no such user"),
        (("ingest", installation.directory / "typo"), 1, "No such file"),
        (("search", "--concept", "kittens"), 2, "not one of blood"),
        (("search", "--min-violence", "50"), 2, "less than or equal to 1"),
        (("serve", "--port", "70000"), 2, "not a port"),
    ]:
        process = installation.run(*args)
        assert (process.returncode, process.stdout) == (status, "")
        assert message in process.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs PostgreSQL under another account")
def test_a_home_that_postgresql_cannot_access_is_rejected_and_keeps_its_mode(empty_installation):
    private_directory = empty_installation.directory / "closed"
    private_directory.mkdir(mode=0o700)
    process = empty_installation.run("status", MEDIAINDEX_HOME=str(private_directory / "home"))
    assert process.returncode == 1
    assert f"can't enter {private_directory}." in process.stderr
    assert stat.S_IMODE(private_directory.stat().st_mode) == 0o700


def test_a_failed_download_names_the_required_package_and_variable(empty_installation, tmp_path):
    process = empty_installation.run(
        "status", MEDIAINDEX_POSTGRES_DIR="", MEDIAINDEX_CONDA_CHANNEL=tmp_path.as_uri()
    )
    assert process.returncode == 1
    assert "postgresql=18" in process.stderr
    assert "MEDIAINDEX_POSTGRES_DIR" in process.stderr
    assert "Traceback" not in process.stderr


def test_an_external_database_replaces_the_embedded_one(empty_installation, tmp_path):
    socket_dir = str(server.get_socket_dir())
    url = f"postgresql://{server.USER}@/outside?host={quote(socket_dir)}&sslmode=disable"
    process = empty_installation.run("status", DATABASE_URL=url)
    assert process.returncode == 1
    assert 'database "outside" does not exist' in process.stderr

    admin = {"host": socket_dir, "user": server.USER, "autocommit": True}
    with psycopg.connect(dbname=server.DATABASE, **admin) as connection:
        connection.execute("CREATE DATABASE outside")
    (tmp_path / "a.mp4").touch()
    assert empty_installation.run("ingest", tmp_path, DATABASE_URL=url).returncode == 0
    with psycopg.connect(dbname="outside", **admin) as connection:
        assert connection.execute("SELECT count(*) FROM dramatiq.queue").fetchone() == (1,)
    assert not (empty_installation.home / "postgres").exists()


def test_help_imports_nothing_heavy(empty_installation):
    process = empty_installation.run("search", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split()[-1] for line in process.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"django", "numpy", "rich", "torch"}
    assert not empty_installation.home.exists()
