"""Time the first scan of a library of many files, and a scan that finds nothing changed."""

import argparse
import os
from pathlib import Path

from benchmarks import machine
from tests.support.installation import Installation

SUFFIXES = (".mxf", ".mov", ".mp4", ".mxf", ".wav")
SIZE_BYTES = 10**9  # sparse files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    args = parser.parse_args()

    print(f"{machine.describe_machine()}; {args.files:,} files, {args.per_folder:,} to a folder\n")
    with Installation.create() as installation:
        paths = _create_sparse_files(installation.directory / "media", args.files, args.per_folder)
        # Keep PostgreSQL running, with no worker to open the files.
        installation.start("serve", "--no-worker", "--port", 0).wait_for("mediaindex is at")

        def measure_command(*command: object) -> tuple[float, int]:
            for path in paths:
                os.utime(path, ns=(0, path.stat().st_mtime_ns))  # any read updates atime
            elapsed_s = installation.time_command(*command)
            return elapsed_s, sum(path.stat().st_atime_ns > 0 for path in paths)

        print("| Whole command | Time | Files read from |\n|---|--:|--:|")
        for name, command in (
            ("`library add`", ("library", "add", installation.directory / "media")),
            ("`library scan`, nothing changed", ("library", "scan")),
            ("`status`", ("status",)),
        ):
            elapsed_s, read_count = measure_command(*command)
            print(f"| {name} | {elapsed_s:.1f} s | {read_count:,} |", flush=True)
        (library,) = installation.run_json("library", "list")
        assert library["files"] == library["waiting"] == args.files, library
    print("\nA new MXF file has its first 128 bytes read, to tell whether it is OP-Atom.")


def _create_sparse_files(root: Path, count: int, files_per_directory: int) -> list[Path]:
    paths = []
    for index in range(count):
        directory = (
            root
            / f"series {index // files_per_directory // 20}"
            / f"season {index // files_per_directory}"
        )
        if index % files_per_directory == 0:
            directory.mkdir(parents=True)
        paths.append(directory / f"Programme {index:06}{SUFFIXES[index % len(SUFFIXES)]}")
        with paths[-1].open("wb") as file:
            file.truncate(SIZE_BYTES + index)
    return paths


if __name__ == "__main__":
    main()
