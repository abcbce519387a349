"""Time the startup of commands, and of `serve` in an existing home up to its first page."""

import time
from statistics import median

from benchmarks import machine
from benchmarks.tables import print_table
from tests.support import clips
from tests.support.installation import Installation, wait_until

RUNS = 5


def main() -> None:
    print(f"{machine.describe_machine()}; median of {RUNS}\n")
    with Installation.create() as installation:
        installation.run_checked(
            "ingest", "--wait", clips.write_clip(installation.directory / "a.mp4", 0)
        )
        starts_s = [_time_first_page(installation) for _ in range(RUNS)]
        installation.start("serve", "--no-worker", "--port", 0).wait_for("mediaindex is at")
        rows = [
            (f"`{command}`", _time_command(installation, command))
            for command in ("--help", "status", "search --concept fire")
        ]
    rows.append(("`serve`, to the first page", median(starts_s)))
    print_table(("Command", "Seconds"), ((name, f"{elapsed_s:.2f}") for name, elapsed_s in rows))


def _time_first_page(installation: Installation) -> float:
    installation.stop()  # PostgreSQL too
    started_at = time.perf_counter()
    server = installation.start("serve", "--port", 0)
    wait_until(lambda: "mediaindex is at" in server.output, interval_s=0.02)
    server.request("/")
    elapsed_s = time.perf_counter() - started_at
    server.stop()
    return elapsed_s


def _time_command(installation: Installation, command: str) -> float:
    return median(installation.time_command(*command.split()) for _ in range(RUNS))


if __name__ == "__main__":
    main()
