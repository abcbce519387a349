"""CSV and JSON: all hits in one streamed file, in rank order."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from mediaindex.core.text import to_printable
from mediaindex.search import Hit

JSON_VERSION = 1
_COLUMNS = (
    *("hit", "title", "identifier", "collection", "year", "path", "unit"),
    *("timecode_in", "timecode_out", "start_s", "end_s", "score", "violence", "concepts"),
    *("raised_by", "not_analysed", "review", "severity", "note", "reviewer", "dialogue"),
    *("movie", "model", "incomplete", "confirmed_concepts", "suggested_concepts", "omitted"),
)
_FORMULA_PREFIXES = tuple("=+-@")


def write_json(hits: Iterable[Hit], gaps: list[str], omissions: list[str]) -> Iterator[str]:
    yield f'{{"version": {JSON_VERSION}, "incomplete": {json.dumps(gaps)}, '
    yield f'"omitted": {json.dumps(omissions)}, "hits": ['
    for index, hit in enumerate(hits):
        yield (",\n" if index else "\n") + json.dumps(hit.as_json())
    yield "\n]}\n"


def write_csv(hits: Iterable[Hit], gaps: list[str], omissions: list[str]) -> Iterator[str]:
    """Yield CSV lines. The first data row has the coverage notices, even without hits."""
    # Quote text, so that a spreadsheet that splits at semicolons can't expose a formula in a cell.
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)

    def format_row(row: dict[str, Any]) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow([format_cell(row.get(column)) for column in _COLUMNS])
        return buffer.getvalue()

    yield "\N{BYTE ORDER MARK}" + ",".join(_COLUMNS) + "\r\n"  # Excel needs the BOM for UTF-8
    notices = {"incomplete": " ".join(gaps), "omitted": " ".join(omissions)}
    for number, hit in enumerate(hits, 1):
        extra_columns = {
            "not_analysed": hit.not_analysed,
            "dialogue": " / ".join(map(str, hit.lines)),
        }
        yield format_row(hit.as_json() | extra_columns | notices | {"hit": number})
        notices = dict.fromkeys(notices, "")
    if notices["incomplete"]:
        yield format_row(notices)


def format_cell(value: object) -> object:
    """Return `value` as a CSV cell that no spreadsheet evaluates as a formula."""
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    text = value if value.isprintable() else to_printable(value.replace("\r\n", "\n"))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
