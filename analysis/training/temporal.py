"""Fitting of the temporal stage, with its current weights as the prior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from analysis.models.temporal import VARIANTS, StageInputs, TemporalStage

# Neighbouring cells are correlated, so one counts as a fraction of an example. With this weight
# on the positives, log-odds of zero correspond to a probability of a quarter.
_CELL_WEIGHT, _POSITIVE_WEIGHT = 0.1, 3.0
# The penalty on a weight's relative change, and on a bias's absolute change.
_WEIGHT_PENALTY, _BIAS_PENALTY = 50.0, 4.0
# A weight stays within these multiples of its prior, so no cue changes its sign or drops out.
_FACTOR_RANGE = (0.25, 3.0)


class LabelledCells(NamedTuple):
    inputs: StageInputs
    targets: dict[str, np.ndarray]
    """By output: 1 present, 0 absent, NaN unknown."""

    def select_stride(self, stride: int) -> LabelledCells:
        """Return a copy of every `stride`th cell."""
        values, is_analysed = self.inputs
        return LabelledCells(
            StageInputs(values[::stride].copy(), {k: v[::stride] for k, v in is_analysed.items()}),
            {name: targets[::stride] for name, targets in self.targets.items()},
        )

    def select_known(self, output: str, variant: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and targets of the labelled cells that `variant` can score."""
        is_analysed = [self.inputs.is_analysed[modality] for modality in VARIANTS[variant]]
        known = np.all(is_analysed, axis=0) & ~np.isnan(self.targets[output])
        return self.inputs.values[known], self.targets[output][known]


def fit_stage(prior: TemporalStage, movies: Sequence[LabelledCells]) -> TemporalStage:
    """Return `prior` fitted to `movies`. An output without labels of both classes is unchanged."""
    linear, bias, ceiling = (prior.weights[name].copy() for name in ("linear", "bias", "ceiling"))
    for output in dict.fromkeys(prior.unit_outputs) if movies else ():
        for variant in range(len(VARIANTS)):
            units = prior.find_units(output, variant)
            values, targets = concatenate_cells(movies, output, variant)
            if len(units) and len(np.unique(targets)) == 2:
                linear[variant, units], bias[variant, units] = _fit_units(
                    values, targets, linear[variant, units], bias[variant, units], ceiling[units]
                )
    return replace(prior, weights=prior.weights | {"linear": linear, "bias": bias})


def concatenate_cells(
    movies: Sequence[LabelledCells], output: str, variant: int
) -> tuple[np.ndarray, np.ndarray]:
    values, targets = zip(*(each.select_known(output, variant) for each in movies), strict=True)
    return np.concatenate(values), np.concatenate(targets)


def _fit_units(
    values: np.ndarray,
    targets: np.ndarray,
    linear: np.ndarray,
    bias: np.ndarray,
    ceiling: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a factor for each non-zero weight in `linear`, and a shift for each `bias`."""
    units, columns = np.nonzero(linear)
    membership = np.eye(len(bias))[units]
    terms = values[:, columns] * linear[units, columns]
    cell_weights = _CELL_WEIGHT * np.where(targets, _POSITIVE_WEIGHT, 1)
    start = np.concatenate([np.ones(len(units)), np.zeros(len(bias))])
    penalties = np.where(start, _WEIGHT_PENALTY, _BIAS_PENALTY)

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        factors, shifts = np.split(parameters, [len(units)])
        activations = np.minimum(terms @ (factors[:, None] * membership) + bias + shifts, ceiling)
        log_odds = logsumexp(activations, axis=1)
        errors = cell_weights * (expit(log_odds) - targets)
        unit_errors = errors[:, None] * np.exp(activations - log_odds[:, None])
        unit_errors[activations == ceiling] = 0
        gradient = np.append((terms * unit_errors[:, units]).sum(axis=0), unit_errors.sum(axis=0))
        change = parameters - start
        loss = cell_weights @ np.logaddexp(0, (1 - 2 * targets) * log_odds)
        return loss + penalties @ change**2 / 2, gradient + penalties * change

    bounds = [_FACTOR_RANGE] * len(units) + [(None, None)] * len(bias)
    best = minimize(compute_loss, start, jac=True, bounds=bounds).x
    fitted = linear.copy()
    fitted[units, columns] *= best[: len(units)]
    return fitted, bias + best[len(units) :]
