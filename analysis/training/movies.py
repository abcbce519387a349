"""Labelled movies, the input of training and evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ, count_cells, get_cell_slice
from analysis.features.record import Features


class SpanLabel(NamedTuple):
    span: Span
    concept: str
    """A concept's name, or `violence`."""
    present: bool
    tag: str = ""


@dataclass(frozen=True, eq=False)
class TrainingMovie:
    checksum: str
    group: str
    """Movies of one group are correlated, so a group is never split between training and test."""
    duration_s: float
    labels: Sequence[SpanLabel]
    """Where two labels conflict, the later one takes precedence."""
    load: Callable[[], Features]
    """Loads the features on demand, so that a library's features need not fit in memory."""
    exhaustive: frozenset[str] = frozenset()
    """The concepts that are absent wherever they have no label."""

    def get_targets(self, concept: str, tag: str | None = None) -> np.ndarray:
        """Return each cell's target: 1 present, 0 absent, NaN unknown.

        With a `tag`, a span that is present under another tag counts as absent.
        """
        count = count_cells(self.duration_s)
        targets = np.full(count, 0 if concept in self.exhaustive else np.nan, np.float32)
        for label in self.labels:
            if label.concept == concept and label.span.start_s < count / RATE_HZ:
                targets[get_cell_slice(label.span, count)] = label.present and tag in (
                    None,
                    label.tag,
                )
        return targets

    def is_complete(self, concept: str) -> bool:
        """Return whether every cell has a label for `concept`."""
        return not np.isnan(self.get_targets(concept)).any()

    def has_label(self, concept: str, present: bool) -> bool:
        return bool((self.get_targets(concept) == present).any())
