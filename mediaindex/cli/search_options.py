"""Arguments of `mediaindex search`. `SearchForm` validates them, as it does for the page."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from mediaindex.exports.registry import FORMATS


class StoreOnce(Action):
    """Like argparse's "store" action, but reject a repeated option with a different value."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, option: str | None = None
    ) -> None:
        if getattr(args, self.dest) not in (None, value):
            raise ArgumentError(self, "give one value, not several")
        setattr(args, self.dest, value)


def add_arguments(parser: ArgumentParser) -> None:
    add_filters(parser)
    _add_output_arguments(parser)


def add_filters(parser: ArgumentParser) -> None:
    parser.register("action", None, StoreOnce)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what the picture shows")
    parser.add_argument("--like", metavar="SHOT", help="shots that look like this one")
    parser.add_argument("--dialogue", metavar="WORDS", help='in one line: a b, "a b", a OR b, pre*')
    parser.add_argument("--unit", metavar="U", help="segment, shot or film")

    scores = parser.add_argument_group(
        "scores", "Repeat an option for several concepts. NAME:0.8 gives one its own score."
    )
    for option, quantifier in (("concept", "all of"), ("any", "any of"), ("none", "none of")):
        scores.add_argument(
            f"--{option}", action="append", metavar="NAME", help=f"{quantifier} these"
        )
    scores.add_argument("--min-score", metavar="X", help="for each concept; default: 0.5")
    scores.add_argument(
        "--not-analysed", action="append", metavar="NAME", help="with no score for it, or in part"
    )
    scores.add_argument("--min-violence", metavar="X", help="0 to 1; under 0.5, hits are shots")
    scores.add_argument("--max-violence", metavar="X")
    scores.add_argument("--min-length", metavar="SECONDS")
    scores.add_argument("--max-length", metavar="SECONDS")
    scores.add_argument(
        "--review",
        action="append",
        metavar="STATE",
        help="unreviewed, confirmed, acceptable, rejected or all",
    )
    scores.add_argument("--saved", metavar="ID", help="only the new hits of this saved search")
    scores.add_argument("--since", metavar="N", help="with --saved, the generation last seen")
    scores.add_argument("--severity", action="append", metavar="S", help="mild, moderate or strong")
    add_movie_filters(parser)


def add_movie_filters(parser: ArgumentParser) -> None:
    movies = parser.add_argument_group("films", "Accents and letter case don't matter.")
    movies.add_argument("--film", metavar="ID", help="one film, by its number")
    movies.add_argument("--title", metavar="WORDS")
    movies.add_argument("--identifier", metavar="ID")
    movies.add_argument("--collection", metavar="NAME")
    movies.add_argument("--year", metavar="YEAR")
    movies.add_argument("--min-year", metavar="YEAR")
    movies.add_argument("--max-year", metavar="YEAR")
    movies.add_argument("--signed-off", metavar="yes|no")
    movies.add_argument("--rating", action="append", metavar="NAME", help="any of these, or none")
    movies.add_argument("--assignee", metavar="USER")
    movies.add_argument("--assigned", metavar="yes|no")
    movies.add_argument(
        "--detail", action="append", metavar="COLUMN=VALUE", help="of an imported column"
    )


def _add_output_arguments(parser: ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    output.add_argument(
        "--limit", type=parse_limit, metavar="N", help="default: 50, or every hit with --format"
    )
    output.add_argument(
        "--cutoff", metavar="yes|no", help="whether TEXT and --like end at 1,000 hits; default: yes"
    )
    output.add_argument(
        "--format", type=str.lower, choices=FORMATS, metavar="F", help=", ".join(FORMATS)
    )
    output.add_argument("--json", action="store_true", help="write one JSON object a line")


def parse_limit(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return min(int(text), 10**15)  # clamp to PostgreSQL's bigint range
