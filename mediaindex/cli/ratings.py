"""`mediaindex ratings`."""

from argparse import Namespace

from mediaindex.cli import output
from mediaindex.cli.lookup import get_movie
from mediaindex.models import Rating
from mediaindex.ratings import manage
from mediaindex.review.summary import ReviewSummary

_FIELDS = ("min_age", "earliest_slot", "max_severity", "forbidden_concepts", "max_minutes")


def run_command(args: Namespace) -> int:
    fields = {name: getattr(args, name) for name in _FIELDS if name in args}
    match args.action:
        case "list":
            for rating in Rating.objects.all():
                _print_rating(rating, as_json=args.json)
        case "add":
            _print_rating(manage.add_rating(name=args.name, **fields))
        case "edit":
            rating = manage.get_rating(args.name)
            name = args.rename or rating.name
            _print_rating(manage.update_rating(rating, rating.revision, name=name, **fields))
        case "remove":
            manage.delete_rating(manage.get_rating(args.name))
        case "propose":
            _print_proposal(args.film, as_json=args.json)
    return 0


def _print_rating(rating: Rating, *, as_json: bool = False) -> None:
    if as_json:
        values = {name: getattr(rating, name) for name in ("name", *_FIELDS)}
        output.print_json(values | {"earliest_slot": rating.earliest_slot and rating.slot_label})
        return
    rules = [
        f"severity up to {rating.max_severity}",
        *(f"no {name}" for name in rating.forbidden_concepts),
        *([] if rating.max_minutes is None else [f"at most {rating.max_minutes:g} min"]),
    ]
    output.print_line(f"{rating.name:<12} {rating.slot_label:<9} {', '.join(rules)}")


def _print_proposal(movie_id: int, *, as_json: bool) -> None:
    proposal = ReviewSummary(get_movie(movie_id)).proposal
    if as_json:
        output.print_json(proposal._asdict() | {"rating": proposal.rating and proposal.rating.name})
        return
    output.print_line(f"rating: {proposal.rating or 'none fits'}")
    output.print_line(f"advisory: {proposal.advisory}")
    for sentence in (*proposal.reasons, *proposal.warnings):
        output.print_line(sentence)
