"""Comparison of two versions on movies that neither was trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from analysis.core import spans
from analysis.core.concepts import VIOLENCE
from analysis.core.tracks import get_cell_slice, get_peak
from analysis.models import Model
from analysis.training.evaluation import Metrics, ScoredMovie, evaluate_movies, score_movies
from analysis.training.folds import filter_unseen
from analysis.training.movies import TrainingMovie

# A smaller drop in a metric is within sampling noise.
TOLERANCE = 0.02
_MAX_DISAGREEMENTS = 24


class Disagreement(NamedTuple):
    checksum: str
    start_s: float
    end_s: float
    candidate: float | None
    production: float | None
    """Peak violence scores; None where that version could not analyse the span."""
    violent: bool | None
    """The label, or None if the span has none."""


@dataclass(frozen=True)
class ModelComparison:
    candidate: Metrics
    production: Metrics
    disagreements: list[Disagreement]

    @property
    def promotion_warnings(self) -> list[str]:
        """The warnings that a promotion must override with a reason."""
        candidate_side, production_side = self.candidate["violence"], self.production["violence"]
        if not candidate_side:
            return [f"It is not evaluated. {self.candidate['needs'][0]}"]
        pairs = {
            "average precision": (
                candidate_side["average_precision"],
                production_side["average_precision"],
            ),
            "F-score by frame": (
                candidate_side["frames"]["f_score"],
                production_side["frames"]["f_score"],
            ),
        }
        return [
            f"It is worse: its {name} is {new:.3f}, and production's is {old:.3f}."
            for name, (new, old) in pairs.items()
            if new < old - TOLERANCE
        ]


def compare_models(
    candidate: Model,
    production: Model,
    movies: Sequence[TrainingMovie],
    on_progress: Callable[[float], None] = lambda fraction: None,
    production_movies: Sequence[TrainingMovie] | None = None,
) -> ModelComparison:
    """`production_movies` are `movies` in the same order, if `production` needs other features."""
    candidate_side, production_side = (
        filter_unseen(own, candidate, production) for own in (movies, production_movies or movies)
    )
    new = score_movies(candidate, candidate_side, lambda fraction: on_progress(fraction / 2))
    old = score_movies(
        production, production_side, lambda fraction: on_progress((1 + fraction) / 2)
    )
    found = (
        disagreement
        for pair in zip(new, old, strict=True)
        for disagreement in _find_disagreements(*pair)
    )
    widest = nlargest(
        _MAX_DISAGREEMENTS,
        found,
        key=lambda disagreement: abs(
            (disagreement.candidate or 0) - (disagreement.production or 0)
        ),
    )
    return ModelComparison(evaluate_movies(new), evaluate_movies(old), widest)


def _find_disagreements(new: ScoredMovie, old: ScoredMovie) -> Iterator[Disagreement]:
    """Yield the segments of either version that overlap no segment of the other."""
    movie, tracks = new.movie, (new.tracks[VIOLENCE], old.tracks[VIOLENCE])
    targets = movie.get_targets(VIOLENCE)
    found = [each.find_segments(each.tracks[VIOLENCE], movie.duration_s) for each in (new, old)]
    for own, other in (found, found[::-1]):
        for span in own:
            if not spans.clip_spans(other, span):
                cells = get_cell_slice(span, len(targets))
                labelled = (
                    None if np.isnan(targets[cells]).all() else bool(np.nanmax(targets[cells]))
                )
                scores = get_peak(tracks[0][cells]), get_peak(tracks[1][cells])
                yield Disagreement(movie.checksum, *span, *scores, labelled)
