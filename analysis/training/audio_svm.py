"""Training of `audio-svm`, with a cross-validated search over the kernel and C."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from analysis.core.concepts import VIOLENCE
from analysis.core.errors import TrainingError
from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ, find_runs
from analysis.features.handcrafted import AUDIO_SVM
from analysis.models.audio_svm import (
    MAX_SEGMENT_S,
    AudioSvm,
    compute_statistics,
    split_at_changes,
    to_log_scale,
)
from analysis.training.learner import FitResult, TrainingTask
from analysis.training.movies import TrainingMovie

KERNELS = ("linear", "rbf", "poly", "sigmoid")
COSTS = (0.1, 1.0, 10.0)
# Fitting time is quadratic in the number of segments.
MAX_SEGMENTS_PER_CLASS = 1500
_KERNEL_PARAMETERS = {"gamma": 1 / 8, "degree": 3}


@dataclass(frozen=True)
class SegmentDataset:
    rows: np.ndarray
    violent: np.ndarray
    folds: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.rows[chosen], self.violent[chosen], self.folds[chosen])

    @classmethod
    def from_task(cls, task: TrainingTask) -> Self:
        found = []
        for fold, movie in ((n, movie) for n, movies in enumerate(task.folds) for movie in movies):
            task.report_progress(0.5 * fold / len(task.folds), "Reading features")
            found += [(*segment, fold) for segment in iter_labelled_segments(movie)]
        for violent, class_name in ((True, "violent"), (False, "not violent")):
            if len({fold for _, label, fold in found if label == violent}) < 2:
                raise TrainingError(
                    f"`audio-svm` needs sound labelled {class_name} in at least two films or "
                    "groups, besides those kept for the test. Films without sound don't count."
                )
        segments = cls(*map(np.array, zip(*found, strict=True)))
        order = np.random.default_rng(0).permutation(len(found))
        each = (
            order[segments.violent[order] == target][:MAX_SEGMENTS_PER_CLASS] for target in (0, 1)
        )
        return segments[np.concatenate(list(each))]


def iter_labelled_segments(movie: TrainingMovie) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield statistics and labels. A span over `MAX_SEGMENT_S` is split as in scoring."""
    targets = movie.get_targets(VIOLENCE)
    if np.isnan(targets).all():
        return
    audio = movie.load().get_handcrafted(AUDIO_SVM).audio
    for violent in (True, False):
        for run in find_runs(targets == violent):
            span = Span(run.start / RATE_HZ, run.stop / RATE_HZ)
            for segment in (
                [span] if span.duration_s <= MAX_SEGMENT_S else split_at_changes(audio, span)
            ):
                if len(frames := audio.get_range(*segment)) and frames.any():
                    yield compute_statistics(frames), violent


def fit_model(task: TrainingTask, kernels: Sequence[str] = KERNELS) -> FitResult:
    segments = SegmentDataset.from_task(task)
    choices = list(product(kernels, COSTS))
    tried = []
    for index, (kernel, cost) in enumerate(choices):
        task.report_progress(0.5 + 0.5 * index / len(choices), f"Trying the {kernel} kernel")
        folds = range(len(task.folds))
        out_of_fold = [
            _fit_svm(task, segments[segments.folds != fold], kernel, cost) for fold in folds
        ]
        margins = np.stack([model.compute_margins(segments.rows) for model in out_of_fold])
        predicted = margins[segments.folds, np.arange(len(segments.folds))] > 0
        tried.append(
            (balanced_accuracy_score(segments.violent, predicted), kernel, cost, out_of_fold)
        )
    _, kernel, cost, out_of_fold = max(tried, key=lambda result: result[0])
    return FitResult(_fit_svm(task, segments, kernel, cost), out_of_fold)


def _fit_svm(task: TrainingTask, segments: SegmentDataset, kernel: str, cost: float) -> AudioSvm:
    rows = to_log_scale(segments.rows)
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    offset = 1.0 if kernel == "poly" else 0.0
    svm = SVC(C=cost, kernel=kernel, coef0=offset, class_weight="balanced", **_KERNEL_PARAMETERS)
    svm.fit((rows - mean) / scale, segments.violent)
    weights = {
        "mean": mean,
        "scale": scale,
        "vectors": svm.support_vectors_,
        "coefficients": svm.dual_coef_[0],
        "bias": svm.intercept_,
    }
    details = {
        "kernel": kernel,
        "cost": cost,
        "offset": offset,
        "measures": AUDIO_SVM,
        **_KERNEL_PARAMETERS,
    }
    return AudioSvm(task.name, task.production.settings, (), weights, details)
