"""Tables of labels: a row for each clip, as in a corpus, or a row for each span."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from analysis.core import tables
from analysis.core.tables import Table, TableError, TableRow
from analysis.training.labels import LabelDocument, LabelError, ParsedLabel, vocabulary
from analysis.training.labels.times import TimeParser

_UNITS = ("", " s", " sec", " seconds", " time", " tc", " timecode")
_COLUMNS = {
    "file": ("file", "path", "file name", "file path", "film", "video", "clip", "title"),
    "start": (*(f"start{unit}" for unit in _UNITS), "in", "tc in", "timecode in", "from", "begin"),
    "end": (*(f"end{unit}" for unit in _UNITS), "out", "tc out", "timecode out", "to", "stop"),
    "concept": ("concept", "concepts", "class", "category"),
    "label": ("label",),
    "present": ("present", "is present", "presence"),
    "absent": ("absent",),
    "tag": ("tag",),
    "group": ("group",),
    "exhaustive": ("exhaustive",),
    "note": ("note", "notes", "comment", "comments"),
}


def read_document(file: IO[bytes], path: Path, encoding: str | None = None) -> LabelDocument:
    try:
        table = tables.read_table(file, _COLUMNS, ["file"], encoding)
        if is_spans := bool(table.headings.keys() & {"concept", "label", "start", "end"}):
            parse_row: Callable[[TableRow, str], Iterator[ParsedLabel]] = _SpanRowParser(table)
        elif table.headings.keys() & {"present", "absent"}:
            parse_row = _parse_clip_row
        else:
            raise TableError("it needs a column 'concept', or the columns 'present' and 'absent'")
    except TableError as error:
        raise LabelError(f"{path}: {error}.") from error

    labels, errors = list[ParsedLabel](), []
    for row in table.rows:
        location = f"{path}, line {row.line}"
        try:
            if "file" not in row.cells:
                raise ValueError("it names no file")
            labels += parse_row(row, location)
        except ValueError as error:
            errors.append(f"{location}: {error}.")
    if errors or not labels:
        raise LabelError(*errors or [f"{path}: it holds no labels."])
    return LabelDocument(path, "spans" if is_spans else "clips", labels, layout=table.layout)


def _parse_clip_row(row: TableRow, location: str) -> Iterator[ParsedLabel]:
    presence: dict[str, bool] = {}
    for column in ("present", "absent"):
        for concept, is_affirmed in vocabulary.parse_concepts(row.cells.get(column, "")):
            present = is_affirmed == (column == "present")
            if presence.setdefault(concept, present) != present:
                raise ValueError(f"{concept} is both present and absent")
    for concept, present in presence.items():
        yield ParsedLabel(
            location, row.cells["file"], concept, present, group=row.cells.get("group", "")
        )


class _SpanRowParser:
    def __init__(self, table: Table) -> None:
        columns = table.headings.keys()
        # A "label" column holds the concept or, if there is a "concept" column, the presence.
        self._concept_column = "concept" if "concept" in columns else "label"
        presence = [
            name for name in ("present", "label") if name in columns - {self._concept_column}
        ]
        self._presence_column = presence[0] if presence else None
        if self._concept_column not in columns or "absent" in columns:
            raise TableError("a table of spans needs a column 'concept', and may have 'present'")
        if ("start" in columns) != ("end" in columns):
            raise TableError("it needs both of the columns 'start' and 'end', or neither")
        unknown_columns: dict[str, list[str]] = {
            name: [] for name in columns if name not in _COLUMNS
        }
        for row in table.rows:
            for name in row.cells.keys() - _COLUMNS.keys():
                unknown_columns[name].append(row.cells[name])
        for name, cells in unknown_columns.items():
            _check_unknown_column(name, cells, self._presence_column, table)
        self._time_parser = TimeParser(
            row.cells.get(edge, "") for row in table.rows for edge in ("start", "end")
        )

    def __call__(self, row: TableRow, location: str) -> Iterator[ParsedLabel]:
        cells = dict.fromkeys(_COLUMNS, "") | row.cells
        if bool(cells["start"]) != bool(cells["end"]):
            raise ValueError("it needs a start and an end, or neither for the whole file")
        parse_time = self._time_parser.parse
        times = (parse_time(cells["start"]), parse_time(cells["end"])) if cells["start"] else None
        presence_value = (
            vocabulary.parse_boolean(cells[self._presence_column], self._presence_column)
            if self._presence_column
            else True
        )
        if not (concepts := vocabulary.parse_concepts(cells[self._concept_column])):
            raise ValueError("it names no concept")
        create_label = partial(ParsedLabel, location, cells["file"], group=cells["group"])
        for concept, is_affirmed in concepts:
            if not (is_affirmed or presence_value):
                raise ValueError(
                    f"{cells[self._concept_column]!r} and {self._presence_column} both say no"
                )
            yield create_label(
                concept,
                is_affirmed and presence_value,
                times,
                vocabulary.normalise_tag(cells["tag"]),
            )
            if cells["exhaustive"] and vocabulary.parse_boolean(cells["exhaustive"], "exhaustive"):
                yield create_label(concept, present=False, is_background=True)


def _check_unknown_column(
    name: str, cells: list[str], presence_value: str | None, table: Table
) -> None:
    """Reject an unrecognised column of booleans or times: ignoring it would give wrong labels."""
    if not presence_value and len(set(cells)) > 1 and all(map(vocabulary.is_boolean, cells)):
        raise TableError(f"if the column {name!r} says what is present, head it 'present'")
    if "start" not in table.headings and any(w in name.lower() for w in ("start", "begin", "time")):
        raise TableError(f"if the column {name!r} holds times, use the headings 'start' and 'end'")
