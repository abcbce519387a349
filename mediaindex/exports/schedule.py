"""The scheduler's sheet, as CSV or xlsx: what each programme is rated, and when it may go out."""

import csv
import io
import tempfile
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import batched
from typing import Any

from django.db.models import QuerySet

from mediaindex.exports.programmes import Programme, iter_programmes
from mediaindex.exports.tables import format_cell
from mediaindex.exports.xml_text import to_xml_text
from mediaindex.models import Movie
from mediaindex.models.review import SceneState
from mediaindex.ratings.rules import NOT_CHECKED
from mediaindex.search import scope

# Each column's width in a workbook, in characters.
_COLUMNS = {
    "title": 36,
    "identifier": 14,
    "collection": 18,
    "year": 7,
    "running_time": 14,
    "status": 20,
    "rating": 10,
    "earliest_slot": 14,
    "advisory": 40,
    "violent_minutes": 17,
    "acceptable_minutes": 20,
    "scenes_to_review": 18,
    "signed_by": 14,
    "signed_at": 18,
    "override_reason": 30,
    "cut_rating": 12,
    "cut_earliest_slot": 18,
    "cut_advisory": 30,
    "cut_running_time": 18,
    "cut_problems": 30,
    "not_analysed": 40,
    "not_checked": 30,
    "movie": 8,
    "incomplete": 30,
}
_IMPORTED_COLUMN_WIDTH = 18
_ROWS_PER_CHUNK = 200
_CHUNK_BYTES = 1 << 16


def write_csv(movies: QuerySet[Movie], search_gaps: list[str]) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode()  # Excel needs it for UTF-8
    for rows in batched(_iter_rows(movies, search_gaps), _ROWS_PER_CHUNK, strict=False):
        buffer = io.StringIO()
        writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_format_csv_cell, row) for row in rows)
        yield buffer.getvalue().encode()


def write_xlsx(movies: QuerySet[Movie], search_gaps: list[str]) -> Iterator[bytes]:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Schedule")

    def make_cell(value: Any, *, is_heading: bool = False) -> Any:
        if isinstance(value, datetime):
            return value.replace(tzinfo=None)  # a workbook has no time zones
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, to_xml_text(value))
        cell.data_type = "s"  # otherwise text that starts with "=" becomes a formula
        if is_heading:
            cell.font = Font(bold=True)
        return cell

    rows = _iter_rows(movies, search_gaps)
    header = next(rows)
    for number, name in enumerate(header, 1):
        width = _COLUMNS.get(name, _IMPORTED_COLUMN_WIDTH)
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A:{get_column_letter(len(header))}"
    sheet.append([make_cell(name, is_heading=True) for name in header])
    for row in rows:
        sheet.append(list(map(make_cell, row)))
    with tempfile.TemporaryFile() as file:
        book.save(file)
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _iter_rows(movies: QuerySet[Movie], search_gaps: list[str]) -> Iterator[list[Any]]:
    """Yield the header and the rows. The first row has `search_gaps`, even without a movie."""
    imported = scope.list_detail_columns(movies)
    renamed = (f"{name} (imported)" if name.lower() in _COLUMNS else name for name in imported)
    yield [*_COLUMNS, *renamed]
    notice = {"incomplete": " ".join(search_gaps)}
    for programme in iter_programmes(movies, prefetches_paths=False):
        values, details = _describe_programme(programme) | notice, programme.movie.details
        yield [*map(values.get, _COLUMNS), *map(details.get, imported)]
        notice = {}
    if any(notice.values()):
        yield list(map(notice.get, _COLUMNS))


def _describe_programme(programme: Programme) -> dict[str, Any]:
    movie, sign_off, rating = programme.movie, programme.sign_off, programme.rating
    values = {name: getattr(movie, name) for name in ("title", "identifier", "collection", "year")}
    values |= {
        "running_time": _format_running_time(movie.duration_s),
        "status": programme.status,
        "scenes_to_review": len(programme.filter_scenes(SceneState.UNREVIEWED)),
        "not_analysed": " ".join(programme.gaps),
        "not_checked": NOT_CHECKED,
        "movie": movie.id,
    }
    # Minutes are unknown, not zero, while a scene lacks a verdict or nothing was analysed.
    if not values["scenes_to_review"] and (programme.is_analysed or programme.scenes):
        values["violent_minutes"] = _sum_minutes(programme, SceneState.CONFIRMED)
        values["acceptable_minutes"] = _sum_minutes(programme, SceneState.ACCEPTABLE)
    if sign_off:
        values |= {
            "advisory": sign_off.advisory,
            "signed_by": sign_off.reviewer.username,
            "signed_at": sign_off.signed_at.replace(microsecond=0),
            "override_reason": sign_off.override_reason,
        }
    if rating:
        values |= {"rating": rating.name, "earliest_slot": rating.slot_label}
    return values | _describe_cut(programme) if programme.saved_cut else values


def _describe_cut(programme: Programme) -> dict[str, Any]:
    cut, assessment = programme.cut, programme.cut_assessment
    values = {
        "cut_running_time": _format_running_time(cut.duration_s),
        "cut_problems": " ".join(assessment.problems),
    }
    if cut.target and not assessment.problems:
        values |= {
            "cut_rating": cut.target.name,
            "cut_earliest_slot": cut.target.slot_label,
            "cut_advisory": assessment.advisory,
        }
    return values


def _sum_minutes(programme: Programme, state: SceneState) -> float:
    """Round to 0.01 min, but never down to zero."""
    minutes = sum(scene.span.duration_s for scene in programme.filter_scenes(state)) / 60
    return max(round(minutes, 2), 0.01) if minutes else 0.0


def _format_running_time(duration_s: float) -> str:
    minutes, seconds = divmod(round(duration_s), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _format_csv_cell(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else format_cell(value)
