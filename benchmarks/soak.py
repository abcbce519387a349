"""Index a library with two workers while killing processes at random, then check the catalogue."""

import argparse
import hashlib
import json
import os
import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benchmarks import machine
from tests.support import clips
from tests.support.installation import CommandProcess, Installation, wait_until

KILL_TARGETS = ("serve", "worker", "child", "PostgreSQL")
COMMANDS = {"serve": ("serve", "--port", 0), "worker": ("worker",)}
COUNT_UNFINISHED_SQL = "SELECT count(*) FROM mediaindex_job WHERE state IN ('queued', 'running')"


class WebhookHandler(BaseHTTPRequestHandler):
    """Receives the webhook deliveries."""

    paths: dict[str, str] = {}
    """Paths by message id. A delivery may be repeated, but keeps its id."""

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.paths[self.headers["webhook-id"]] = message["data"]["path"]
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args: Any) -> None:
        pass


class SoakRun:
    def __init__(self, installation: Installation, rng: random.Random) -> None:
        self.installation, self.rng = installation, rng
        self.running: dict[str, CommandProcess] = {}
        self.notes: set[str] = set()
        """The notes of the decisions that the server acknowledged."""

    def start(self, library: Path, webhook: str) -> None:
        self.token = self.installation.create_token("reviewer")
        self.installation.run_checked("webhooks", "add", webhook)
        self.installation.run_checked("library", "add", library)
        self.running = {name: self.installation.start(*args) for name, args in COMMANDS.items()}

    def count_unfinished(self) -> int:
        return self.installation.execute_sql(COUNT_UNFINISHED_SQL)[0][0]

    def wait_for_backlog(self, job_count: int) -> None:
        wait_until(lambda: self.count_unfinished() <= job_count)

    def kill(self, target: str) -> None:
        if target in COMMANDS:
            self.running[target].stop(signal.SIGKILL)
            self.running[target] = self.installation.start(*COMMANDS[target])
        elif target == "child":
            os.kill(
                self.running[self.rng.choice(sorted(COMMANDS))].get_subprocess_pid(),
                signal.SIGKILL,
            )
        else:
            self.count_unfinished()  # waits for PostgreSQL, so that the pid is current
            pid = self.installation.get_postgres_pid()
            assert pid
            os.kill(pid, signal.SIGKILL)

    def submit_review(self) -> None:
        """Add a scene to the newest movie through the API, if the server is up."""
        ((movie,),) = self.installation.execute_sql("SELECT max(id) FROM mediaindex_movie")
        note = f"review {self.rng.random()}"
        scene = {"start_s": 0, "end_s": 1, "verdict": "confirmed", "note": note}
        with suppress(OSError):
            self.running["serve"].request(f"/api/movies/{movie}/scenes/", self.token, scene)
            self.notes.add(note)

    def run_checks(self, checksums: dict[str, str], corrupt_paths: set[str]) -> list[str]:
        sql = self.installation.execute_sql
        files = {line["path"]: line for line in self.installation.run_json("status")}
        linked = sql(
            "SELECT convert_from(path, 'UTF8'), checksum FROM mediaindex_location"
            " JOIN mediaindex_movie ON movie_id = mediaindex_movie.id"
        )
        movie_counts = sql(
            "SELECT (SELECT count(*) FROM mediaindex_result WHERE movie_id = m.id),"
            " (SELECT count(*) FROM mediaindex_featureset WHERE movie_id = m.id),"
            " (SELECT count(*) = max(number) FROM mediaindex_shot WHERE movie_id = m.id)"
            " FROM mediaindex_movie m"
        )
        notes = {note for (note,) in sql("SELECT note FROM mediaindex_scene")}
        checks = {
            "every file is listed once": files.keys() == checksums.keys() | corrupt_paths,
            "every good file is indexed": all(
                files[path]["status"] == "indexed" for path in checksums
            ),
            "each under its own checksum": dict(linked) == checksums,
            "every broken file failed, with a cause": all(
                files[path]["status"] == "failed" and files[path]["error"] for path in corrupt_paths
            ),
            "each content is one film": len(movie_counts) == len(set(checksums.values())),
            "with one result, one feature set and its shots": set(movie_counts) == {(1, 1, True)},
            f"none of {len(self.notes)} reviews is lost": bool(self.notes) and self.notes <= notes,
            "each file was announced once": Counter(WebhookHandler.paths.values())
            == Counter(list(files)),
            "`verify` finds only orphans, if anything": all(
                json.loads(line)["kind"] == "orphan"
                for line in self.installation.run("verify", "--json").stdout.splitlines()
            ),
        }
        for name, passed in checks.items():
            print(f"{'ok    ' if passed else 'FAILED'} {name}")
        return [name for name, passed in checks.items() if not passed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(f"{machine.describe_machine()}; {args.files} files, two workers, seed {args.seed}\n")

    rng = random.Random(args.seed)
    listener = ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    with Installation.create(MEDIAINDEX_SETTLE_TIME="1") as installation:
        checksums, corrupt_paths = _create_media(installation.directory / "media", args.files, rng)
        soak, started_at = SoakRun(installation, rng), time.monotonic()
        soak.start(installation.directory / "media", f"http://127.0.0.1:{listener.server_port}/")
        targets = [KILL_TARGETS[index % len(KILL_TARGETS)] for index in range(args.kills)]
        rng.shuffle(targets)
        # Schedule by backlog, not time, so that every kill interrupts work on any machine.
        kill_backlogs = sorted(
            rng.sample(range(args.files // 10, args.files), args.kills), reverse=True
        )
        for target, job_count in zip(targets, kill_backlogs, strict=True):
            soak.wait_for_backlog(job_count)
            time.sleep(rng.random() / 2)
            soak.submit_review()
            print(f"kill -9 {target}, with {soak.count_unfinished()} files left", flush=True)
            soak.kill(target)
        soak.wait_for_backlog(job_count=0)
        wait_until(
            lambda: (
                not installation.execute_sql(
                    "SELECT FROM mediaindex_delivery WHERE state = 'waiting'"
                )
            )
        )
        print(f"\nFinished after {time.monotonic() - started_at:.0f} s")
        if soak.run_checks(checksums, corrupt_paths):
            sys.exit("\n".join(process.output for process in installation.processes))


def _create_media(root: Path, count: int, rng: random.Random) -> tuple[dict[str, str], set[str]]:
    """Return the checksums of valid files by path, and the corrupt paths. 10% are duplicates."""
    checksums, corrupt_paths = {}, set()
    previous_path = root
    for index in range(count):
        path = root / str(index // 20) / f"{index:03}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index % 25 == 24:
            path.write_bytes(rng.randbytes(5000))
            corrupt_paths.add(str(path))
            continue
        if index % 10 == 9:
            shutil.copy(previous_path, path)
        else:
            previous_path = clips.write_clip(path, index, rng.randint(2, 8))
        checksums[str(path)] = hashlib.sha256(path.read_bytes()).hexdigest()
    return checksums, corrupt_paths


if __name__ == "__main__":
    main()
