"""Time the catalogue, team and triage lists, relative to the review queue and the file list.

    python -m benchmarks.lists --home DIR [--films N]

The catalogue is built in --home on the first run, and reused afterwards.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import machine, tables

BASELINES = ("/review/", "/files/")
PAGES = (
    "/catalogue/",
    "/catalogue/?page=300&order=year",
    "/catalogue/?rating=16&column=Genre&value=genre+3",
    "/catalogue/collections/",
    "/catalogue/ratings/",
    "/review/queue/",
    "/review/team/",
    "/searches/",
    "/review/triage/",
    "/api/triage/?limit=12&assignee=benchmark",
    "/api/triage/?limit=100&assignee=benchmark",
    "/api/assignments/?assignee=benchmark",
    "/api/search/?severity=strong&rating=16",
)
SHEETS = ("/export/schedule-csv/", "/export/schedule-xlsx/")
SHOTS_PER_MOVIE = 200
_SET_DETAILS_SQL = """
UPDATE mediaindex_movie SET details = jsonb_build_object(
    'Genre', 'Genre ' || id % 11, 'Producer', 'Producer ' || id % 500, 'Rights until', '2031'
)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--films", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ["MEDIAINDEX_HOME"] = str(args.home)
    from mediaindex.cli import runtime

    with runtime.open_installation():
        _build_catalogue(args.films)
        print(f"{machine.describe_machine()}; {args.films:,} films\n")
        headings = ["Request", "Median", *(f"× `{url}`" for url in BASELINES), "Queries"]
        tables.print_table(headings, _time_requests(args.rounds))


def _build_catalogue(movie_count: int) -> None:
    from django.db import connection

    from benchmarks import catalogue
    from mediaindex import models
    from mediaindex.models.search import Unit
    from mediaindex.team import assignments, saved_searches

    def prepare_originals() -> None:
        # No list reads shots, and copying them would take most of the time.
        models.SearchIndexEntry.objects.filter(unit=Unit.SHOT).delete()
        models.Shot.objects.all().delete()
        models.SignOff.objects.update(rating=models.Rating.objects.get(name="16"))
        models.Scene.objects.filter(state="confirmed").update(severity="strong")

    catalogue.build_catalogue(
        movie_count * SHOTS_PER_MOVIE, shots_per_movie=SHOTS_PER_MOVIE, prepare=prepare_originals
    )
    if models.Assignment.objects.exists():
        return
    user = models.User.objects.get(username=catalogue.USERNAME)
    drama = models.Movie.objects.filter(collection="Drama")
    assignments.assign_movies(drama, user, user.username, reassign=False)
    for concept in ("fire", "fights", "blood"):
        saved_searches.save_search(user, concept, f"concept={concept}&unit=segment")
    with connection.cursor() as cursor:
        cursor.execute(_SET_DETAILS_SQL)
        cursor.execute("VACUUM ANALYZE")


def _time_requests(round_count: int) -> Iterator[list[object]]:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from benchmarks.catalogue import USERNAME
    from mediaindex.models import User

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username=USERNAME))

    def time_request(url: str) -> tuple[float, int]:
        started_at = time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            response = client.get(url)
            assert response.status_code == 200, url
            response.getvalue()
        return time.perf_counter() - started_at, len(queries)

    # Each round has every page, so that a change in the machine's load affects them alike.
    urls = (*BASELINES, *PAGES)
    rounds = [{url: time_request(url) for url in urls} for _ in range(round_count + 1)][1:]
    results = {url: (median(each[url][0] for each in rounds), rounds[0][url][1]) for url in urls}
    results |= {url: time_request(url) for url in SHEETS}
    for url, (elapsed_s, query_count) in results.items():
        ratios = (f"{elapsed_s / results[baseline][0]:.1f}" for baseline in BASELINES)
        yield [f"`{url}`", f"{elapsed_s * 1000:,.0f} ms", *ratios, query_count]


if __name__ == "__main__":
    main()
