"""Time pages while idle browsers and stalled downloads are connected to a server of its own."""

import argparse
import re
import resource
import statistics
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import machine
from benchmarks.tables import print_table
from tests.support.connections import (
    fetch_path,
    open_idle_connection,
    open_stalled_download,
)
from tests.support.installation import Installation

CONNECTIONS_PER_BROWSER = 6
EXPORT_PATH = "/api/search/export/json/?unit=shot&min_violence=0"
TIMED_PATHS = ("/healthz", "/api/queue/", "/api/search/?concept=fire")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browsers", type=int, default=200)
    parser.add_argument("--downloads", type=int, default=50)
    parser.add_argument("--shots", type=int, default=100_000, help="in each export")
    args = parser.parse_args()
    _, file_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (file_limit, file_limit))
    print(machine.describe_machine())

    with Installation.create() as installation, ExitStack() as clients:
        _build_catalogue(installation, args.shots)
        token = installation.create_token("viewer")
        server = installation.start("serve", "--no-worker", "--port", 0)
        server.wait_for("mediaindex is at")
        port, pid = int(re.findall(r"127\.0\.0\.1:(\d+)", server.output)[0]), server.popen.pid

        def measure_stage(name: str) -> tuple[str, ...]:
            times = (_time_requests(port, path, token) for path in TIMED_PATHS)
            return name, *times, *_measure_resources(installation, pid)

        rows = [measure_stage("No other client")]
        for _ in range(args.browsers * CONNECTIONS_PER_BROWSER):
            clients.enter_context(closing(open_idle_connection(port)))
        rows.append(measure_stage(f"{args.browsers} idle browsers"))
        for _ in range(args.downloads):
            clients.enter_context(open_stalled_download(port, EXPORT_PATH, token))
        rows.append(measure_stage(f"and {args.downloads} downloads, starting"))
        _wait_until_idle(pid)
        rows.append(measure_stage(f"and {args.downloads} downloads, stalled"))
        started_at = time.perf_counter()
        size_mb = len(fetch_path(port, EXPORT_PATH, token)[1]) / 1e6
        print(f"One more export took {time.perf_counter() - started_at:.1f} s for {size_mb:.0f} MB")
    resources = ("Memory", "Temporary files", "Database connections")
    print_table(("Median and worst of 20", *TIMED_PATHS, *resources), rows)


def _build_catalogue(installation: Installation, shot_count: int) -> None:
    installation.use_in_process()
    from mediaindex.cli import runtime

    with runtime.open_installation():
        from benchmarks import catalogue

        catalogue.build_catalogue(shot_count, shots_per_movie=200)


def _time_requests(port: int, path: str, token: str) -> str:
    durations_ms = []
    for _ in range(20):
        started_at = time.perf_counter()
        status, body = fetch_path(port, path, token)
        durations_ms.append((time.perf_counter() - started_at) * 1000)
        assert status == 200, body
    return f"{statistics.median(durations_ms):.0f}, {max(durations_ms):.0f} ms"


def _measure_resources(installation: Installation, pid: int) -> tuple[str, str, str]:
    memory_kb = int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
    files = [path.stat() for path in Path(f"/proc/{pid}/fd").iterdir() if path.is_file()]
    temporary_bytes = sum(file.st_size for file in files if not file.st_nlink)
    ((connection_count,),) = installation.execute_sql(
        "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    )
    return f"{memory_kb / 1e3:.0f} MB", f"{temporary_bytes / 1e6:.0f} MB", str(connection_count)


def _wait_until_idle(pid: int) -> None:
    def read_cpu_ticks() -> int:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

    previous_ticks = -100
    while (ticks := read_cpu_ticks()) - previous_ticks > 5:
        previous_ticks = ticks
        time.sleep(2)


if __name__ == "__main__":
    main()
