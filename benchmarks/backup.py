"""Time `backup` and `verify` on many short films, relative to `cp` and `sha256sum` of their files.

    python -m benchmarks.backup --home DIR [--films N]

The catalogue is built in --home on the first run, and reused afterwards.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import machine
from benchmarks.tables import print_table
from tests.support.stored_features import add_movie_with_features

DURATION_S = 20
CHANGED_FRACTION = 0.01
# Gives each copied film its own feature file and media path.
_COMPLETE_COPIES_SQL = (
    """UPDATE mediaindex_featureset SET file = regexp_replace(
        file, '../[0-9a-f]{64}', (SELECT left(m.checksum, 2) || '/' || m.checksum
                                  FROM mediaindex_movie m WHERE m.id = movie_id))""",
    "UPDATE mediaindex_location SET path = convert_to(%(media)s || '/' || id, 'UTF8')",
)
_PROGRAM = (sys.executable, "-m", "mediaindex")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--films", type=int, default=20_000)
    args = parser.parse_args()
    os.environ["MEDIAINDEX_HOME"] = str(args.home)
    from mediaindex.cli import runtime

    with runtime.open_installation(), tempfile.TemporaryDirectory(dir=args.home.parent) as output:
        _build_catalogue(args.films, args.home / "media")
        storage_directory = args.home / "storage"
        hash_files = ("find", storage_directory, "-type", "f", "-exec", "sha256sum", "{}", "+")
        _time_process(*hash_files)  # fills the page cache
        timings = {
            "`sha256sum` of the files": _time_process(*hash_files),
            "`cp -r` of the files": _time_process("cp", "-r", storage_directory, f"{output}/copy"),
            "`verify`": _time_process(*_PROGRAM, "verify"),
            "`backup`": _time_process(*_PROGRAM, "backup", f"{output}/first"),
        }
        for _ in range(round(args.films * CHANGED_FRACTION)):
            add_movie_with_features(f"{time.time_ns()}.mxf", DURATION_S, 0)
        timings["A second `backup`"] = _time_process(*_PROGRAM, "backup", f"{output}/second")
    print(f"{machine.describe_machine()}; {args.films:,} films of {DURATION_S} s\n")
    rows = ([name, *(f"{value:.1f} s" for value in values)] for name, values in timings.items())
    print_table(("Command", "Elapsed", "Processor"), rows)


def _build_catalogue(movie_count: int, media_directory: Path) -> None:
    from django.db import connection

    from benchmarks import catalogue
    from mediaindex.core import storage
    from mediaindex.models import Job, Location, Movie

    def add_original(index: int, *_: object) -> None:
        add_movie_with_features(f"{index}.mxf", DURATION_S, index)

    def get_directory(checksum: str) -> Path:
        return storage.get_path(storage.get_filmstrip_name(checksum)).parent

    catalogue.build_catalogue(movie_count, shots_per_movie=1, add_movie=add_original)
    originals = Movie.objects.order_by("id")[: catalogue.MAX_ORIGINAL_COUNT]
    for checksum in originals.values_list("checksum", flat=True):
        for copy in range(1, movie_count // catalogue.MAX_ORIGINAL_COUNT):
            target = get_directory(hashlib.sha256(f"{checksum}{copy}".encode()).hexdigest())
            if not target.exists():
                shutil.copytree(get_directory(checksum), target)
    with connection.cursor() as cursor:
        for statement in _COMPLETE_COPIES_SQL:
            cursor.execute(statement, {"media": str(media_directory)})
        without_job = Location.objects.with_index_job().filter(index_job__isnull=True)
        Job.objects.bulk_create(Job(location=each, state="done") for each in without_job)
        cursor.execute("VACUUM ANALYZE")
    media_directory.mkdir(exist_ok=True)
    for location in Location.objects.all():
        location.path.touch()


def _time_process(*command: str | Path) -> tuple[float, float]:
    """Return the elapsed seconds, and the machine's busy seconds, which include PostgreSQL's."""
    os.sync()
    started_at, start_busy_s = time.perf_counter(), _read_busy_s()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started_at, _read_busy_s() - start_busy_s


def _read_busy_s() -> float:
    user, nice, system = Path("/proc/stat").read_text().split()[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
