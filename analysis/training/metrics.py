"""Metrics beyond those of sklearn. `targets` is a boolean array as long as `scores`."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve


class BinaryMetrics(NamedTuple):
    precision: float | None
    """None if there are no positive predictions."""
    recall: float
    f_score: float


def compute_binary_metrics(targets: np.ndarray, predicted: np.ndarray) -> BinaryMetrics:
    """Count directly: this runs for every point of a curve, and sklearn's validation is slow."""
    hit_count = int((targets & predicted).sum())
    predicted_count, positive_count = int(predicted.sum()), int(targets.sum())
    precision = hit_count / predicted_count if predicted_count else None
    f_score = 2 * hit_count / (predicted_count + positive_count)
    return BinaryMetrics(precision, hit_count / positive_count, f_score)


def compute_average_precision_at(
    targets: np.ndarray, scores: np.ndarray, depth: int = 100
) -> float:
    """Return MediaEval's AP@`depth`: the mean precision at the positives in the top `depth`.

    Ties rank negatives first, so that the input order can't inflate the result.
    """
    top = targets[np.lexsort((targets, -scores))[:depth]]
    precisions = np.cumsum(top) / np.arange(1, len(top) + 1)
    return float(precisions[top].mean()) if top.any() else 0.0


def find_best_threshold(targets: np.ndarray, scores: np.ndarray) -> float:
    """Return the threshold with the best F-score, midway between the two adjacent scores."""
    precision, recall, thresholds = precision_recall_curve(targets, scores)
    # Reverse them, so that a tie takes the highest threshold. The last point has no threshold.
    precision, recall, thresholds = precision[-2::-1], recall[-2::-1], thresholds[::-1]
    best = int(np.argmax(precision * recall / (precision + recall + 1e-12)))
    return float(thresholds[best : best + 2].mean())
