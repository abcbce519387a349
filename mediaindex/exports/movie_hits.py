"""The input of the per-movie export formats, and text formatting that they share."""

from dataclasses import dataclass, field

from analysis.core.score_format import format_score
from mediaindex.core.text import to_printable
from mediaindex.models.review import SceneState
from mediaindex.search import Hit


@dataclass(frozen=True)
class MovieHits:
    """The hits of one movie in time order. If `hits` is empty, there may be no movie."""

    title: str
    start_timecode: str
    hits: list[Hit]
    gaps: list[str]
    """Sentences that describe what was not analysed."""
    omissions: list[str] = field(default_factory=list)
    """Sentences that count the matches missing from `hits`."""

    @property
    def notices(self) -> list[str]:
        """One line for the gaps and one for the omissions, if there are any."""
        omitted = (
            to_single_line(f"NOT LISTED: {' '.join(self.omissions)}") if self.omissions else ""
        )
        return list(filter(None, (format_gap_warning(self.gaps), omitted)))


def format_heading(hit: Hit) -> str:
    return SceneState(hit.state).label if hit.state else hit.unit.label.capitalize()


def format_summary(hit: Hit) -> str:
    """Return a line such as "Violent (strong); violence 0.912; confirmed: fights; <note>"."""
    parts = [
        f"{format_heading(hit)} ({hit.severity})" if hit.severity else format_heading(hit),
        f"violence {format_score(hit.violence)}",
        hit.describe_concepts(),
        *(f'"{line}"' for line in hit.lines),
        hit.note,
    ]
    return to_single_line("; ".join(filter(None, parts)))


def format_gap_warning(gaps: list[str]) -> str:
    return to_single_line(f"NOT FULLY ANALYSED: {' '.join(gaps)}") if gaps else ""


def to_single_line(text: str) -> str:
    return to_printable(" ".join(text.split()))
