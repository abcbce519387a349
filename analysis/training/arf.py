"""Training of `arf`: concept networks, then a violence network on their out-of-fold scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from analysis.core.archive import join_sections
from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.errors import TrainingError
from analysis.core.tracks import RATE_HZ as CELL_RATE_HZ
from analysis.models.arf import (
    CONCEPT_COLUMNS,
    RATE_HZ,
    SMOOTHING_FRAMES,
    Arf,
    Perceptron,
    build_frame_rows,
)
from analysis.training.learner import FitResult, TrainingTask
from analysis.training.network import EPOCHS, fit_network

MAX_ROWS = 20_000
_FRAMES_PER_CELL = RATE_HZ / CELL_RATE_HZ

type FitFunction = Callable[[np.ndarray, np.ndarray, Callable[[], None]], Perceptron]


@dataclass(frozen=True)
class FrameDataset:
    """Labelled frames for one network."""

    rows: np.ndarray
    targets: np.ndarray
    folds: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.rows[chosen], self.targets[chosen], self.folds[chosen])

    @property
    def has_both_classes(self) -> bool:
        return len(np.unique(self.targets.any(axis=1))) == 2


def fit_model(
    task: TrainingTask,
    concepts: Sequence[str] = CONCEPTS,
    fit: FitFunction = fit_network,
    max_rows: int = MAX_ROWS,
) -> FitResult:
    tags = {name: _list_tags(task, name) for name in concepts}
    tags[VIOLENCE] = [None]
    datasets = _sample_frames(task, tags, max_rows)
    trained = [name for name in concepts if name in datasets]
    if VIOLENCE not in datasets:
        raise TrainingError("`arf` needs violent and calm spans in parts that could be analysed.")
    held_out_folds = [None, *range(len(task.folds))]
    epochs = iter(np.linspace(0.1, 1, (len(trained) + 1) * len(held_out_folds) * EPOCHS))

    def fit_networks(name: str, dataset: FrameDataset) -> list[Perceptron | None]:
        """Return the network fitted on all folds, then one without each fold."""
        parts = (dataset[dataset.folds != fold] for fold in held_out_folds)
        return [
            fit(
                part.rows,
                part.targets,
                lambda: task.report_progress(next(epochs), f"Learning {name}"),
            )
            if part.has_both_classes
            else None
            for part in parts
        ]

    stages = {name: fit_networks(name, _select_columns(datasets[name], name)) for name in trained}
    # The violence network can only stack concepts that have a network for every fold.
    stacked_concepts = [name for name in trained if all(stages[name])]
    dataset = datasets[VIOLENCE]
    outputs = [
        _predict_out_of_fold(stages[name][1:], _select_columns(dataset, name))
        for name in stacked_concepts
    ]
    stacked = FrameDataset(np.hstack([dataset.rows, *outputs]), dataset.targets, dataset.folds)
    stages[VIOLENCE] = fit_networks(VIOLENCE, stacked)

    details = {
        "tags": {name: tags[name] for name in trained},
        "violence_reads": stacked_concepts,
        "smoothing_frames": SMOOTHING_FRAMES,
    }

    def build_model(index: int) -> Arf:
        weights = {name: net.weights for name, nets in stages.items() if (net := nets[index])}
        scored = tuple(name for name in weights if name != VIOLENCE)
        return Arf(task.name, task.production.settings, scored, join_sections(weights), details)

    out_of_fold = [
        build_model(i) if stages[VIOLENCE][i] else None for i in range(1, len(held_out_folds))
    ]
    return FitResult(build_model(0), out_of_fold)


def _list_tags(task: TrainingTask, concept: str) -> list[str | None]:
    labels = (label for movie in task.movies for label in movie.labels)
    return [*sorted({label.tag for label in labels if label.concept == concept and label.present})]


def _sample_frames(
    task: TrainingTask, tags: dict[str, list[str | None]], max_rows: int
) -> dict[str, FrameDataset]:
    """Sample about `max_rows` labelled frames per network, loading each movie once."""
    random = np.random.default_rng(0)
    names = [name for name in tags if tags[name]]
    cells = {
        name: sum((movie.get_targets(name) >= 0).sum() for movie in task.movies) for name in names
    }
    drawn: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in names}
    for fold, movie in (
        (fold, movie) for fold, movies in enumerate(task.folds) for movie in movies
    ):
        task.report_progress(0.1 * fold / len(task.folds), "Reading features")
        rows = build_frame_rows(movie.load())
        for name in names:
            targets = np.column_stack([movie.get_targets(name, tag) for tag in tags[name]])
            per_cell = min(_FRAMES_PER_CELL, max_rows / max(1, cells[name]))
            known = np.flatnonzero(targets[:, 0] >= 0)
            chosen = random.choice(known, random.poisson(len(known) * per_cell))
            frames = ((chosen + random.random(len(chosen))) * _FRAMES_PER_CELL).astype(int)
            frames = frames.clip(max=len(rows) - 1)
            usable = ~np.isnan(rows[frames, CONCEPT_COLUMNS.get(name, slice(None))]).all(axis=1)
            parts = rows[frames], targets[chosen], np.full(len(chosen), fold)
            drawn[name].append(tuple(part[usable] for part in parts))
    datasets = {
        name: FrameDataset(*map(np.concatenate, zip(*parts, strict=True)))
        for name, parts in drawn.items()
    }
    return {name: dataset for name, dataset in datasets.items() if dataset.has_both_classes}


def _select_columns(dataset: FrameDataset, concept: str) -> FrameDataset:
    return FrameDataset(dataset.rows[:, CONCEPT_COLUMNS[concept]], dataset.targets, dataset.folds)


def _predict_out_of_fold(
    out_of_fold: Sequence[Perceptron | None], dataset: FrameDataset
) -> np.ndarray:
    """Return each row's outputs from the network that was fitted without its fold."""
    by_fold = np.stack([network(dataset.rows) for network in out_of_fold if network])
    return np.asarray(by_fold[dataset.folds, np.arange(len(dataset.folds))])
