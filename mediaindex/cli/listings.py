"""`mediaindex catalogue films` and `mediaindex catalogue collections`."""

from argparse import Namespace

from mediaindex.catalogue.editing import EDITABLE_FIELDS
from mediaindex.cli import output
from mediaindex.cli.search import parse_query
from mediaindex.review import clearance
from mediaindex.search import selection


def print_movies(args: Namespace) -> int:
    movies = selection.filter_movies(parse_query(args)).select_related("sign_off__rating")
    for movie in movies.order_by("title", "id").iterator():
        rating = clearance.get_rating(movie)
        if args.json:
            names = ("id", *EDITABLE_FIELDS, "duration_s", "details")
            values = {name: getattr(movie, name) for name in names}
            output.print_json(values | {"rating": rating and rating.name})
        else:
            output.print_line(f"{movie.id:<7} {rating or '-'!s:<10} {movie.title}")
    return 0


def print_collections(args: Namespace) -> int:
    for totals in clearance.sum_totals_by_collection(selection.filter_movies(parse_query(args))):
        if args.json:
            output.print_json(
                {
                    "name": totals.collection,
                    "films": totals.movie_count,
                    "hours": totals.hours,
                    "cleared": totals.cleared_count,
                    "ratings": dict(totals.ratings),
                }
            )
        else:
            output.print_line(
                f"{totals.collection or '(no collection)':<30} {totals.movie_count:>6,} films"
                f" {totals.hours:>8.1f} h {totals.cleared_percent:>4}% cleared"
            )
    return 0
