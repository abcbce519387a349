"""`mediaindex labels`."""

from argparse import Namespace
from typing import Any

from django.core.exceptions import ValidationError

from analysis.training.labels import LabelError
from mediaindex.cli import import_report, output, waiting
from mediaindex.cli.model_helpers import CLI_USERNAME
from mediaindex.models import Job, LabelSource
from mediaindex.models.jobs import JobKind
from mediaindex.training.labels import importing, statistics


def run_command(args: Namespace) -> int:
    match args.action:
        case "import":
            return _import_labels(args)
        case "list":
            _list_sources(args.json)
        case "remove":
            if not (source := LabelSource.objects.filter(id=args.id).first()):
                raise ValidationError(f"There is no import {args.id}.")
            importing.remove_source(source)
    return 0


def _import_labels(args: Namespace) -> int:
    try:
        result = importing.import_paths(
            args.paths,
            CLI_USERNAME,
            keep_times=args.keep_times,
            encoding=args.encoding,
            dry_run=args.dry_run,
        )
    except LabelError as error:
        output.print_note(f"{error}\nNothing was imported.")
        return 1
    for name, layout in result.layouts.items():
        import_report.print_layout(name, layout, unrecognised="ignored")
    is_guess = any(each.encoding and each.encoding.is_guess for each in result.layouts.values())
    for row in result.preview_rows if args.dry_run or is_guess else ():
        output.print_note(_format_row(row))
    for note in result.notes:
        output.print_note(note)
    output.print_line(
        f"{output.format_count(result.labels, 'label')} on "
        f"{output.format_count(result.films, 'film')}"
        + (f"; {result.unchanged:,} of them were here already" if result.unchanged else "")
        + (import_report.DRY_RUN_SUFFIX if args.dry_run else "")
    )
    if args.dry_run or not args.wait:
        return 0
    waiting.wait_until_done(Job.objects.filter(kind=JobKind.READ))
    summary = statistics.count_labels()
    for file in summary["unreadable"]:
        output.print_note("Can't use {path}: {problem}".format_map(file))
    return 1 if summary["unreadable_count"] else 0


def _format_row(row: dict[str, Any]) -> str:
    span = "whole film" if row["end_s"] is None else f"{row['start_s']} to {row['end_s']} s"
    presence = "present" if row["present"] else "absent"
    parts = (
        "elsewhere" if row["is_background"] else span,
        f"{row['concept']} {presence}",
        row["tag"],
    )
    return f"  {row['film']}: {', '.join(filter(None, parts))}"


def _list_sources(as_json: bool) -> None:
    for row in statistics.list_sources().values(
        "id", "name", "format", "label_count", "film_count"
    ):
        if as_json:
            output.print_json(row)
        else:
            counts = "{label_count:>8,} labels {film_count:>7,} films"
            output.print_line(f"{{id:<4}} {{format:<10}} {counts}  {{name}}".format_map(row))
    output.print_note(
        "From review: {decisions:,} decisions, and {signed_off:,} films signed off.".format_map(
            statistics.count_labels()
        )
    )
