"""Sparse access to the sheets of an .xlsx workbook, within limits on its size."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from functools import partial
from typing import Any

from analysis.core.errors import AnalysisError

MAX_UNPACKED_BYTES = 1000 * 10**6
MAX_CELLS = 10**7
MAX_CELLS_PER_ROW = 16_384  # as in Excel
# Spreadsheet programs' XML compresses about 10 to 1. Far higher ratios are repeated empty markup.
MAX_COMPRESSION_RATIO = 100
_RATIO_CHECKED_ABOVE_BYTES = 2 * 10**6
_CHUNK_BYTES = 1 << 16
_CELL_TAG = re.compile(rb"<(?:\w+:)?c[\s/>]")
_ROW_TAG = re.compile(rb"<(?:\w+:)?row[\s/>]")


class WorkbookLimitError(AnalysisError):
    """A workbook exceeds one of the limits above."""


def load_visible_sheets(data: bytes) -> list[Any]:
    """Check the limits first: openpyxl builds an object for every cell of a row, empty or not."""
    from openpyxl import load_workbook  # slow to import, and most commands never need it

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(data))
        _check_cell_counts(archive)
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def iterate_rows(sheet: Any, column_count: int) -> Iterator[dict[int, str]]:
    """Yield each row's values by column index, for the first `column_count` columns."""
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # many programs state them wrongly
    for cells in sheet.iter_rows():
        yield {
            cell.column - 1: _format_cell(cell)
            for cell in cells[:column_count]
            if cell is not EMPTY_CELL and cell.value is not None
        }


def _check_unpacked_size(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise WorkbookLimitError(f"the workbook unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
    if unpacked_bytes > max(_RATIO_CHECKED_ABOVE_BYTES, packed_bytes * MAX_COMPRESSION_RATIO):
        raise WorkbookLimitError(
            f"the workbook unpacks to over {MAX_COMPRESSION_RATIO} times its size; "
            "delete its empty rows and columns, or save it as CSV"
        )


def _check_cell_counts(archive: zipfile.ZipFile) -> None:
    """Count cell tags without parsing. A row is measured by the whole chunks that lie inside it."""
    total_count = 0
    for info in archive.infolist():
        if info.filename.endswith("calcChain.xml"):  # it has cell tags but no rows, and isn't read
            continue
        row_cell_count = 0
        with archive.open(info) as part:
            for chunk in iter(partial(part.read, _CHUNK_BYTES), b""):
                cell_count = len(_CELL_TAG.findall(chunk))
                total_count += cell_count
                row_cell_count = 0 if _ROW_TAG.search(chunk) else row_cell_count + cell_count
                if row_cell_count > MAX_CELLS_PER_ROW:
                    raise WorkbookLimitError(f"a row has more than {MAX_CELLS_PER_ROW:,} cells")
                if total_count > MAX_CELLS:
                    raise WorkbookLimitError(f"the workbook has more than {MAX_CELLS:,} cells")


def _format_cell(cell: Any) -> str:
    """Return the cell's text as a spreadsheet displays it, but with ISO dates."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    elif isinstance(value, float | int) and not isinstance(value, bool) and value == int(value):
        zeros = cell.number_format
        value = str(int(value)).zfill(len(zeros) if set(zeros) == {"0"} else 0)
    return str(value)
