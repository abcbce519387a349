"""Start and stop the embedded server, which runs while any command holds a shared lock."""

import fcntl
import hashlib
import logging
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import make_conninfo

from mediaindex.core import config, home
from mediaindex.core.errors import SetupError
from mediaindex.core.postgres import programs
from mediaindex.core.postgres.account import SystemAccount

logger = logging.getLogger(__name__)

USER = "mediaindex"
DATABASE = "postgres"
PORT = 5432  # used only in the socket's file name
START_TIMEOUT_S = 600  # recovery after a crash can be long
STALE_PROCESS_TIMEOUT_S = 15
_MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
SETTINGS = {
    "listen_addresses": "",
    # An eighth of the memory. A scan of a table over a quarter of this size is never cached.
    "shared_buffers": f"{min(max(_MEMORY_MB // 8, 256), 4096)}MB",
    "work_mem": "32MB",
    "maintenance_work_mem": "256MB",
    "random_page_cost": "1.1",
    "jit": "off",
}


def get_socket_dir() -> Path:
    """Return a directory in the home if its path is valid for a socket, and otherwise in /tmp."""
    in_home = _get_postgres_dir() / "run"
    if re.fullmatch(r"[\w./-]{1,85}", str(in_home), re.ASCII):
        return in_home
    return Path("/tmp") / f"mediaindex-{hashlib.sha256(bytes(in_home)).hexdigest()[:16]}"


@contextmanager
def run_server() -> Iterator[None]:
    with home.get_lock_path("postgres-users").open("w") as users:
        try:
            with home.lock_exclusively("postgres"):
                fcntl.flock(users, fcntl.LOCK_SH)
                _ensure_started()
            yield
        finally:
            with home.lock_exclusively("postgres"):
                try:
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    pass  # another command still needs it
                else:
                    _stop_server()
                fcntl.flock(users, fcntl.LOCK_UN)


def restart_if_stopped() -> None:
    """Restart the server if it has exited. Call this inside `run_server`."""
    with home.lock_exclusively("postgres"):
        _ensure_started()


def _get_postgres_dir() -> Path:
    return config.get_home_dir() / "postgres"


def _get_data_dir() -> Path:
    return _get_postgres_dir() / "cluster" / "data"


def _probe_server() -> int:
    conninfo = make_conninfo(host=str(get_socket_dir()), port=PORT, user=USER, dbname=DATABASE)
    return pq.PGconn.ping(conninfo.encode())


def _ensure_started() -> None:
    account = SystemAccount.from_data_directory(_get_data_dir())
    _get_postgres_dir().mkdir(exist_ok=True)
    # Check ownership before connecting, so that another user's socket in /tmp is never used.
    account.make_private(get_socket_dir())

    deadline = time.monotonic() + START_TIMEOUT_S
    while (ping_status := _probe_server()) == pq.Ping.REJECT and time.monotonic() < deadline:
        time.sleep(0.1)  # the server is starting up or shutting down
    if ping_status == pq.Ping.OK:
        return

    _get_postgres_dir().chmod(0o711)
    account.check_access(_get_postgres_dir())
    bin_dir = programs.find_or_install()
    account.check_access(bin_dir)
    account.make_private(_get_data_dir().parent)
    if not _get_data_dir().exists():
        _create_cluster(account, bin_dir)
    # A killed server's backends take a moment to exit, and block a new server until they do.
    deadline = time.monotonic() + STALE_PROCESS_TIMEOUT_S
    while cause := _try_start(account, bin_dir):
        if not re.search("already exists|still in use", cause) or time.monotonic() > deadline:
            raise SetupError(f"PostgreSQL did not start:\n{cause}")
        time.sleep(0.5)


def _create_cluster(account: SystemAccount, bin_dir: Path) -> None:
    logger.info("Creating the database in %s", _get_data_dir())
    staging = _get_data_dir().with_name("unfinished")
    shutil.rmtree(staging, ignore_errors=True)
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    completed = account.run(
        bin_dir / "initdb",
        f"--pgdata={staging}",
        f"--username={USER}",
        "--encoding=UTF8",
        f"--locale={locale}",
        "--auth-local=trust",  # the socket directory's mode restricts access
        "--auth-host=reject",
    )
    if completed.returncode:
        raise SetupError(f"PostgreSQL could not create its data folder:\n{completed.stdout}")
    staging.rename(_get_data_dir())


def _try_start(account: SystemAccount, bin_dir: Path) -> str | None:
    """Start the server. Return None on success, or the error output."""
    settings = SETTINGS | {"port": PORT, "unix_socket_directories": get_socket_dir()}
    options = shlex.join(f"--{name}={value}" for name, value in settings.items())
    log = _get_data_dir().with_name("server.log")
    if log.exists():
        log.replace(log.with_name("server.previous.log"))
    completed = account.run(
        bin_dir / "pg_ctl",
        "start",
        f"--pgdata={_get_data_dir()}",
        f"--log={log}",
        f"--options={options}",
        f"--timeout={START_TIMEOUT_S}",
    )
    if completed.returncode == 0:
        return None
    return completed.stdout + (log.read_text(errors="replace")[-2000:] if log.exists() else "")


def _stop_server() -> None:
    if (_get_data_dir() / "postmaster.pid").exists() and _probe_server() != pq.Ping.NO_RESPONSE:
        pg_ctl = programs.find_or_install() / "pg_ctl"
        SystemAccount.from_data_directory(_get_data_dir()).run(
            pg_ctl, "stop", f"--pgdata={_get_data_dir()}", "--mode=fast"
        )
    with suppress(OSError):
        get_socket_dir().rmdir()
