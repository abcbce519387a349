"""The training pipeline of every model kind: split, fit, choose thresholds, evaluate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.core.concepts import VIOLENCE
from analysis.models import Model
from analysis.models.base import CHECKSUM_PREFIX_LENGTH
from analysis.training import arf, audio_svm, correction, evaluation, folds, metrics, requirements
from analysis.training.learner import FitResult, Learner, StepCallback, TrainingTask
from analysis.training.movies import TrainingMovie

LEARNERS: dict[str, Learner] = {
    "fusion": correction.fit_model,
    "arf": arf.fit_model,
    "audio-svm": audio_svm.fit_model,
}
_FIT_PROGRESS_FRACTION = 0.9


def train_model(
    kind: str,
    name: str,
    movies: Sequence[TrainingMovie],
    production: Model,
    report_progress: StepCallback = lambda fraction, step: None,
) -> Model:
    """Return a candidate, evaluated on movies that neither it nor `production` was trained on.

    For the kind `fusion`, `production` must be the latest `fusion` version that was in production.
    """
    training, test = folds.split_train_test(movies, production)
    requirements.check_label_counts(kind, training)
    task = TrainingTask(
        name,
        folds.assign_folds(training),
        production,
        lambda fraction, step: report_progress(fraction * _FIT_PROGRESS_FRACTION, step),
    )
    # BLAS threads contend with a concurrent indexing worker, which makes fitting much slower.
    with threadpool_limits(1):
        model = finalize_model(task, LEARNERS[kind](task))
    scored = evaluation.score_movies(
        model,
        test,
        lambda fraction: report_progress(
            1 - (1 - fraction) * (1 - _FIT_PROGRESS_FRACTION), "Evaluating"
        ),
    )
    return replace(model, evaluation=evaluation.evaluate_movies(scored))


def finalize_model(task: TrainingTask, result: FitResult) -> Model:
    """Return the model with its out-of-fold thresholds and its training checksums."""
    model = result.model
    pairs = zip(result.out_of_fold, task.folds, strict=False)
    scored = []
    for fold_model, movie in (
        (fold_model, movie) for fold_model, fold in pairs if fold_model for movie in fold
    ):
        task.report_progress(1, "Choosing thresholds")
        scored.append((movie, fold_model.predict(movie.load()).values))
    thresholds = {
        name: threshold
        for name in (VIOLENCE, *model.concepts)
        if (
            threshold := _choose_threshold(
                (f.get_targets(name), s[name]) for f, s in scored if name in s
            )
        )
    }
    seen = {movie.checksum[:CHECKSUM_PREFIX_LENGTH] for movie in task.movies}
    return replace(
        model, thresholds=model.thresholds | thresholds, trained_on=model.trained_on | seen
    )


def _choose_threshold(tracks: Iterable[tuple[np.ndarray, np.ndarray]]) -> float | None:
    targets, scores = np.hstack([np.empty((2, 0)), *map(np.stack, tracks)])
    known = ~np.isnan(targets + scores)
    if len(set(targets[known])) < 2:
        return None
    return float(
        np.clip(metrics.find_best_threshold(targets[known] == 1, scores[known]), 0.001, 0.999)
    )
