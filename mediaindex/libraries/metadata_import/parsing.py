"""Parse a metadata spreadsheet into rows of field values."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import IO, Any, NamedTuple

from dateutil import parser

from analysis.core import tables
from analysis.core.tables import Table, TableLayout, TableRow
from mediaindex.core.text import to_printable
from mediaindex.libraries.metadata_import.keys import normalise_key

MAX_KEY_LENGTH = 500
MAX_FIELD_LENGTH = 500

_COLUMNS = {
    "file": "file, path, file path, full path, file name, media file, source file, master file, "
    "clip name, fichier, nom du fichier, datei, dateiname, archivo, bestand, bestandsnaam",
    "checksum": "sha256, checksum",
    "identifier": "identifier, id, house number, house id, house no, asset id, training_file id, "
    "media id, programme id, program id, catalogue number, catalog number, reference, ref, "
    "identifiant, kennung, signatur, identificador",
    "title": "title, programme title, program title, film title, original title, name, programme, "
    "program, film, titre, titel, titulo, titolo",
    "collection": "collection, series, series title, strand, sammlung, reihe, serie, coleccion, "
    "collezione, collectie",
    "year": "year, production year, year of production, release year, annee, jahr, "
    "produktionsjahr, ano, anno, jaar",
    "date": "date, production date, release date, broadcast date, first broadcast, air date, "
    "first aired, tx date, transmission date, date de diffusion, datum, sendedatum, fecha, data",
}
COLUMNS = {name: synonyms.split(", ") for name, synonyms in _COLUMNS.items()}
KEYS = ("file", "identifier", "checksum")

_YEAR = re.compile(r"(?<!\d)(18[89]\d|19\d\d|20\d\d)(?:[01]\d[0-3]\d)?(?!\d)")
_NULL_VALUE = re.compile(r"[-–—?]*|n/?a|n\.?d\.?|none|null|unknown|#n/a", re.IGNORECASE)
_EXCEL_DAY_ZERO = date(1899, 12, 30)


class MetadataRow(NamedTuple):
    line: int
    label: str
    """The file, identifier or checksum as written."""
    values: dict[str, Any]


@dataclass
class MetadataSheet:
    layout: TableLayout
    rows: dict[str, MetadataRow] = field(default_factory=dict)
    """The rows by normalised key."""
    errors: list[tuple[int, str]] = field(default_factory=list)


def read_sheet(file: IO[bytes], encoding: str | None = None) -> MetadataSheet:
    """Parse `file`. Raises `TableError` if it is unreadable; row errors go to `errors`."""
    table = tables.read_table(file, COLUMNS, KEYS, encoding)
    sheet, conflicting_keys = MetadataSheet(table.layout), set()
    day_first = _infer_day_first(row.cells.get("date", "") for row in table.rows)
    for row in table.rows:
        label = next(filter(None, map(row.cells.get, ("file", "checksum", "identifier"))), "")
        if (
            row is table.rows[-1]
            and label.casefold() in ("total", "totals")
            and not row.cells.get("title")
        ):
            break
        if cause := _get_row_error(row, label):
            sheet.errors.append((row.line, cause))
            continue
        parsed = MetadataRow(
            row.line, to_printable(label), _parse_values(row, table, day_first, sheet)
        )
        first = sheet.rows.setdefault(key := normalise_key(label), parsed)
        if first.values != parsed.values:
            conflicting_keys.add(key)
            cause = (
                f"{parsed.label} is described otherwise on line {first.line}; both were left out"
            )
            sheet.errors.append((row.line, cause))
    for key in conflicting_keys:
        del sheet.rows[key]
    return sheet


def _get_row_error(row: TableRow, label: str) -> str | None:
    if not normalise_key(label):
        return "the row names no file or identifier"
    if len(label) > MAX_KEY_LENGTH:
        return f"the file's name is over {MAX_KEY_LENGTH} characters long"
    for name in ("title", "identifier", "collection"):
        if len(row.cells.get(name, "")) > MAX_FIELD_LENGTH:
            return f"the {name} is over {MAX_FIELD_LENGTH} characters long"
    return None


def _parse_values(
    row: TableRow, table: Table, day_first: bool | None, sheet: MetadataSheet
) -> dict[str, Any]:
    """Return the row's field values. Blank cells are omitted, so they never clear a field."""
    cells = {name: to_printable(" ".join(text.split())) for name, text in row.cells.items() if text}
    values: dict[str, Any] = {
        name: cells[name] for name in ("title", "identifier", "collection") if name in cells
    }
    details = {to_printable(name): text for name, text in cells.items() if name not in COLUMNS}
    if "date" in cells:
        cells["date"] = details[to_printable(table.headings["date"])] = _to_iso_date(
            cells["date"], day_first
        )
    for name in ("year", "date"):
        if _NULL_VALUE.fullmatch(text := cells.get(name, "")):
            continue
        # A spreadsheet may have written 1,998 or 1998.0.
        digits = re.sub(r"^([12])[,.' ](\d{3})$", r"\1\2", text)
        if len(years := set(_YEAR.findall(digits))) == 1:
            values["year"] = int(years.pop())
        else:
            details[to_printable(table.headings[name])] = text
            cause = f"{text!r} gives no one year in four digits, so it was kept only as text"
            sheet.errors.append((row.line, cause))
        break
    return values | {"details": details}


def _infer_day_first(dates: Iterable[str]) -> bool | None:
    """Return whether `dates` are day-first, or None if that is ambiguous."""
    orders = set()
    for text in dates:
        if match := re.match(r"(\d\d?)([-./])(\d\d?)\2", text):
            if int(match[1]) > 12 or match[2] == ".":
                orders.add(True)
            elif int(match[3]) > 12:
                orders.add(False)
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=50_000)
def _to_iso_date(text: str, day_first: bool | None) -> str:
    """Return `text` as an ISO date if it is unambiguous, and otherwise unchanged."""
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):
        return str(_EXCEL_DAY_ZERO + timedelta(days=int(text[:5])))
    if len(text) > 40 or not _YEAR.search(text):
        return text
    orders = [False] if _YEAR.match(text) else [True, False] if day_first is None else [day_first]
    with suppress(ValueError, OverflowError):
        # Parse with two defaults, to detect a missing month or day.
        dates = {
            parser.parse(text, default=datetime(2000, n, n), dayfirst=order, ignoretz=True).date()  # noqa: DTZ001
            for order in orders
            for n in (1, 2)
        }
        if len(dates) == 1:
            return str(dates.pop())
    return text
