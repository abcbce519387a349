"""Parsers for label files. They never open media."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from analysis.core.errors import TrainingError
from analysis.core.tables import TableLayout
from analysis.training.labels.times import TimeValue

MAX_SHOWN_ERRORS = 20

type DocumentFormat = Literal["clips", "spans", "folders", "mediaeval"]


class LabelError(TrainingError):
    """Holds one message per error, each with its file and line."""

    def __init__(self, *messages: str) -> None:
        self.messages = list(dict.fromkeys(messages))
        hidden_count = len(self.messages) - MAX_SHOWN_ERRORS
        more = [f"And {hidden_count:,} more."] if hidden_count > 0 else []
        super().__init__("\n".join([*self.messages[:MAX_SHOWN_ERRORS], *more]))


class ParsedLabel(NamedTuple):
    """A label as parsed, before its movie and times are resolved."""

    location: str
    """The file and line, for messages."""
    movie: str
    """A path, a name or a title."""
    concept: str
    present: bool
    times: tuple[TimeValue, TimeValue] | None = None
    """None means the whole movie."""
    tag: str = ""
    group: str = ""
    is_background: bool = False
    """Whether it applies wherever no other label does, which makes the annotation exhaustive."""


@dataclass(frozen=True)
class LabelDocument:
    """A table, an annotation file, or a directory with a subdirectory per class."""

    path: Path
    format: DocumentFormat
    labels: Sequence[ParsedLabel] = field(repr=False)
    search_root: Path | None = None
    """The directory in which it was found, which may also contain its movies."""
    layout: TableLayout | None = None
    """None for class directories."""
