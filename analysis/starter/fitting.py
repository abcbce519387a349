"""Fitting of a linear residual on top of a zero-shot head."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from analysis.core.tracks import apply_sigmoid
from analysis.models.heads import ModalityHead
from analysis.starter.examples import Example
from analysis.starter.labels import build_label_matrix, compute_sample_weights, has_enough_labels
from analysis.starter.zero_shot import ZeroShotHead

# Labels apply to whole files, so cell logits are pooled by log-sum-exp with this sharpness.
_POOLING_SHARPNESS = 2.0


def fit_head(zero_shot: ZeroShotHead, examples: Sequence[Example]) -> ModalityHead:
    head = _init_weights(zero_shot.head, examples)
    logits, inputs, example_indices = _collect_cells(head, examples)
    linear, bias = head.weights["linear"].copy(), head.weights["bias"].copy()
    # One movie's few positives would teach its look, so an output needs labels in the corpus.
    is_in_corpus = np.array([example.augmentation != "excerpt" for example in examples])
    for output, labels in enumerate(build_label_matrix(examples, head.outputs).T):
        if has_enough_labels(labels[is_in_corpus]):
            weights, l2_penalty = (
                compute_sample_weights(examples, labels),
                zero_shot.l2_penalties[output],
            )
            residual = _fit_residual(
                logits[:, output], inputs, example_indices, labels, weights, l2_penalty
            )
            linear[:, output] += residual
            # Centre on the negatives, so that heads from different folds can share a threshold.
            bias[output] = -(inputs @ residual)[labels[example_indices] == 0].mean()
    return replace(head, weights=head.weights | {"linear": linear, "bias": bias})


def _init_weights(head: ModalityHead, examples: Sequence[Example]) -> ModalityHead:
    """Zero the bias, and set the default action embedding to the mean of the non-fight ones."""
    weights = head.weights | {"bias": np.zeros(len(head.outputs))}
    if "action.default_embedding" in weights:
        negatives = [
            e.features.action.values for e in examples if e.item.labels.get("fights") is False
        ]
        weights["action.default_embedding"] = np.vstack(
            [rows for rows in negatives if len(rows)]
        ).mean(0, "f4")
    return replace(head, weights={key: array.astype("f4") for key, array in weights.items()})


def _collect_cells(
    head: ModalityHead, examples: Sequence[Example]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the logits, the inputs and the example index of every analysed cell."""
    parts = []
    for index, example in enumerate(examples):
        modality_scores = head.score(example.features)
        logits, inputs = modality_scores.logits, modality_scores.inputs.astype("f4")
        analysed = ~np.isnan(logits[:, 0])
        parts.append((logits[analysed], inputs[analysed], np.full(analysed.sum(), index)))
    logits, inputs, example_indices = map(np.concatenate, zip(*parts, strict=True))
    return logits, inputs, example_indices


def _fit_residual(
    logits: np.ndarray,
    inputs: np.ndarray,
    example_indices: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    l2_penalty: float,
) -> np.ndarray:
    """Fit an L2-regularised logistic regression, with `logits` as a fixed offset."""
    labels, centre = np.nan_to_num(labels), inputs.mean(axis=0)
    first_cells = np.flatnonzero(np.diff(example_indices, prepend=-1))
    start = logits - np.average(np.maximum.reduceat(logits, first_cells), weights=weights)

    def compute_loss(residual: np.ndarray) -> tuple[float, np.ndarray]:
        cells = (
            start + inputs @ residual[:-1].astype("f4") - centre @ residual[:-1] + 10 * residual[-1]
        )
        peaks = np.logaddexp.reduceat(_POOLING_SHARPNESS * cells, first_cells) / _POOLING_SHARPNESS
        data_loss = weights @ np.logaddexp(0, (1 - 2 * labels) * peaks)
        errors = weights * (apply_sigmoid(peaks) - labels)
        cell_gradients = (
            errors[example_indices] * np.exp(_POOLING_SHARPNESS * (cells - peaks[example_indices]))
        ).astype("f4")
        gradient = np.append(
            cell_gradients @ inputs - cell_gradients.sum() * centre, 10 * cell_gradients.sum()
        )
        return data_loss + l2_penalty * residual @ residual / 2, gradient + l2_penalty * residual

    best = minimize(compute_loss, np.zeros(len(centre) + 1), jac=True, method="L-BFGS-B", tol=1e-5)
    return np.asarray(best.x[:-1], np.float32)
