"""Argument types and options shared by several commands."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from analysis.backends import to_path
from mediaindex.core.config import MAX_AUDIO_TRACK, MAX_SCAN_EVERY_MIN, parse_device


def add_subcommands(
    parser: ArgumentParser, dest: str = "action", *, required: bool = True
) -> Callable[[str, str], ArgumentParser]:
    """Return a function that adds a subcommand to `parser`, given its name and summary."""
    actions = parser.add_subparsers(dest=dest, metavar=dest.upper(), required=required)
    return lambda name, summary: actions.add_parser(name, help=summary, description=summary)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON object a line")


def add_wait(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wait", action="store_true", help="show progress, and do the work if no worker runs"
    )


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        type=_parse_device,
        metavar="D",
        help="auto, cpu, cuda or cuda:N, for the encoders; default: MEDIAINDEX_DEVICE or auto",
    )


def _parse_device(text: str) -> str:
    try:
        return parse_device(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def parse_path(text: str) -> Path:
    if not text:  # an unset shell variable must not mean the current directory
        raise ArgumentTypeError("a path can't be empty")
    return to_path(text)


def parse_port(text: str) -> int:
    return _parse_integer(text, "a port", 0, 65535)


def parse_id(text: str) -> int:
    return _parse_integer(text, "a number", 1, 2**31 - 1)


def parse_minutes(text: str) -> int:
    return _parse_integer(text, "a number of minutes", 0, MAX_SCAN_EVERY_MIN)


def parse_tracks(text: str) -> list[int]:
    parts = [] if text.lower() == "auto" else text.split(",")
    return [_parse_integer(part.strip(), "a track's number", 1, MAX_AUDIO_TRACK) for part in parts]


def _parse_integer(text: str, description: str, minimum: int, maximum: int) -> int:
    if not text.isdecimal() or not minimum <= int(text) <= maximum:
        raise ArgumentTypeError(f"{text!r} is not {description} from {minimum} to {maximum}")
    return int(text)
