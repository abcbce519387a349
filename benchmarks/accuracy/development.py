"""The starter's cross-validated metrics, and the effect of retraining."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.models import Model
from analysis.starter.evaluation import format_tables
from analysis.starter.examples import Example
from analysis.starter.fusion import Folds, TrainedFusion
from analysis.training import correction, folds
from analysis.training.learner import TrainingTask
from analysis.training.movies import TrainingMovie
from benchmarks.tables import print_table

FIGHT_DATASETS = ("surveillance-fights", "hockey-fights", "staged-interactions", "staged-room")


def print_report(trained: TrainedFusion, partition: Folds) -> None:
    print("Left out of training in turn\n")
    print(format_tables(trained.model.details["development"]))
    datasets: HeldOutDatasets = {
        source: (model, members)
        for model, fold in zip(trained.out_of_fold, partition, strict=True)
        for source in (*FIGHT_DATASETS, "sesa")
        if (members := [e for e in fold if e.item.source == source and not e.augmentation])
    }
    print_table(
        ("New source", "Labels", "AUC before", "After", "Accuracy before", "After", "Others' AUC"),
        (_evaluate_retraining(source, datasets) for source in datasets),
    )
    changes = list(_measure_forgetting(datasets))
    print(f"After 20 labels from one group, AUC on the other sets changes by {fmean(changes):+.4f}")
    print(f"on average, and by {min(changes):+.4f} at worst, over {len(changes)} pairs.")


type HeldOutDatasets = dict[str, tuple[Model, list[Example]]]


def _evaluate_retraining(source: str, datasets: HeldOutDatasets) -> tuple[object, ...]:
    """Cross-validate retraining in five grouped folds, from the model that never saw `source`."""
    model, examples = datasets[source]
    # `sesa` is one group, so there the folds are by file.
    movies = [e.to_movie() for e in examples]
    movies = [
        replace(movie, group=movie.checksum) if source == "sesa" else movie for movie in movies
    ]
    partition = folds.assign_folds(movies, 5)
    retrained = [_fit_correction(model, folds.exclude_fold(partition, fold)) for fold in partition]
    targets = np.array([movie.has_label(VIOLENCE, True) for fold in partition for movie in fold])
    before = compute_peaks(model, [movie for fold in partition for movie in fold])
    after = np.concatenate(
        [compute_peaks(new, fold) for new, fold in zip(retrained, partition, strict=True)]
    )
    others = [
        _compute_auc(retrained[0], members) - _compute_auc(model, members)
        for name, (_, members) in datasets.items()
        if name != source
    ]
    return (
        source,
        len(movies) * 4 // 5,
        *(f"{roc_auc_score(targets, scores):.3f}" for scores in (before, after)),
        *(f"{((scores >= THRESHOLD) == targets).mean():.1%}" for scores in (before, after)),
        f"{min(others):+.3f}",
    )


def _measure_forgetting(datasets: HeldOutDatasets) -> Iterator[float]:
    """Yield the AUC change on each other dataset, after retraining on 20 labels of one group."""
    for source, (_, examples) in datasets.items():
        movies = [each.to_movie() for each in examples]
        largest = sorted(
            {f.group for f in movies}, key=lambda g: (-sum(f.group == g for f in movies), g)
        )
        for group in largest[:2]:
            members = [movie for movie in movies if movie.group == group]
            twenty = sorted(members, key=lambda movie: movie.checksum)[:20]
            for other, (model, left_out) in datasets.items():
                if other != source and len(twenty) == 20:
                    yield _compute_auc(_fit_correction(model, twenty), left_out) - _compute_auc(
                        model, left_out
                    )


def _fit_correction(model: Model, movies: Sequence[TrainingMovie]) -> Model:
    return correction.fit_model(TrainingTask("trial", [movies], model)).model


def compute_peaks(model: Model, movies: Sequence[TrainingMovie]) -> np.ndarray:
    return np.array([np.nanmax(model.predict(movie.load()).values[VIOLENCE]) for movie in movies])


def _compute_auc(model: Model, examples: Sequence[Example]) -> float:
    targets = np.array([each.item.labels[VIOLENCE] for each in examples])
    return float(
        roc_auc_score(targets, compute_peaks(model, [each.to_movie() for each in examples]))
    )
