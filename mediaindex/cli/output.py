"""Terminal output. Results go to stdout; progress, notes and logs go to stderr."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console

from analysis.core.score_format import format_score
from mediaindex.core.text import to_printable

LOG_PROGRESS_INTERVAL_S = 10

_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(value: Mapping[str, object]) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_line(text: str = "") -> None:
    print(to_printable(text), flush=True)


def print_note(text: str) -> None:
    _stderr.print("\n".join(map(to_printable, text.split("\n"))))


def format_cli_score(value: float | None) -> str:
    return format_score(value)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_note(self.format(record))


def start_logging() -> None:
    date_format = "%H:%M:%S" if _stderr.is_terminal else "%Y-%m-%d %H:%M:%S"
    logging.basicConfig(
        handlers=[_StderrHandler()], format="%(asctime)s %(message)s", datefmt=date_format
    )
    logging.getLogger("mediaindex").setLevel(logging.INFO)
    for logger_name in ("django.request", "waitress.queue", "psycopg.pool"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)


class ProgressDisplay(Protocol):
    def __call__(self, text: str, fraction: float | None = None) -> None: ...


@contextmanager
def show_progress() -> Iterator[ProgressDisplay]:
    """Yield a progress display: a bar on a terminal, and periodic lines otherwise."""
    if not _stderr.is_terminal:
        yield _make_log_display()
        return

    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    text_column = TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, text_column, console=_stderr, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None)

        def update_progress(text: str, fraction: float | None = None) -> None:
            total = None if fraction is None else 1
            bar.update(task, description=to_printable(text), completed=fraction, total=total)

        yield update_progress


def _make_log_display() -> ProgressDisplay:
    shown_at = time.monotonic()

    def update_progress(text: str, fraction: float | None = None) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= LOG_PROGRESS_INTERVAL_S:
            shown_at = time.monotonic()
            print_note(text if fraction is None else f"{fraction:4.0%} {text}")

    return update_progress
