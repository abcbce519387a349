"""The export formats. The command line, the API and the pages all list `FORMATS`.

`mediaindex --help` imports this module without Django, so writers are named by import path.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from mediaindex.core.errors import SetupError

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from mediaindex.exports.movie_hits import MovieHits
    from mediaindex.exports.programmes import Programme
    from mediaindex.models import Movie
    from mediaindex.search import Hit

type TableWriter = Callable[[Iterable[Hit], list[str], list[str]], Iterator[str]]
type MovieWriter = Callable[[MovieHits], str]
type SheetWriter = Callable[[QuerySet[Movie], list[str]], Iterator[bytes]]
type ProgrammeWriter = Callable[[Programme], str]


class OptionalDependency(NamedTuple):
    module: str
    label: str


@dataclass(frozen=True)
class ExportFormat[Writer]:
    label: str
    suffix: str
    content_type: str
    writer_path: str
    """`module:function`, relative to this package."""
    dependency: OptionalDependency | None = None
    group: str = "Scenes"
    """Its heading in a page's menu."""

    def load_writer(self) -> Writer:
        """Import the writer. Raise `SetupError` if `dependency` is not installed."""
        if self.dependency and not find_spec(self.dependency.module):
            raise SetupError(
                f"{self.dependency.label} is not installed, or is still being compiled. "
                "docs/exports.md says how to add it."
            )
        return resolve_name(f"mediaindex.exports.{self.writer_path}")


class TableFormat(ExportFormat[TableWriter]):
    """One streamed file. The writer takes the hits, the coverage gaps and the omissions."""


@dataclass(frozen=True)
class MovieFormat(ExportFormat[MovieWriter]):
    """One file per movie and per `max_hits` hits. Several files are sent as a zip."""

    max_hits: int = sys.maxsize


class SheetFormat(ExportFormat[SheetWriter]):
    """One file with a row for each movie of a search. The writer also takes the coverage gaps."""


@dataclass(frozen=True)
class ProgrammeFormat(ExportFormat[ProgrammeWriter]):
    """One file for each movie of a search, whatever its hits. Several files are sent as a zip."""

    name_ending: str | None = ""
    """Follows the movie's title and id in the file's name. None names it after the master."""


_OTIO = OptionalDependency("opentimelineio", "OpenTimelineIO")
_XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_CutFormat = partial(ProgrammeFormat, group="Cut version", name_ending="-cut")
_SheetFormat = partial(SheetFormat, group="Hand-off")
_XmlFormat = partial(
    ProgrammeFormat, suffix="xml", content_type="application/xml", group="Hand-off"
)

FORMATS: dict[str, TableFormat | MovieFormat | SheetFormat | ProgrammeFormat] = {
    "csv": TableFormat("Spreadsheet (CSV)", "csv", "text/csv", "tables:write_csv"),
    "json": TableFormat("JSON", "json", "application/json", "tables:write_json"),
    # CMX 3600 event numbers have three digits.
    "edl": MovieFormat("EDL (CMX 3600)", "edl", "text/plain", "edl:write_edl", max_hits=999),
    "avid": MovieFormat("Avid markers", "txt", "text/plain", "avid:write_markers"),
    "otio": MovieFormat("OpenTimelineIO", "otio", "application/json", "otio:write_otio", _OTIO),
    "vtt": MovieFormat("WebVTT", "vtt", "text/vtt", "vtt:write_vtt"),
    "cut-edl": _CutFormat("Cut EDL", "edl", "text/plain", "edl:write_cut_edl"),
    "cut-otio": _CutFormat("Cut OTIO", "otio", "application/json", "otio:write_cut_otio", _OTIO),
    "kodi": _CutFormat(
        "Kodi skip list", "edl", "text/plain", "kodi:write_skip_list", name_ending=None
    ),
    "schedule-csv": _SheetFormat("Scheduler’s sheet, CSV", "csv", "text/csv", "schedule:write_csv"),
    "schedule-xlsx": _SheetFormat(
        "Scheduler’s sheet, Excel", "xlsx", _XLSX_TYPE, "schedule:write_xlsx"
    ),
    "ebucore": _XmlFormat("EBUCore", writer_path="ebucore:write_ebucore", name_ending="-ebucore"),
    "pbcore": _XmlFormat("PBCore", writer_path="pbcore:write_pbcore", name_ending="-pbcore"),
}
