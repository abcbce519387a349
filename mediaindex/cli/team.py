"""`mediaindex team`."""

from argparse import Namespace
from dataclasses import asdict

from django.db.models import QuerySet

from mediaindex.accounts.users import get_user_by_name
from mediaindex.cli import identity, output
from mediaindex.cli.search import parse_query
from mediaindex.core.errors import UsageError
from mediaindex.models import Movie
from mediaindex.review.recall import estimate_recall
from mediaindex.search import Query, Search, selection
from mediaindex.team import assignments, workload


def run_command(args: Namespace) -> int:
    match args.action:
        case "status":
            _print_workload(args.json)
        case "queue":
            _print_queue(args.user, args.json)
        case "assign":
            _assign_movies(args)
        case "unassign":
            count = assignments.unassign_movies(_select_movies(args))
            output.print_line(f"{output.format_count(count, 'film')} unassigned")
        case "recall":
            _print_recall(args.json)
    return 0


def _select_movies(args: Namespace) -> QuerySet[Movie]:
    query = parse_query(args)
    if query == Query() and not args.all:
        raise UsageError("Give a filter such as --film or --collection, or --all for every film.")
    return selection.select_movies(Search(query))


def _assign_movies(args: Namespace) -> None:
    due = assignments.DueDate(due_on=args.due) if args.due else assignments.DueDate()
    movies, assignee = _select_movies(args), get_user_by_name(args.user)
    assigned_count, skipped_count = assignments.assign_movies(
        movies, assignee, identity.get_username(), reassign=args.reassign, **due
    )
    output.print_line(f"{output.format_count(assigned_count, 'film')} assigned to {assignee}")
    if skipped_count:
        skipped = output.format_count(skipped_count, "film")
        output.print_note(f"Left {skipped} with someone else. --reassign takes those too.")


def _print_workload(as_json: bool) -> None:
    _, people, collections = workload.sum_workload()
    for group, rows in (("person", people), ("collection", collections)):
        for name, totals in rows.items():
            if as_json:
                output.print_json({group: name or None} | asdict(totals))
            else:
                output.print_line(
                    f"{name or f'(no {group})':<30} {totals.films:>6,} films left"
                    f" {totals.hours:>8.1f} h {totals.scenes:>7,} scenes"
                    f" {totals.overdue:>5,} overdue {totals.signed:>6,} signed off"
                )


def _print_queue(name: str, as_json: bool) -> None:
    queue = assignments.list_open_assignments().filter(assignee=get_user_by_name(name))
    for movie_id, title, due_on in queue.values_list("movie", "movie__title", "due_on").iterator():
        due = due_on and due_on.isoformat()
        if as_json:
            output.print_json({"movie": movie_id, "title": title, "due_on": due})
        else:
            output.print_line(f"{movie_id:<7} {due or '':<10}  {title}")


def _print_recall(as_json: bool) -> None:
    for estimate in estimate_recall():
        if as_json:
            output.print_json(estimate._asdict())
            continue
        figures = (
            "no violence is known yet"
            if estimate.recall is None
            else f"{estimate.recall:.0%} (95% interval {estimate.low:.0%} to {estimate.high:.0%})"
        )
        movies = output.format_count(estimate.movie_count, "film")
        output.print_line(f"{estimate.model}: {figures}, on {movies}")
