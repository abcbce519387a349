"""The linear head of one modality, and its scores for a movie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from analysis.core.archive import Arrays, get_section
from analysis.core.concepts import VIOLENCE
from analysis.core.tracks import apply_sigmoid
from analysis.features.record import Features
from analysis.models import grid
from analysis.models.margins import compute_prompt_margins

type Modality = Literal["video", "audio"]
MODALITIES: tuple[Modality, ...] = ("video", "audio")

type LogOdds = dict[str, np.ndarray]
"""One modality's log-odds per cell, by output."""


@dataclass(frozen=True)
class ModalityHead:
    modality: Modality
    outputs: tuple[str, ...]
    weights: Arrays

    def score(self, features: Features) -> ModalityScores:
        return ModalityScores(self, features, self.build_inputs(features))

    def calibrate(self, logits: np.ndarray) -> np.ndarray:
        """Convert `logits` to log-odds that are zero at each output's threshold."""
        return (logits - self.weights["threshold"]) * self.weights["slope"]

    def build_inputs(self, features: Features) -> np.ndarray:
        """Return the input rows, one per embedding of this modality."""
        times_s, stored = features.video if self.modality == "video" else features.audio
        if not len(stored):
            return np.empty((0, len(self.weights["linear"])), np.float32)
        if "action.default_embedding" not in self.weights:
            return stored.astype(np.float32)
        default, action = self.weights["action.default_embedding"], features.action
        actions, indices = (
            np.tile(default, (len(stored), 1)),
            np.searchsorted(times_s, action.times_s),
        )
        actions[indices] = action.values.reshape(-1, len(default))
        return np.hstack([stored, actions])

    def compute_logits(self, inputs: np.ndarray) -> np.ndarray:
        weights, action = self.weights, get_section(self.weights, "action")
        embeddings, actions = np.hsplit(inputs, [weights["prompt_embeddings"].shape[1]])
        logits = (
            inputs @ weights["linear"]
            + weights["bias"]
            + compute_prompt_margins(weights, embeddings) * weights["margin_gain"]
        )
        return (
            logits + compute_prompt_margins(action, actions) * action["margin_gain"]
            if action
            else logits
        )


@dataclass(frozen=True)
class ModalityScores:
    """One head's scores for one movie. Every array has a row per cell, NaN where not analysed."""

    head: ModalityHead
    features: Features
    _inputs: np.ndarray

    @cached_property
    def logits(self) -> np.ndarray:
        """The uncalibrated outputs."""
        cells = self._map_to_grid(self.head.compute_logits(self._inputs))
        if self.head.modality == "video":
            cells += (
                grid.compute_motion_intensity(self.features)[:, None]
                * self.head.weights["motion_gain"]
            )
        return cells

    @property
    def log_odds(self) -> LogOdds:
        """The calibrated outputs, without the correction."""
        head, scores = self.head, self.head.calibrate(self.logits)
        scores[:, head.outputs.index(VIOLENCE)] = sum_weighted_odds(
            scores, head.weights["violence_weights"]
        )
        return dict(zip(head.outputs, scores.T, strict=True))

    def apply_correction(self, log_odds: LogOdds) -> LogOdds:
        """Return `log_odds` plus the correction that retraining has fitted."""
        if not (correction := self.head.weights["correction"]).any():
            return log_odds
        changes = self._map_to_grid(self._standardised @ correction).T
        return {
            name: log_odds[name] + change
            for name, change in zip(self.head.outputs, changes, strict=True)
        }

    @property
    def inputs(self) -> np.ndarray:
        """The head's inputs."""
        return self._map_to_grid(self._inputs)

    @property
    def correction_inputs(self) -> np.ndarray:
        """The inputs of the retraining correction: standardised, with a constant column."""
        return self._map_to_grid(self._standardised)

    @cached_property
    def _standardised(self) -> np.ndarray:
        centred = (self._inputs - self.head.weights["input_mean"]) / self.head.weights[
            "input_scale"
        ]
        return np.pad(centred, ((0, 0), (0, 1)), constant_values=1)

    def _map_to_grid(self, rows: np.ndarray) -> np.ndarray:
        return grid.RESAMPLERS[self.head.modality](self.features, rows)


def sum_odds(log_odds: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Return the log of the summed odds over the first axis. NaN terms are skipped, if not all."""
    odds = np.exp(np.clip(log_odds, -60, 60, dtype=np.float64))
    return np.log(np.where(np.isnan(odds).all(axis=0), np.nan, np.nansum(odds, axis=0)))


def combine_modalities(log_odds: Sequence[LogOdds], output: str) -> np.ndarray:
    """Return the score of `output`, from the summed odds of the modalities that have it."""
    return apply_sigmoid(sum_odds([each[output] for each in log_odds if output in each]))


def sum_weighted_odds(log_odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the log of the weighted sum of odds over the last axis: a soft logical OR."""
    return np.log(np.exp(log_odds.clip(-60, 60)) @ weights)
