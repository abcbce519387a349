"""`mediaindex search`."""

import sys
from argparse import Namespace

from mediaindex.cli import output
from mediaindex.core.errors import UsageError
from mediaindex.exports.registry import FORMATS, ProgrammeFormat, SheetFormat
from mediaindex.search import Hit, Query, Search, SearchForm
from mediaindex.search.query import DEFAULT_LIMIT


def run_command(args: Namespace) -> int:
    if args.json and args.format not in (None, "json"):
        raise UsageError(f"--json and --format {args.format} can't both have standard output.")
    search = Search(parse_query(args))
    limit = args.limit or (None if args.format else DEFAULT_LIMIT)
    if args.format and not args.json:
        _export_hits(search, args.format, limit)
    else:
        _print_hits(search, limit, as_json=args.json)
    is_about_hits = not isinstance(FORMATS.get(args.format), SheetFormat | ProgrammeFormat)
    omissions = search.count_omitted(limit).list_omissions() if is_about_hits else []
    for message, parameter, value in omissions:
        output.print_note(f"{message} Use {_format_option(parameter)} {value} to list them.")
    if gaps := search.coverage.describe():
        output.print_note(f"Not everything could be searched. {' '.join(gaps)}")
    return 0


def parse_query(args: Namespace) -> Query:
    """Return the query of the options from `search_options`. Raise `UsageError` if invalid."""
    parameters = {name: getattr(args, name, None) for name in SearchForm.base_fields}
    form = SearchForm(parameters | {"text": " ".join(parameters["text"] or ()), "limit": None})
    if not form.is_valid():
        errors = (f"{_format_option(name)}: {texts[0]}" for name, texts in form.errors.items())
        raise UsageError(" ".join(errors))
    return form.to_query()


def _print_hits(search: Search, limit: int | None, *, as_json: bool) -> None:
    is_empty = True
    for hit in search.iter_hits(limit):
        is_empty = False
        if as_json:
            output.print_json(hit.as_json())
        else:
            output.print_line(_format_hit(hit))
    if is_empty:
        output.print_note("Nothing found.")


def _export_hits(search: Search, format_name: str, limit: int | None) -> None:
    from mediaindex.exports import formats

    export = formats.export_search(search, format_name, limit)
    if export.content_type == formats.ZIP_CONTENT_TYPE:
        if sys.stdout.isatty():
            raise UsageError(f"These hits make several files, in a zip. Add `> {export.name}`.")
        output.print_note("These hits make several files, so the output is a zip.")
    elif export.name.endswith(".xlsx") and sys.stdout.isatty():
        raise UsageError(f"A workbook can't be shown on a terminal. Add `> {export.name}`.")
    sys.stdout.buffer.writelines(export.chunks)
    sys.stdout.buffer.flush()


def _format_hit(hit: Hit) -> str:
    parts = [
        f"{hit.timecode_in} - {hit.timecode_out}",
        f"violence {output.format_cli_score(hit.violence)}",
        str(hit.path),
        f"[{concepts}]" if (concepts := hit.describe_concepts()) else "",
        hit.state if hit.state != "unreviewed" else "",
        *(f"“{line}”" for line in hit.lines),
    ]
    return "  ".join(filter(None, parts))


def _format_option(name: str) -> str:
    return "TEXT" if name == "text" else f"--{name.replace('_', '-')}"
