"""Compare the time to index each file with that of the same work from stock parts."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from analysis.decoding.probe import probe_media
from analysis.encoders.device import Device
from benchmarks import machine
from benchmarks.tables import print_table
from tests.support import clips
from tests.support.installation import ROOT, Installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    print(f"{machine.describe_machine()}; encoders on {Device.select()}; median of {args.runs}\n")
    print_table(
        ("File", "Length", "Stock parts", "`analyze`", "Ratio", "`ingest --wait`", "Real time"),
        (_measure_file(path, args.runs) for path in args.files),
    )


@contextmanager
def run_warm_worker(**variables: str) -> Iterator[Installation]:
    """Yield an installation whose worker has loaded its encoders, and transcribes nothing."""
    with Installation.create(None, MEDIAINDEX_SPEECH_MODEL="off", **variables) as installation:
        first_clip = clips.write_clip(installation.directory / "first.mp4", 0)
        installation.run_checked("ingest", first_clip)
        worker = installation.start("worker")
        worker.wait_for("Finished")
        yield installation
        worker.stop()


def _measure_file(path: Path, runs: int) -> tuple[str, ...]:
    """Return a table row. Runs are interleaved, so that drift in CPU speed affects all equally."""
    times_s = [(_time_stock_parts(path), *_time_mediaindex(path)) for _ in range(runs)]
    stock_s, ingest_s, analyze_s = map(median, zip(*times_s, strict=True))
    duration_s = probe_media(path).declared_s or 0
    return (
        f"`{path.name}`",
        *(f"{seconds:.0f} s" for seconds in (duration_s, stock_s, analyze_s)),
        f"{stock_s / analyze_s:.1f}",
        f"{ingest_s:.0f} s",
        f"{duration_s / ingest_s:.1f} times",
    )


def _time_mediaindex(path: Path) -> tuple[float, float]:
    """Return the seconds of `ingest --wait` and of `analyze`."""
    with run_warm_worker() as installation:
        ingest_s = installation.time_command("ingest", "--wait", path)
        return ingest_s, installation.time_command("analyze", "--json", path)


def _time_stock_parts(path: Path) -> float:
    started_at = time.perf_counter()
    command = [sys.executable, "-m", "benchmarks.stock", str(path)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    return time.perf_counter() - started_at


if __name__ == "__main__":
    main()
