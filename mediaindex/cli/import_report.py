"""The output that `catalogue import` and `labels import` share."""

from analysis.core.tables import TableLayout
from mediaindex.cli import output

DRY_RUN_SUFFIX = " (a dry run: nothing was changed)"


def print_layout(file_name: object, layout: TableLayout, unrecognised: str) -> None:
    """Print the encoding and the columns. `unrecognised` says what becomes of other columns."""
    encoding = layout.encoding
    output.print_note(f"Read {file_name} as {encoding.label if encoding else 'a workbook'}.")
    if encoding and encoding.is_guess:
        output.print_note(
            "That is a guess. If the rows below are garbled, import again with --encoding."
        )
    if layout.columns:
        columns = (f"{heading} ({field or unrecognised})" for heading, field in layout.columns)
        output.print_note(f"Columns: {', '.join(columns)}.")
