"""Compare indexing each file from an S3 server on loopback with indexing it from a directory."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import machine
from benchmarks.indexing import run_warm_worker
from benchmarks.tables import print_table
from tests.support import clips
from tests.support.s3 import S3Server, run_s3_server

_FIRST_URL = "s3://archive/first.mp4"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    print(f"{machine.describe_machine()}; median of {args.runs}\n")
    with tempfile.TemporaryDirectory() as directory, run_s3_server(Path(directory, "s3")) as server:
        first_clip = clips.write_clip(Path(directory, "first.mp4"), 1)
        server.client.upload_file(str(first_clip), "archive", first_clip.name)
        print_table(
            ("File", "Size", "Local", "S3", "Ratio", "Transferred over size"),
            (_measure_file(server, path, args.runs) for path in args.files),
        )


def _measure_file(server: S3Server, path: Path, runs: int) -> tuple[str, ...]:
    server.client.upload_file(str(path), "archive", path.name)
    size_bytes, start_bytes, url = (
        path.stat().st_size,
        server.sent_bytes,
        f"s3://archive/{path.name}",
    )
    direct = server.env | {"AWS_ENDPOINT_URL": server.direct_url}
    times_s = [[_time_ingest(direct, target) for target in (path, url)] for _ in range(runs)]
    local_s, s3_s = map(median, zip(*times_s, strict=True))
    _time_ingest(server.env, url)  # through the counting proxy, which takes processor time
    return (
        f"`{path.name}`",
        f"{size_bytes / 1e6:.0f} MB",
        f"{local_s:.1f} s",
        f"{s3_s:.1f} s",
        f"{s3_s / local_s:.2f}",
        f"{(server.sent_bytes - start_bytes) / size_bytes:.2f}",
    )


def _time_ingest(variables: dict[str, str], target: Path | str) -> float:
    with run_warm_worker(**variables) as installation:
        installation.run_checked("ingest", "--wait", _FIRST_URL)  # the worker imports boto3 once
        return installation.time_command("ingest", "--wait", target)


if __name__ == "__main__":
    main()
