"""Preview helpers shared by the metadata and label imports."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from analysis.core.tables import TableLayout
from mediaindex.core.text import to_printable

PREVIEW_ROW_COUNT = 20


def select_preview_rows[T](rows: Iterable[T], get_text: Callable[[T], str]) -> list[T]:
    """Return the first rows, then the next that aren't ASCII, which reveal a wrong encoding."""
    remaining = iter(rows)
    first_rows = list(islice(remaining, PREVIEW_ROW_COUNT))
    accented = (row for row in remaining if not get_text(row).isascii())
    return [*first_rows, *islice(accented, PREVIEW_ROW_COUNT)]


def serialize_layout(layout: TableLayout) -> dict[str, Any]:
    encoding = layout.encoding
    return {
        "encoding": encoding and encoding.name,
        "encoding_label": encoding and encoding.label,
        "encoding_is_guess": bool(encoding and encoding.is_guess),
        "columns": [
            {"heading": to_printable(heading), "field": field} for heading, field in layout.columns
        ],
    }
