"""Calibration of thresholds, slopes and violence weights from out-of-fold logits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from analysis.core.concepts import VIOLENCE
from analysis.models.heads import ModalityHead, sum_weighted_odds
from analysis.starter.examples import Example
from analysis.starter.labels import build_label_matrix, compute_sample_weights, has_enough_labels

# Each output's prior weight in the violence score. Weapons and fire alone have none.
_PRIOR_VIOLENCE_WEIGHTS = {
    VIOLENCE: 1.0,
    "fights": 0.3,
    "gunshots": 0.5,
    "screams": 0.5,
    "explosions": 0.5,
    "gore": 0.5,
    "blood": 0.15,
    "gunfight": 0.7,
    "melee": 0.5,
}
# The fraction of the false positive budget for outputs without training positives: for each one's
# own concept, and for all of them together in violence.
_UNTRAINED_BUDGET = 0.25
# A trained output gets the first budget, or up to the second to reach the target recall.
_CONCEPT_BUDGETS, _TARGET_RECALL = (0.5, 1.2), 0.6
# An output below this average precision gets the weak budget, and no weight in violence.
_MIN_PRECISION, _WEAK_BUDGET = 0.37, 0.05
# Untrained outputs get the steepest slope, so that they add little below their thresholds.
_SLOPE_RANGE = (0.8, 1.5)


def calibrate_head(
    head: ModalityHead,
    examples: Sequence[Example],
    logits: Sequence[np.ndarray],
    false_positive_rates: Mapping[str, float],
) -> ModalityHead:
    """Return `head` with its thresholds, slopes and violence weights.

    `logits` holds each example's out-of-fold (cells, outputs). `false_positive_rates` is the budget
    for each dataset of negatives.
    """
    peaks = np.stack([np.nanmax(cells, axis=0) for cells in logits])
    labels = build_label_matrix(examples, head.outputs)
    sources = np.array([example.item.source for example in examples])

    def find_threshold(scores: np.ndarray, labels: np.ndarray, budget: float) -> float:
        pools = {
            source: _select_negatives(labels, sources == source) for source in false_positive_rates
        }
        return max(
            float(np.quantile(scores[pool], 1 - false_positive_rates[source] * budget))
            for source, pool in pools.items()
            if pool.any()
        )

    thresholds, slopes = np.zeros((2, len(head.outputs)), np.float32)
    is_trained = np.array([has_enough_labels(column) for column in labels.T])
    prior = np.array([_PRIOR_VIOLENCE_WEIGHTS.get(output, 0.0) for output in head.outputs])
    for output, (scores, column) in enumerate(zip(peaks.T, labels.T, strict=True)):
        known = column >= 0
        if not is_trained[output]:
            thresholds[output] = find_threshold(scores, column, _UNTRAINED_BUDGET)
        elif average_precision_score(column[known] == 1, scores[known]) < _MIN_PRECISION:
            thresholds[output], prior[output] = find_threshold(scores, column, _WEAK_BUDGET), 0
        else:
            strict, lax = (find_threshold(scores, column, each) for each in _CONCEPT_BUDGETS)
            thresholds[output] = np.quantile(scores[column == 1], 1 - _TARGET_RECALL).clip(
                lax, strict
            )
        slopes[output] = (
            _fit_slope(examples, scores, column) if is_trained[output] else _SLOPE_RANGE[1]
        )
    head = replace(head, weights=head.weights | {"threshold": thresholds, "slope": slopes})

    violent = labels[:, head.outputs.index(VIOLENCE)]
    violence_weights = _fit_violence_weights(
        examples, head.calibrate(peaks), violent, prior, is_trained & (prior > 0)
    )
    log_odds = [head.calibrate(cells) for cells in logits]

    def compute_excess(violence_weights: np.ndarray, budget: float) -> float:
        scores = np.array(
            [np.nanmax(sum_weighted_odds(cells, violence_weights)) for cells in log_odds]
        )
        return find_threshold(scores, violent, budget)

    untrained = violence_weights * ~is_trained
    if untrained.any():
        untrained *= min(1, np.exp(-compute_excess(untrained, _UNTRAINED_BUDGET)))

    def scale_weights(shift: float) -> np.ndarray:
        return (untrained + violence_weights * is_trained * np.exp(shift)).astype(np.float32)

    shift = brentq(lambda shift: compute_excess(scale_weights(shift), budget=1), -12, 12, xtol=1e-3)
    return replace(head, weights=head.weights | {"violence_weights": scale_weights(shift)})


def _select_negatives(labels: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Mask a dataset's negatives or, if it has none, its examples that aren't known positives."""
    negatives = source & (labels == 0)
    return np.asarray(negatives if negatives.any() else source & (labels != 1))


def _fit_slope(examples: Sequence[Example], scores: np.ndarray, labels: np.ndarray) -> float:
    known = ~np.isnan(labels)
    weights = compute_sample_weights(examples, labels)[known]
    fitted = LogisticRegression().fit(scores[known, None], labels[known], sample_weight=weights)
    return float(np.clip(fitted.coef_.item(), *_SLOPE_RANGE))


def _fit_violence_weights(
    examples: Sequence[Example],
    log_odds: np.ndarray,
    violent: np.ndarray,
    prior: np.ndarray,
    is_trainable: np.ndarray,
) -> np.ndarray:
    """Fit the weights of the `is_trainable` outputs. The others keep their `prior`."""
    weights, signs = compute_sample_weights(examples, violent), np.where(violent == 1, 1, -1)

    def to_weights(parameters: np.ndarray) -> np.ndarray:
        # The last parameter is an intercept, which the threshold replaces afterwards.
        return np.asarray(prior * np.exp(parameters[:-1] * is_trainable))

    def compute_loss(parameters: np.ndarray) -> float:
        scores = sum_weighted_odds(log_odds, to_weights(parameters)) + parameters[-1]
        return float(weights @ np.logaddexp(0, -signs * scores) + 20 * (parameters[:-1] ** 2).sum())

    return to_weights(minimize(compute_loss, np.zeros(len(prior) + 1)).x)
