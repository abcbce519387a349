"""The top-level argument parser. It has no slow imports, so that `--help` is fast."""

from argparse import ArgumentParser

from mediaindex import __version__
from mediaindex.cli import compliance_options, model_options, operation_options, search_options
from mediaindex.cli.arguments import (
    add_device,
    add_json,
    add_subcommands,
    add_wait,
    parse_path,
    parse_port,
)
from mediaindex.core.oidc_config import split_group_names

ROLES = ("viewer", "reviewer", "ingester", "admin")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mediaindex",
        description="Index film and broadcast libraries, and find their violent scenes.",
        epilog="Exit status: 0 done, 1 some input failed, 2 wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"mediaindex {__version__}")
    parser.set_defaults(needs_database=True, runs_until_stopped=False, wait=False)
    add_command = add_subcommands(parser, "command")

    serve = add_command("serve", "Run the database, a worker and the pages, and index PATHs.")
    serve.add_argument(
        "paths", nargs="*", type=parse_path, metavar="PATH", help="files and folders"
    )
    serve.add_argument("--host", default="127.0.0.1", metavar="H", help="default: %(default)s")
    serve.add_argument(
        "--port", default=8000, type=parse_port, metavar="N", help="default: %(default)s"
    )
    serve.add_argument("--no-worker", action="store_true", help="leave the work to others")
    serve.set_defaults(runs_until_stopped=True)

    ingest = add_command("ingest", "Queue files and folders for indexing.")
    ingest.add_argument("paths", nargs="+", type=parse_path, metavar="PATH")
    add_wait(ingest)

    worker = add_command("worker", "Scan libraries and index queued films until stopped.")
    worker.set_defaults(runs_until_stopped=True)

    add_json(add_command("status", "List every file and how far it has got."))

    search_options.add_arguments(
        add_command("search", "Find violent scenes, or shots by what they show.")
    )

    analyze = add_command("analyze", "Analyse video, sound or still files, with no database.")
    analyze.add_argument("files", nargs="+", metavar="FILE")
    analyze.add_argument("--tracks", action="store_true", help="add the scores over time")
    analyze.add_argument("--transcript", action="store_true", help="add the transcribed speech")
    analyze.set_defaults(needs_database=False)
    add_json(analyze)
    for runs_encoders in (serve, worker, analyze):
        add_device(runs_encoders)

    _add_purge_arguments(add_command("purge", "Erase films and uploads, and keep an audit record."))
    compliance_options.add_commands(add_command)
    operation_options.add_commands(add_command)
    _add_user_actions(add_command("users", "Manage accounts, their roles and their API tokens."))
    model_options.add_commands(add_command)
    return parser


def _add_purge_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=parse_path, metavar="PATH", help="files and folders"
    )
    parser.add_argument("--reason", default="", metavar="TEXT", help="for the audit record")
    parser.add_argument("--dry-run", action="store_true", help="only list what would be purged")
    parser.add_argument("--yes", action="store_true", help="don't ask first on a terminal")
    parser.add_argument(
        "--readmit", action="store_true", help="let purged files at PATHs be indexed again"
    )


def _add_user_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add = add_action("add", "Create an account and print its password.")
    set_role = add_action("set-role", "Change what an account may do.")
    set_groups = add_action("set-groups", "Change which limited libraries an account sees.")
    reset = add_action("reset-password", "Print a new password for an account.")
    for subparser in (
        add,
        set_role,
        set_groups,
        reset,
        add_action("token", "Print a new API token for an account."),
    ):
        subparser.add_argument("name", metavar="NAME")
    set_groups.add_argument("groups", type=split_group_names, metavar="A,B", help="'' for none")
    add.add_argument("--role", choices=ROLES, default="viewer", help="default: %(default)s")
    set_role.add_argument("role", choices=ROLES, metavar="ROLE", help=", ".join(ROLES))
