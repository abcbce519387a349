"""Time administrative commands on a small and a large catalogue of synthetic features."""

import argparse
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import machine
from benchmarks.tables import print_table
from tests.support.installation import Installation
from tests.support.stored_features import add_movie_with_features

MOVIE_COUNT = 12
KINDS = ("fusion", "audio-svm", "arf")
_LABEL_INTERVAL_S = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs=2, default=(1, 30), help="of each film")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    args = parser.parse_args()

    print(
        f"{machine.describe_machine()}; {MOVIE_COUNT} films, labelled every {_LABEL_INTERVAL_S} s\n"
    )
    small, large = (dict(_time_commands(minutes * 60, args.kinds)) for minutes in args.minutes)
    print_table(
        ("Seconds", *(f"{MOVIE_COUNT * minutes} minutes" for minutes in args.minutes), "Ratio"),
        (
            (
                f"`{name}`",
                *(f"{each:.1f}" for each in (elapsed_s, large[name], large[name] / elapsed_s)),
            )
            for name, elapsed_s in small.items()
        ),
    )


def _time_commands(duration_s: int, kinds: list[str]) -> Iterator[tuple[str, float]]:
    with Installation.create() as installation:
        # Django can be set up only once in a process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(_populate_catalogue, installation, duration_s).result()
        labels, backup = (
            _write_labels(installation.directory, duration_s),
            installation.directory / "copy",
        )
        server = installation.start("serve", "--no-worker", "--port", 0)
        server.wait_for("mediaindex is at")
        time_command = installation.time_command
        yield "labels import", time_command("labels", "import", labels)
        for kind in kinds:
            yield f"train --kind {kind} --wait", time_command("train", "--kind", kind, "--wait")
        yield "concepts add --wait", time_command("concepts", "add", "Kites", "a kite", "--wait")
        for name in ("csv", "edl", "otio"):
            export = ("search", "--min-violence", 0, "--limit", 10**6, "--format", name)
            yield f"search --format {name}", time_command(*export)
        yield "backup", time_command("backup", backup)
        server.stop()
        yield "restore", time_command("restore", backup, "--replace")


def _populate_catalogue(installation: Installation, duration_s: int) -> None:
    from mediaindex.cli import runtime

    installation.use_in_process()
    with runtime.open_installation():
        for index in range(MOVIE_COUNT):
            add_movie_with_features(f"{index}.mxf", duration_s, index, with_handcrafted=True)


def _write_labels(directory: Path, duration_s: int) -> Path:
    rows = (
        f"{index}.mxf,{start_s},{start_s + 3},violence,yes\n"
        for index in range(MOVIE_COUNT)
        for start_s in range(0, duration_s, _LABEL_INTERVAL_S)
    )
    path = directory / "labels.csv"
    path.write_text("".join(("file,start,end,concept,exhaustive\n", *rows)))
    return path


if __name__ == "__main__":
    main()
