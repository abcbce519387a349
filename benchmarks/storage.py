"""Index the given files, and print the storage and database size per hour of media."""

import argparse
from pathlib import Path

from tests.support.installation import Installation

PARTS = {"Features": "features-*", "Filmstrip": "filmstrip.zip", "Full-size stills": "stills/*"}
DATABASE_BYTES = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND starts_with(relname, 'mediaindex_')
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args()

    with Installation.create() as installation:
        installation.start("serve", "--no-worker", "--port", 0).wait_for("mediaindex is at")
        ((empty_bytes,),) = installation.execute_sql(DATABASE_BYTES)
        installation.run_checked("ingest", "--wait", *(path.resolve() for path in args.paths))
        ((full_bytes,),) = installation.execute_sql(DATABASE_BYTES)
        ((movie_count, hours, shot_count),) = installation.execute_sql(
            "SELECT count(*), sum(duration_s) / 3600, (SELECT count(*) FROM mediaindex_shot)"
            " FROM mediaindex_movie"
        )
        movies_directory = installation.home / "storage/movies"
        sizes = {
            name: sum(path.stat().st_size for path in movies_directory.glob(f"*/*/{pattern}"))
            for name, pattern in PARTS.items()
        } | {"Database, with its indexes": int(full_bytes - empty_bytes)}

    print(
        f"{movie_count} films, {hours * 60:.1f} minutes, {shot_count / hours:,.0f} shots an hour\n"
    )
    print("| Part | MB an hour |\n|---|--:|")
    for name, size_bytes in (*sizes.items(), ("All", sum(sizes.values()))):
        print(f"| {name} | {size_bytes / hours / 10**6:.1f} |")


if __name__ == "__main__":
    main()
