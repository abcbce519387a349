"""Edited films that are labelled in time: a directory of media with a `spans.csv`.

The table has the columns file, start, end, concept and certainty. A concept is absent outside its
spans, except within `COLLAR_S` of one. It is unknown in a span whose certainty isn't `sure`.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analysis.core import spans
from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.errors import TrainingError
from analysis.core.series import EMPTY_SERIES, Series
from analysis.core.spans import Span
from analysis.core.tracks import get_cell_slice
from analysis.features.record import Features
from analysis.shots import Shot
from analysis.starter.examples import Example, ExampleLoader
from analysis.training.corpus import CorpusItem
from analysis.training.movies import SpanLabel, TrainingMovie

COLLAR_S = 1.0
# The table was labelled from stills, so it says nothing about screams.
LABELLED_CONCEPTS = (VIOLENCE, *(name for name in CONCEPTS if name != "screams"))
_EXCERPT_S = 4

type SpansByConcept = dict[tuple[str, bool], list[Span]]
"""By concept and by whether the spans are sure."""


@dataclass(frozen=True)
class Programme:
    example: Example
    labelled_spans: SpansByConcept

    @property
    def group(self) -> str:
        return self.example.item.group

    def to_movie(self) -> TrainingMovie:
        whole, labels = Span(0.0, self.example.features.duration_s), []
        for concept in LABELLED_CONCEPTS:
            sure, unsure = (self.labelled_spans[concept, is_sure] for is_sure in (True, False))
            padded = (Span(start - COLLAR_S, end + COLLAR_S) for start, end in sure + unsure)
            labels += [SpanLabel(span, concept, False) for span in spans.find_gaps(padded, whole)]
            labels += [SpanLabel(span, concept, True) for span in sure]
        return replace(self.example.to_movie(), labels=labels)

    def iter_excerpts(self) -> Iterator[Example]:
        """Yield a video and an audio example for every few seconds, to train the heads on."""
        movie, features = self.to_movie(), self.example.features
        targets = {concept: movie.get_targets(concept) for concept in LABELLED_CONCEPTS}
        for start_s in range(0, int(features.duration_s) - _EXCERPT_S + 1, _EXCERPT_S):
            span = Span(start_s, start_s + _EXCERPT_S)
            cells = get_cell_slice(span, len(targets[VIOLENCE]))
            absent = {name: False for name, each in targets.items() if (each[cells] == 0).all()}
            present = {name: True for name, each in targets.items() if sum(each[cells] == 1) >= 4}
            excerpt = _slice_features(features, span)
            if len(excerpt.video.times_s):
                yield self._build_example(excerpt, absent | present)
            # What is seen need not be heard, so audio gets only the negatives.
            if len(excerpt.audio.times_s) and self.example.augmentation is None:
                sound = replace(excerpt, info=replace(excerpt.info, kind="sound"))
                yield self._build_example(sound, absent)

    def _build_example(self, features: Features, labels: dict[str, bool]) -> Example:
        item = replace(self.example.item, labels=labels)
        return Example(item, features, augmentation="excerpt")


def load_programmes(
    directory: Path, loader: ExampleLoader, keys: Sequence[str] = ()
) -> list[Programme]:
    """Load the labelled files. Those named `NAME-1`, `NAME-2` and so on are reels of one movie."""
    by_file: dict[str, SpansByConcept] = defaultdict(lambda: defaultdict(list))
    table = directory / "spans.csv"
    try:
        for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()):
            span = Span(float(row["start"]), float(row["end"]))
            by_file[row["file"]][row["concept"], row["certainty"] == "sure"].append(span)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise TrainingError(f"{table} is not a table of spans: {error!r}") from error
    groups = {name: re.sub(r"-\d+$", "", Path(name).stem) for name in sorted(by_file)}
    items = [
        CorpusItem(directory / name, group, group, {}, False) for name, group in groups.items()
    ]
    return [Programme(each, by_file[each.item.path.name]) for each in loader.load_all(items, keys)]


def _slice_features(features: Features, span: Span) -> Features:
    def slice_series(series: Series) -> Series:
        rows = slice(*np.searchsorted(series.times_s, span))
        return Series(series.times_s[rows] - span.start_s, series.values[rows])

    whole = Span(0.0, span.duration_s)
    return replace(
        features,
        duration_s=whole.end_s,
        shots=[Shot(*whole, "start")],
        video_spans=[whole],
        audio_spans=[whole],
        video=slice_series(features.video),
        audio=slice_series(features.audio),
        action=slice_series(features.action),
        motion=slice_series(features.motion),
        fast_motion=EMPTY_SERIES,
        loudness_db=EMPTY_SERIES,
    )
