"""Argument parsers for the library, queue, catalogue, webhook and maintenance commands."""

from argparse import ArgumentParser
from collections.abc import Callable

from mediaindex.cli.arguments import (
    add_json,
    add_subcommands,
    add_wait,
    parse_id,
    parse_minutes,
    parse_path,
    parse_tracks,
)
from mediaindex.cli.compliance_options import add_catalogue_actions
from mediaindex.core.oidc_config import split_group_names

type AddCommand = Callable[[str, str], ArgumentParser]


def add_commands(add_command: AddCommand) -> None:
    _add_library_actions(
        add_command("library", "Manage the folders that are scanned on a schedule.")
    )
    _add_queue_actions(add_command("queue", "Show or steer the queue."))
    _add_catalogue_actions(
        add_command("catalogue", "List films and collections, and import a spreadsheet.")
    )
    _add_webhook_actions(
        add_command("webhooks", "Manage the addresses that hear of each finished film.")
    )

    backup = add_command("backup", "Copy the database and the storage folder into a new folder.")
    backup.add_argument("directory", type=parse_path, metavar="FOLDER")
    backup.add_argument("--no-uploads", action="store_true", help="leave uploaded media out")
    backup.add_argument("--full", action="store_true", help="share no file with the last backup")

    restore = add_command("restore", "Put a backup into an empty home or database.")
    restore.add_argument("directory", type=parse_path, metavar="FOLDER")
    restore.add_argument("--replace", action="store_true", help="lose the catalogue that is here")
    restore.set_defaults(needs_database=False)  # it opens its own connection

    resume = add_command("resume", "Start the scans and webhooks that a restore has paused.")
    resume.add_argument("activity", nargs="?", choices=["scans", "webhooks"], help="default: both")

    verify = add_command("verify", "Find what is missing, damaged or orphaned.")
    verify.add_argument("--repair", action="store_true", help="mend what can be mended")
    verify.add_argument("--quick", action="store_true", help="check sizes, and read no file")
    add_wait(verify)
    add_json(verify)


def _add_library_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add = add_action("add", "Add a folder or s3://bucket/prefix, and scan it.")
    add.add_argument("path", type=parse_path, metavar="FOLDER")
    add_json(add_action("list", "List each library and how far it has got."))
    scan = add_action("scan", "Scan one library, or all, now.")
    scan.add_argument("library", nargs="?", metavar="NAME")
    scan.add_argument(
        "--force", action="store_true", help="believe a folder that looks like an absent share"
    )
    set_parser = add_action("set", "Change a library's settings.")
    for subparser in (
        set_parser,
        add_action("pause", "Neither scan nor index a library."),
        add_action("resume", "Carry on with a paused library."),
        add_action("remove", "Take a library's films out of the catalogue."),
    ):
        subparser.add_argument("library", metavar="NAME")
    set_parser.add_argument(
        "--path", type=parse_path, metavar="FOLDER", help="where the files are now"
    )
    for editor in (add, set_parser):
        editor.add_argument("--name", help="default: the folder's")
        editor.add_argument(
            "--every",
            dest="scan_every_min",
            type=parse_minutes,
            metavar="MINUTES",
            help="between scans; default: 15, and 0 is never",
        )
        editor.add_argument(
            "--sound-tracks", type=parse_tracks, metavar="N,N", help="the programme sound, or auto"
        )
        editor.add_argument(
            "--groups",
            type=split_group_names,
            metavar="A,B",
            help="limit it to these groups and the admins; '' opens it to everyone",
        )
        editor.add_argument(
            "--transcribe",
            choices=("auto", "always", "off"),
            help="default: auto, which is the films without subtitles",
        )
    add_wait(add)
    add_wait(scan)


def _add_queue_actions(parser: ArgumentParser) -> None:
    add_json(parser)
    add_action = add_subcommands(parser, required=False)
    add_action("pause", "Start no more jobs.")
    add_action("resume", "Start jobs again.")
    for name, summary, nargs in (
        ("retry", "Queue failed files again: those at or under PATHs, or all.", "*"),
        ("cancel", "Cancel the unfinished files at or under PATHs.", "+"),
        ("next", "Put the queued files at or under PATHs first.", "+"),
    ):
        add_action(name, summary).add_argument(
            "paths", nargs=nargs, type=parse_path, metavar="PATH"
        )


def add_import_options(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of a text file, as in cp1250; default: detected")
    parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")


def _add_catalogue_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    sheet = add_action("import", "Read a CSV or xlsx file.")
    sheet.add_argument("file", type=parse_path, metavar="FILE")
    add_import_options(sheet)
    add_json(add_action("waiting", "List the rows that have reached no film."))
    add_catalogue_actions(add_action)


def _add_webhook_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add = add_action("add", "Add an address, and print its secret.")
    add.add_argument("url", metavar="URL")
    add.add_argument(
        "--event",
        dest="events",
        action="append",
        metavar="TYPE",
        help="repeat for several; default: film.indexed and film.failed",
    )
    add_json(add_action("list", "List each address and its messages."))
    for name, summary in (
        ("test", "Send a test message now."),
        ("resend", "Send again every message that hasn't arrived."),
        ("remove", "Remove an address and its messages."),
    ):
        add_action(name, summary).add_argument("id", type=parse_id, metavar="ID")
