"""Compare peak memory for indexing one file looped to 18 minutes and to three hours."""

import argparse
import re
import subprocess
import time
from pathlib import Path

from benchmarks import machine
from benchmarks.tables import print_table
from tests.support.installation import Installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("film", type=Path)
    parser.add_argument("--minutes", type=int, nargs=2, default=(18, 180))
    args = parser.parse_args()

    print(f"{machine.describe_machine()}\n")
    short, long = (_measure_peaks_mb(args.film, minutes) for minutes in args.minutes)
    print_table(
        ("Peak resident memory", *(f"{minutes} minutes" for minutes in args.minutes), "Ratio"),
        (
            (name, f"{a:.0f} MB", f"{b:.0f} MB", f"{b / a:.2f}")
            for name, a, b in zip(("Worker", "Its child", "Both"), short, long, strict=True)
        ),
    )


def _measure_peaks_mb(source_path: Path, minutes: int) -> tuple[float, float, float]:
    with Installation.create() as installation:
        path = installation.directory / "film.mkv"
        looped = (
            "-stream_loop",
            "-1",
            "-i",
            str(source_path),
            "-t",
            str(minutes * 60),
            "-c",
            "copy",
        )
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *looped, path], check=True)
        installation.run_checked("ingest", path)
        worker = installation.start("worker")
        while "Finished" not in worker.output and worker.popen.poll() is None:
            time.sleep(1)
        assert [row["status"] for row in installation.run_json("status")] == ["indexed"]
        worker_mb, subprocess_mb = (
            _read_peak_rss_mb(pid) for pid in (worker.popen.pid, worker.get_subprocess_pid())
        )
        return worker_mb, subprocess_mb, worker_mb + subprocess_mb


def _read_peak_rss_mb(pid: int) -> float:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert match
    return int(match[1]) * 1024 / 10**6


if __name__ == "__main__":
    main()
