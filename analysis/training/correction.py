"""Retraining of `fusion`: a refit of the temporal stage, then a linear correction to its log-odds.

A site doesn't have the starter's corpus. The version stores its principal components, the anchor,
and the loss penalises the change that a correction would make to its scores.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.errors import TrainingError
from analysis.core.tracks import RATE_HZ, apply_sigmoid, find_runs
from analysis.models.fusion import Fusion, get_head_log_odds
from analysis.models.heads import MODALITIES, ModalityHead
from analysis.models.temporal import get_context_weight
from analysis.training.learner import FitResult, TrainingTask
from analysis.training.temporal import LabelledCells, fit_stage

# Multiple-instance learning: a label applies to the peak of a bag of cells.
BAG_CELLS = 8
MAX_BAGS = 6000
MAX_STAGE_CELLS = 200_000
ANCHOR_WEIGHT, SIZE_WEIGHT = 160.0, 2.0
# The bags of a long span are correlated, so they are down-weighted beyond this count.
_BAGS_PER_LABEL = 3
_NOT_ANALYSED = -50.0


class Bag(NamedTuple):
    present: bool
    weight: float
    log_odds: np.ndarray
    """(modalities, cells), relative to the production threshold."""
    vectors: list[np.ndarray]
    """For each modality, (cells, inputs)."""


def fit_model(task: TrainingTask) -> FitResult:
    base = task.production
    if not isinstance(base, Fusion):
        raise TrainingError(f"{base.name} is not a `fusion` version, so it can't be corrected.")
    base = _refit_stage(task, base)
    heads = [base.get_head(name) for name in MODALITIES]
    bags = _collect_bags(task, base)
    if not any(bags.values()):
        raise TrainingError("Every label lies in a part that could not be analysed.")
    corrections = [head.weights["correction"].copy() for head in heads]
    for index, (name, concept_bags) in enumerate(bags.items()):
        task.report_progress(0.6 + 0.4 * index / len(bags), f"Learning {name}")
        changes = _fit_correction(concept_bags, heads) if concept_bags else ()
        for head, correction, change in zip(heads, corrections, changes, strict=False):
            if name in head.outputs:
                correction[:, head.outputs.index(name)] += change
    corrected = [
        replace(head, weights=head.weights | {"correction": correction})
        for head, correction in zip(heads, corrections, strict=True)
    ]
    return FitResult(replace(base.with_heads(corrected), name=task.name, evaluation={}))


def _refit_stage(task: TrainingTask, base: Fusion) -> Fusion:
    """Fit the temporal stage to the movies that are long enough to be scored by it."""
    if not (stage := base.get_stage()):
        return base
    movies = [movie for movie in task.movies if get_context_weight(movie.duration_s) == 1]
    total_cells = sum(movie.duration_s for movie in movies) * RATE_HZ
    cells, stride = [], int(total_cells // MAX_STAGE_CELLS) + 1
    for index, movie in enumerate(movies):
        task.report_progress(0.2 * index / len(movies), "Reading features")
        features = movie.load()
        inputs = stage.build_inputs(features, get_head_log_odds(base.score_heads(features)))
        targets = {name: movie.get_targets(name) for name in stage.unit_outputs}
        cells.append(LabelledCells(inputs, targets).select_stride(stride))
    return base.with_stage(fit_stage(stage, cells))


def _collect_bags(task: TrainingTask, base: Fusion) -> dict[str, list[Bag]]:
    random, movies = np.random.default_rng(0), task.movies
    bags: dict[str, list[Bag]] = {name: [] for name in (VIOLENCE, *base.concepts)}
    # Sample each class separately, so that abundant negatives don't displace the positives.
    counts = Counter(
        (name, present)
        for movie in movies
        for name in bags
        for present, *_ in _iter_bags(movie.get_targets(name))
    )
    for index, movie in enumerate(movies):
        task.report_progress(0.2 + 0.4 * index / len(movies), "Reading features")
        features = movie.load()
        modality_scores = base.score_heads(features)
        vectors = [
            np.nan_to_num(scores.correction_inputs).astype(np.float16)
            for scores in modality_scores.values()
        ]
        modality_log_odds = base.compute_log_odds(features, modality_scores)
        unknown = np.full(len(vectors[0]), np.nan)
        for name, concept_bags in bags.items():
            threshold = base.thresholds.get(name, THRESHOLD)
            log_odds = np.stack([each.get(name, unknown) for each in modality_log_odds])
            log_odds -= np.log(threshold / (1 - threshold))
            for present, cells, weight in _iter_bags(movie.get_targets(name)):
                is_drawn = random.random() < MAX_BAGS / 2 / counts[name, present]
                if is_drawn and not np.isnan(log_odds[:, cells]).all():
                    start = np.nan_to_num(log_odds[:, cells], nan=_NOT_ANALYSED)
                    concept_bags.append(Bag(present, weight, start, [v[cells] for v in vectors]))
    return bags


def _iter_bags(targets: np.ndarray) -> Iterator[tuple[bool, np.ndarray, float]]:
    """Yield (present, cells, weight) in bags of `BAG_CELLS`. A shorter bag repeats its cells."""
    for present in (True, False):
        for run in find_runs(targets == present):
            count = -(-(run.stop - run.start) // BAG_CELLS)
            weight = min(1, (_BAGS_PER_LABEL / count) ** 0.5)
            for cells in np.array_split(np.arange(run.start, run.stop), count):
                yield present, np.resize(cells, BAG_CELLS), weight


def _fit_correction(bags: list[Bag], heads: list[ModalityHead]) -> list[np.ndarray]:
    present, weights = np.array([(bag.present, bag.weight) for bag in bags]).T
    start = np.stack([bag.log_odds for bag in bags], axis=1)
    vectors = [
        np.stack(rows, dtype=np.float32) for rows in zip(*(b.vectors for b in bags), strict=True)
    ]
    anchors = [head.weights["anchor"] for head in heads]
    split_indices = [vectors[0].shape[-1]]

    def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        changes = np.split(flat.astype(np.float32), split_indices)
        cells = start + np.stack(
            [rows @ change for rows, change in zip(vectors, changes, strict=True)]
        )
        # Sum the modalities' odds as in scoring, then take a soft maximum over the cells.
        fused = logsumexp(cells, axis=0)
        peaks = (logsumexp(3 * fused, axis=1) - np.log(BAG_CELLS) / 2) / 3
        cell_weights = np.exp(cells - fused + 3 * (fused - peaks[:, None])) / BAG_CELLS**0.5
        gradients = (cell_weights * (weights * (apply_sigmoid(peaks) - present))[:, None]).astype(
            np.float32
        )
        total, parameter_gradients = weights @ np.logaddexp(0, (1 - 2 * present) * peaks), []
        for rows, gradient, anchor, change in zip(
            vectors, gradients, anchors, changes, strict=True
        ):
            penalty_gradient = ANCHOR_WEIGHT * anchor.T @ (anchor @ change) + SIZE_WEIGHT * change
            total += change @ penalty_gradient / 2
            parameter_gradients.append(np.tensordot(gradient, rows, 2) + penalty_gradient)
        return float(total), np.concatenate(parameter_gradients, dtype=np.float64)

    size = sum(rows.shape[-1] for rows in vectors)
    best = minimize(
        compute_loss, np.zeros(size), jac=True, method="L-BFGS-B", options={"maxiter": 150}
    )
    return np.split(best.x.astype(np.float32), split_indices)
