"""Argument parsers for the rating, cut, clip and team commands, and for catalogue listings."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import date, time

from mediaindex.cli import search_options
from mediaindex.cli.arguments import add_json, add_subcommands, parse_id, parse_path

type AddParser = Callable[[str, str], ArgumentParser]

SEVERITY_LIMITS = ("none", "mild", "moderate", "strong")


def add_commands(add_command: AddParser) -> None:
    _add_rating_actions(add_command("ratings", "Manage the house ratings, and propose one."))
    _add_cut_arguments(add_command("cut", "Show a film's cut version, or propose one."))
    _add_clip_actions(add_command("clip", "Render a range, a cut version or a reel as MP4."))
    _add_team_actions(add_command("team", "Assign films, and show what is left to review."))


def add_catalogue_actions(add_action: AddParser) -> None:
    for name, summary in (
        ("films", "List the films, with their ratings."),
        ("collections", "List the collections, with their hours and the share that is cleared."),
    ):
        parser = add_action(name, summary)
        parser.register("action", None, search_options.StoreOnce)
        search_options.add_movie_filters(parser)
        add_json(parser)


def _add_rating_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add_json(add_action("list", "List the ratings and their rules."))
    add = add_action("add", "Add a rating.")
    edit = add_action("edit", "Change a rating. What is left out stays as it is.")
    for subparser in (add, edit, add_action("remove", "Remove a rating that no film has.")):
        subparser.add_argument("name", metavar="NAME")
    edit.add_argument("--rename", metavar="NAME")
    for subparser in (add, edit):
        subparser.argument_default = SUPPRESS
        add_option = subparser.add_argument
        add_option("--min-age", type=int, required=subparser is add, metavar="N")
        add_option("--earliest-slot", type=_parse_slot, metavar="HH:MM", help="or any")
        add_option("--max-severity", choices=SEVERITY_LIMITS)
        add_option("--max-minutes", type=_parse_minutes, metavar="X", help="or any")
        add_option(
            "--forbid",
            dest="forbidden_concepts",
            type=lambda text: list(filter(None, map(str.strip, text.split(",")))),
            metavar="CONCEPTS",
            help="with commas between them",
        )
    propose = add_action("propose", "Give the rating that a film's confirmed scenes call for.")
    propose.add_argument("film", type=parse_id, metavar="FILM")
    add_json(propose)


def _add_cut_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("film", type=parse_id, metavar="FILM")
    parser.add_argument("--rating", metavar="NAME", help="propose a cut for this rating")
    parser.add_argument("--handle", type=float, metavar="SECONDS", help="default: 0.5")
    parser.add_argument("--no-snap", action="store_true", help="don't move ends to shot changes")
    add_json(parser)


def _add_clip_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    span = add_action("range", "Render a film from one timecode to another.")
    cut = add_action("cut", "Render a film's cut version.")
    scene = add_action("scene", "Render a scene.")
    reel = add_action("reel", "Render the hits of a search, best first.")
    for subparser in (span, cut, scene, reel):
        subparser.add_argument("file", type=parse_path, metavar="FILE", help="the MP4 to write")
        subparser.add_argument("--timecode", action="store_true", help="burn the timecode in")
        subparser.set_defaults(wait=True)
    for subparser in (span, cut):
        subparser.add_argument("film", type=parse_id, metavar="FILM")
    span.add_argument("start", metavar="IN", help="a timecode, or seconds")
    span.add_argument("end", metavar="OUT", help="the first frame after the clip")
    scene.add_argument("scene", type=parse_id, metavar="SCENE")
    search_options.add_filters(reel)
    reel.add_argument("--limit", type=search_options.parse_limit, metavar="N", help="the best N")


def _add_team_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add_json(add_action("status", "Show what is left, by person and by collection."))
    queue = add_action("queue", "List a reviewer's films, earliest due date first.")
    assign = add_action("assign", "Assign the films of a search.")
    unassign = add_action("unassign", "Take the films of a search from their assignees.")
    for subparser in (queue, assign):
        subparser.add_argument("user", metavar="USER")
    add_json(queue)
    assign.add_argument("--due", type=_parse_date, metavar="YYYY-MM-DD")
    assign.add_argument("--reassign", action="store_true", help="also those that others have")
    for subparser in (assign, unassign):
        subparser.add_argument("--all", action="store_true", help="allow a search with no filter")
        search_options.add_filters(subparser)
    add_json(add_action("recall", "Show each model version's recall, from the second passes."))


def _parse_slot(text: str) -> time | None:
    try:
        return None if text == "any" else time.strptime(text, "%H:%M")
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time like 21:00, or any") from None


def _parse_minutes(text: str) -> float | None:
    try:
        return None if text == "any" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, or any") from None


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date like 2027-03-31") from None
