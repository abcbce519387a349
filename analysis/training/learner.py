"""The interface between the training pipeline and each model kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from analysis.models import Model
from analysis.training.movies import TrainingMovie

type StepCallback = Callable[[float, str], None]
"""Receives the completed fraction and the step name every few seconds. It may raise to cancel."""


@dataclass(frozen=True)
class TrainingTask:
    name: str
    folds: Sequence[Sequence[TrainingMovie]]
    production: Model
    report_progress: StepCallback = field(default=lambda fraction, step: None)

    @property
    def movies(self) -> list[TrainingMovie]:
        return [movie for fold in self.folds for movie in fold]


class FitResult(NamedTuple):
    model: Model
    out_of_fold: Sequence[Model | None] = ()
    """For each fold, the model fitted without it. Thresholds are chosen on their scores."""


class Learner(Protocol):
    def __call__(self, task: TrainingTask, /) -> FitResult: ...
