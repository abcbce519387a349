"""Prints results as Markdown tables."""

from collections.abc import Iterable, Sequence


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print each row as soon as `rows` yields it."""

    def print_row(cells: Iterable[object]) -> None:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    print_row(headings)
    print_row(["---", *["--:"] * (len(headings) - 1)])
    for row in rows:
        print_row(row)
    print()
