"""Parsing of user-supplied tables: CSV with any common separator, or an .xlsx workbook."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, NamedTuple

from analysis.core import workbooks
from analysis.core.errors import AnalysisError
from analysis.core.text_encoding import DecodingError, Encoding, decode_text
from analysis.core.workbooks import MAX_CELLS, WorkbookLimitError

MAX_BYTES = 100 * 10**6
MAX_ROWS = 1_048_576  # as in Excel
MAX_COLUMNS = 500
MAX_HEADING_CHARACTERS = 200
MAX_ROW_CHARACTERS = 10**6
MAX_HEADER_LINE = 50
SEPARATORS = ",;\t|"

# The accepted headings of each known column, in order of preference.
type Synonyms = Mapping[str, Iterable[str]]
_END = "\x03"
_PHYSICAL_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")


class TableError(AnalysisError):
    """A file is malformed, or lacks the required columns."""


class TableRow(NamedTuple):
    line: int
    cells: dict[str, str]
    """The cells that are not blank, under the caller's name for the column or else its heading."""


class TableColumn(NamedTuple):
    heading: str
    field: str | None
    """The caller's name for it, if it was recognised."""


class TableLayout(NamedTuple):
    """How a file was interpreted."""

    encoding: Encoding | None
    """None for a workbook."""
    columns: list[TableColumn]


@dataclass(frozen=True)
class Table:
    headings: dict[str, str]
    """Each column's heading as written, under the name that rows use."""
    rows: list[TableRow]
    layout: TableLayout


class _Line(NamedTuple):
    number: int
    cells: dict[int, str]
    """Those that are not blank, by column index."""
    width: int


def read_table(
    file: IO[bytes],
    columns: Synonyms,
    required_columns: Collection[str],
    encoding: str | None = None,
) -> Table:
    """Return the table whose header has one of `required_columns`, skipping any title rows."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TableError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError("this is an old or locked Excel file; save it as .xlsx or CSV")
    header = _HeaderMatcher(columns, required_columns)
    try:
        table = (
            _from_workbook(data, header)
            if data.startswith(b"PK\x03\x04")
            else _from_text(*decode_text(data, encoding), header)
        )
    except (DecodingError, WorkbookLimitError) as error:
        raise TableError(str(error)) from error
    if table is None:
        expected = ", ".join(repr(next(iter(columns[name]))) for name in required_columns)
        raise TableError(f"no header with one of the columns {expected} was found")
    return table


def normalise_heading(heading: str) -> str:
    """Remove case, accents, spaces and punctuation, so that `File Name` matches `file_name`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading).casefold())


class _HeaderMatcher:
    def __init__(self, columns: Synonyms, required_columns: Collection[str]) -> None:
        self._synonyms = {
            name: [*map(normalise_heading, others)] for name, others in columns.items()
        }
        self._needed = set(required_columns)

    def find_best(self, lines: Iterable[_Line]) -> tuple[tuple[int, int], int] | None:
        """Return the best header's rank and line number. A title row may also match a heading."""
        rated = (
            ((len(known), len(cells)), number)
            for number, cells, _ in lines
            if self._needed & (known := self._match_columns(cells)).keys()
        )
        return max(rated, key=lambda found: found[0], default=None)

    def parse_table(
        self, lines: Iterator[_Line], header_line: int, encoding: Encoding | None
    ) -> Table:
        """`encoding` is None for a workbook, whose rows may have remarks beside the table."""
        _, headings, width = next(line for line in lines if line.number == header_line)
        names = self._assign_names(headings)
        rows = []
        for number, cells, _ in _check_size(lines):
            if encoding and max(cells) >= width:
                raise TableError(
                    f"line {number} has more cells than the header; "
                    "a value that holds the separator must be in quotes"
                )
            if cells != headings:  # joined files repeat their header
                named = {names[index]: text for index, text in cells.items() if index in names}
                rows.append(TableRow(number, named))
        columns = [
            TableColumn(headings[index], name if name in self._synonyms else None)
            for index, name in names.items()
        ]
        by_name = {name: headings[index] for index, name in names.items()}
        return Table(by_name, rows, TableLayout(encoding, columns))

    def _match_columns(self, cells: dict[int, str]) -> dict[str, int]:
        first_cells = list(islice(cells.items(), MAX_COLUMNS))
        indexes = {normalise_heading(cell): index for index, cell in reversed(first_cells)}
        return {
            name: found[0]
            for name, synonyms in self._synonyms.items()
            if (found := [indexes[synonym] for synonym in synonyms if synonym in indexes])
        }

    def _assign_names(self, headings: dict[int, str]) -> dict[int, str]:
        if max(headings) >= MAX_COLUMNS:
            raise TableError(f"the table has more than {MAX_COLUMNS} columns")
        if max(map(len, headings.values())) > MAX_HEADING_CHARACTERS:
            raise TableError(f"a heading has more than {MAX_HEADING_CHARACTERS} characters")
        known = {index: name for name, index in self._match_columns(headings).items()}
        names: dict[int, str] = {}
        for index, heading in headings.items():
            is_taken = heading in self._synonyms or heading in names.values()
            names[index] = known.get(index) or (f"{heading} ({index + 1})" if is_taken else heading)
        return names


def _check_size(lines: Iterator[_Line]) -> Iterator[_Line]:
    """Raise `TableError` past a limit. A workbook can repeat a long string at no cost in size."""
    cell_count = character_count = 0
    for line in lines:
        cell_count += len(line.cells)
        character_count += sum(map(len, line.cells.values()))
        if cell_count > MAX_CELLS:
            raise TableError(f"the table has more than {MAX_CELLS:,} cells")
        if character_count > MAX_BYTES:
            raise TableError(f"the table has more than {MAX_BYTES:,} characters")
        yield line


def _from_text(text: str, encoding: Encoding, header: _HeaderMatcher) -> Table | None:
    """Parse `text` with the separator that gives the best header."""
    _check_row_count(max(text.count("\n"), text.count("\r\n") or text.count("\r")))
    found = [
        (best, separator)
        for separator in SEPARATORS
        if (
            best := header.find_best(
                islice(_split_rows(text, separator, strict=False), MAX_HEADER_LINE)
            )
        )
    ]
    if not found:
        return None
    (_, line), separator = max(found, key=lambda option: option[0][0])
    return header.parse_table(_split_rows(text, separator, strict=True), line, encoding)


def _split_rows(text: str, separator: str, *, strict: bool) -> Iterator[_Line]:
    """Yield the rows that are not blank."""
    number, row_length = 1, 0

    def iterate_lines() -> Iterator[str]:
        nonlocal row_length
        for match in _PHYSICAL_LINE.finditer(text):
            row_length += len(match[0])
            if row_length > MAX_ROW_CHARACTERS:
                raise TableError(f"line {number} has more than {MAX_ROW_CHARACTERS:,} characters")
            yield match[0]
        yield _END  # only an open quote consumes this; csv's strict mode rejects too much

    reader = csv.reader(iterate_lines(), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell over 128 kB
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            if any(cells) and (filled := _drop_blank_cells(enumerate(cells))):
                yield _Line(number, filled, len(cells))
            number, row_length = reader.line_num + 1, 0
    if strict:
        raise TableError(
            f"line {number} has a quote that is never closed, or a cell that is too long"
        )


def _from_workbook(data: bytes, header: _HeaderMatcher) -> Table | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
            tables = {
                sheet.title: header.parse_table(_iter_sheet_lines(sheet), best[1], encoding=None)
                for sheet in workbooks.load_visible_sheets(data)
                if (best := header.find_best(islice(_iter_sheet_lines(sheet), MAX_HEADER_LINE)))
            }
    except AnalysisError:
        raise
    except Exception as error:  # openpyxl's errors share no base class
        raise TableError("this is not an .xlsx workbook, or it is damaged") from error
    filled = [title for title, table in tables.items() if table.rows]
    if len(filled) > 1:
        names = " and ".join(map(repr, filled))
        raise TableError(f"the sheets {names} each hold such a table; save one at a time")
    return tables[filled[0]] if filled else next(iter(tables.values()), None)


def _iter_sheet_lines(sheet: Any) -> Iterator[_Line]:
    """Yield the rows that are not blank."""
    for number, cells in enumerate(workbooks.iterate_rows(sheet, MAX_COLUMNS + 1), 1):
        _check_row_count(number)
        if cells and (filled := _drop_blank_cells(cells.items())):
            yield _Line(number, filled, max(filled) + 1)


def _check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise TableError(f"the table has more than {MAX_ROWS:,} rows")


def _drop_blank_cells(cells: Iterable[tuple[int, str]]) -> dict[int, str]:
    return {index: text for index, cell in cells if cell and (text := _clean_cell(cell))}


def _clean_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\ufeff\u200b\0"))
