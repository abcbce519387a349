"""Compare indexing many short clips through the queue with `analyze` on the same clips."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import machine
from tests.support import clips
from tests.support.installation import Installation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    print(f"{machine.describe_machine()}; {args.clips} clips of 2 s; median of {args.runs}\n")
    with tempfile.TemporaryDirectory() as directory:
        first, *paths = (
            clips.write_clip(Path(directory, f"{n}.mp4"), n) for n in range(args.clips + 1)
        )
        runs = [_time_ingest_and_analyze(first, paths) for _ in range(args.runs)]
    queue_s, analyze_s, start_s = map(median, zip(*runs, strict=True))
    print("| `ingest --wait`, running worker | `analyze` | Ratio | Without `analyze`'s start |")
    print("|--:|--:|--:|--:|")
    ratios = f"{queue_s / analyze_s:.2f} | {queue_s / (analyze_s - start_s):.2f}"
    print(f"| {queue_s:.1f} s | {analyze_s:.1f} s | {ratios} |")


def _time_ingest_and_analyze(first: Path, paths: list[Path]) -> tuple[float, float, float]:
    with Installation.create() as installation:
        time_command = installation.time_command
        installation.run_checked("ingest", first)
        worker = installation.start("worker")
        worker.wait_for("Finished")
        queue_s = time_command("ingest", "--wait", *paths)
        worker.stop()
        return (
            queue_s,
            time_command("analyze", "--json", *paths),
            time_command("analyze", "--json", first),
        )


if __name__ == "__main__":
    main()
