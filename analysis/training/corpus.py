"""A labelled corpus: a directory of datasets, each with its media and a `labels.csv`."""

from dataclasses import dataclass
from pathlib import Path

from analysis.core.errors import TrainingError
from analysis.training.folds import shuffle_groups
from analysis.training.labels import discovery

_OFFICIAL_TEST = "official-test"


@dataclass(frozen=True)
class CorpusItem:
    path: Path
    source: str
    group: str
    """Items of one group are correlated, so a group is never split between training and test."""
    labels: dict[str, bool]
    """Presence by concept. A missing concept is unknown."""
    is_held_out: bool
    """Whether it is reserved for the final evaluation."""


def read_corpus(directory: Path) -> list[CorpusItem]:
    tables = sorted(directory.glob("*/labels.csv"))
    if not tables:
        raise TrainingError(f"no folder in {directory} has a labels.csv")
    return [item for table in tables for item in _read_dataset(table)]


def _read_dataset(table: Path) -> list[CorpusItem]:
    (document,) = discovery.find_documents(table)
    groups = shuffle_groups(label.group for label in document.labels)
    held_out = (
        {_OFFICIAL_TEST} if _OFFICIAL_TEST in groups else set(groups[: round(len(groups) / 5)])
    )
    directory, items = table.parent, dict[str, CorpusItem]()
    for label in document.labels:
        item = CorpusItem(
            directory / label.movie, directory.name, label.group, {}, label.group in held_out
        )
        items.setdefault(label.movie, item).labels[label.concept] = label.present
    return list(items.values())
