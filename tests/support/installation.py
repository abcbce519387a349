"""Runs the `mediaindex` command in subprocesses with a temporary home, for tests and benchmarks."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg

from mediaindex.core.postgres import server

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 600  # the first run downloads the encoders
CLUSTER_PATH = Path("postgres/cluster")
_ISOLATED_VARIABLES = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "MEDIAINDEX_STORAGE_DIR")


def wait_until[T](condition: Callable[[], T], interval_s: float = 0.25) -> T:
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition not met within {TIMEOUT_S} s"
        time.sleep(interval_s)
    return result


def is_running(pid: int) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def copy_cluster(cluster: Path, home: Path) -> None:
    (home / CLUSTER_PATH).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", cluster, home / CLUSTER_PATH], check=True)  # with its owner


class CommandProcess:
    def __init__(self, command: list[str], env: dict[str, str], log: Path) -> None:
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(command, env=env, cwd="/", stdout=file, stderr=file)

    @property
    def output(self) -> str:
        return self.log.read_text()

    def wait_for(self, text: str, times: int = 1) -> None:
        wait_until(lambda: self.output.count(text) >= times or self.popen.poll() is not None)
        assert self.output.count(text) >= times, self.output

    def get_subprocess_pid(self) -> int:
        """Return the pid of the analysis subprocess, waiting until it has started."""
        command = ["pgrep", "-P", str(self.popen.pid), "-f", r"mediaindex\.subprocesses [0-9]"]
        return int(
            wait_until(lambda: subprocess.run(command, capture_output=True, check=False).stdout)
        )

    def request(self, path: str, token: str = "", body: object = None) -> bytes:
        """GET `path` from this server, or PUT a bytes `body`, or POST any other as JSON."""
        if not (address := re.search(r"http://127\.0\.0\.1:\d+", self.output)):
            raise ConnectionRefusedError
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(address[0] + path, headers=headers)
        if isinstance(body, bytes):
            request.method, request.data = "PUT", body
        elif body is not None:
            request.data = json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=60) as response:
            return response.read()

    def stop(self, signal_number: int = signal.SIGINT) -> int:
        self.popen.send_signal(signal_number)
        return self.popen.wait(60)


class Installation:
    def __init__(self, directory: Path, env: dict[str, str]) -> None:
        self.directory = directory
        self.home = directory / "home"
        self.processes: list[CommandProcess] = []
        self.env = {
            name: value for name, value in os.environ.items() if name not in _ISOLATED_VARIABLES
        }
        self.env |= {"MEDIAINDEX_HOME": str(self.home), "PYTHONPATH": str(ROOT), **env}

    @classmethod
    @contextmanager
    def create(cls, cluster: Path | None = None, **env: str) -> Iterator[Self]:
        directory = Path(tempfile.mkdtemp(prefix="mediaindex-"))
        directory.chmod(0o711)
        installation = cls(directory, env)
        try:
            if cluster:
                copy_cluster(cluster, installation.home)
            yield installation
        finally:
            installation.stop()
            shutil.rmtree(directory)

    def stop(self) -> None:
        for process in self.processes:
            process.stop()
        if pid := self.get_postgres_pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)
            wait_until(lambda: not is_running(pid))

    def migrate(self) -> None:
        subprocess.run([sys.executable, ROOT / "manage.py", "migrate"], env=self.env, check=True)

    def run(self, *args: object, **env: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self._build_command(args),
            env=self.env | env,
            cwd="/",
            capture_output=True,
            errors="backslashreplace",  # an export may be a zip
            timeout=3 * TIMEOUT_S,
            check=False,
        )

    def run_checked(self, *args: object, **env: str) -> str:
        process = self.run(*args, **env)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def time_command(self, *args: object) -> float:
        started_at = time.perf_counter()
        self.run_checked(*args)
        return time.perf_counter() - started_at

    def use_in_process(self) -> None:
        """Point this process's environment at this installation, before Django is set up."""
        for name in _ISOLATED_VARIABLES:
            os.environ.pop(name, None)
        os.environ["MEDIAINDEX_HOME"] = str(self.home)

    def run_json(self, *args: object) -> list[Any]:
        return [json.loads(line) for line in self.run_checked(*args, "--json").splitlines()]

    def start(self, *args: object, **env: str) -> CommandProcess:
        log = self.directory / f"{len(self.processes)}.log"
        self.processes.append(CommandProcess(self._build_command(args), self.env | env, log))
        return self.processes[-1]

    def create_token(self, role: str) -> str:
        """Create a user with `role`, and return an API token for it."""
        self.run_checked("users", "add", f"the-{role}", "--role", role)
        return self.run_checked("users", "token", f"the-{role}").split()[-1]

    def execute_sql(self, query: str, *parameters: object) -> list[Any]:
        """Return the rows of `query`. Retries while PostgreSQL is unavailable."""
        socket_directory = self.home / "postgres/run"
        address = (
            self.env.get("DATABASE_URL")
            or f"host={socket_directory} user={server.USER} dbname={server.DATABASE}"
        )

        def try_query() -> list[list[Any]]:
            with suppress(psycopg.OperationalError), psycopg.connect(address) as connection:
                cursor = connection.execute(query, parameters)
                return [cursor.fetchall() if cursor.description else []]
            return []

        return wait_until(try_query)[0]

    def get_postgres_pid(self) -> int | None:
        with suppress(FileNotFoundError, IndexError):
            return int((self.home / CLUSTER_PATH / "data/postmaster.pid").read_text().split()[0])
        return None

    @staticmethod
    def _build_command(args: tuple[object, ...]) -> list[str]:
        return [sys.executable, "-m", "mediaindex", *map(str, args)]
