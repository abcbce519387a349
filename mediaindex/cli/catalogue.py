"""`mediaindex catalogue`."""

from argparse import Namespace
from collections.abc import Iterable
from itertools import islice
from typing import Any

from analysis.core.tables import TableError
from mediaindex.cli import import_report, listings, output
from mediaindex.libraries.metadata_import import matching
from mediaindex.libraries.metadata_import.resolving import flatten_values

MAX_PRINTED_LINES = 100
_WAITING_CAUSES = {
    "unmatched": "matches no file",
    "queued": "matches a file that isn't indexed yet",
}


def run_command(args: Namespace) -> int:
    match args.action:
        case "import":
            return _import_sheet(args)
        case "films":
            return listings.print_movies(args)
        case "collections":
            return listings.print_collections(args)
        case _:
            return _list_pending_rows(args.json)


def _import_sheet(args: Namespace) -> int:
    try:
        with args.file.open("rb") as file:
            report = matching.import_sheet(file, encoding=args.encoding, dry_run=args.dry_run)
    except (OSError, TableError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        output.print_note(f"Nothing was imported from {args.file}: {cause}.")
        return 1
    import_report.print_layout(args.file, report.layout, unrecognised="kept as a detail")
    for (line, label, values), _ in report.preview_rows:
        output.print_note(f"  {line}  {label}: {_format_values(values)}")
    _print_first(
        (
            f"Line {row.line}: {row.label} {_WAITING_CAUSES[status]}."
            for row, status in report.waiting_rows
        ),
        report.waiting,
    )
    _print_first((f"Line {line}: {cause}." for line, cause in report.errors), len(report.errors))
    output.print_line(
        f"{output.format_count(report.described, 'film')} described; "
        f"{output.format_count(report.waiting, 'row')} kept for films that aren't indexed yet"
        + (import_report.DRY_RUN_SUFFIX if args.dry_run else "")
    )
    return 1 if report.errors else 0


def _list_pending_rows(as_json: bool) -> int:
    for row in matching.get_pending_rows().iterator():
        file, error = row.label or row.key, row.error_message
        if as_json:
            output.print_json({"id": row.id, "file": file, "values": row.values, "error": error})
        else:
            output.print_line(f"{file}: {_format_values(row.values)}  {error}".rstrip())
    return 0


def _print_first(lines: Iterable[str], line_count: int) -> None:
    for line in islice(lines, MAX_PRINTED_LINES):
        output.print_note(line)
    if line_count > MAX_PRINTED_LINES:
        output.print_note(f"And {line_count - MAX_PRINTED_LINES:,} more.")


def _format_values(values: dict[str, Any]) -> str:
    return ", ".join(f"{path[-1]} “{value}”" for path, value in flatten_values(values).items())
