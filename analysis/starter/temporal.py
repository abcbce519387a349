"""Training of the starter's temporal stage, from the prior weights in `temporal.toml`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from analysis.core.archive import Arrays, join_sections
from analysis.models import cues
from analysis.models.cues import SMOOTHING_SIGMAS_S
from analysis.models.heads import LogOdds, Modality
from analysis.models.temporal import VARIANTS, TemporalStage
from analysis.starter.programmes import Programme
from analysis.starter.prompts import read_prompts
from analysis.training.temporal import LabelledCells, concatenate_cells, fit_stage

# A cue's scale is its standard deviation after this much smoothing.
_SCALE_SIGMA_S = 2
# Keeps the cell at the quantile below the threshold after rounding.
_MIN_MARGIN = 0.01


class ScoredProgramme(NamedTuple):
    programme: Programme
    log_odds: Mapping[Modality, LogOdds]
    probes: Arrays
    """`log_odds` and `probes` come from training without this programme's movie."""


def train_stage(scored: Sequence[ScoredProgramme], probes: Arrays) -> TemporalStage:
    units = read_prompts("temporal")["units"]
    prior = _build_prior(units, scored)
    movies = [_build_labelled_cells(prior, each) for each in scored]
    fitted = fit_stage(_calibrate_biases(prior, units, movies), movies)
    return with_probes(_calibrate_biases(fitted, units, movies), probes)


def with_probes(stage: TemporalStage, probes: Arrays) -> TemporalStage:
    return replace(stage, weights=stage.weights | join_sections({"probe": probes}))


def _build_prior(units: list[dict[str, Any]], scored: Sequence[ScoredProgramme]) -> TemporalStage:
    names = sorted({name for unit in units for name, _, _ in unit["terms"]})
    linear = np.zeros((len(VARIANTS), len(units), len(names), len(SMOOTHING_SIGMAS_S)), np.float32)
    for variant, modalities in enumerate(VARIANTS):
        for index, unit in enumerate(units):
            for name, sigma_s, weight in unit["terms"]:
                column = names.index(name), SMOOTHING_SIGMAS_S.index(sigma_s)
                linear[variant, index, *column] = weight * name.startswith(modalities)

    stacked = [
        cues.stack_cues(cues.extract_cues(each.programme.example.features, *each[1:]), names)
        for each in scored
    ]
    medians = np.array([np.nanmedian(values, axis=0) for values in stacked])
    relative = [
        cues.smooth_cells(values - median, _SCALE_SIGMA_S)
        for values, median in zip(stacked, medians, strict=True)
    ]
    weights = {
        "centre": medians.mean(axis=0),
        "scale": np.vstack(relative).std(axis=0).clip(min=1e-3),
        "linear": linear.reshape(*linear.shape[:2], -1),
        "ceiling": np.array([unit.get("ceiling", np.inf) for unit in units], np.float32),
        "bias": np.zeros(linear.shape[:2], np.float32),
    }
    return TemporalStage(names, [unit["output"] for unit in units], weights)


def _build_labelled_cells(stage: TemporalStage, scored: ScoredProgramme) -> LabelledCells:
    programme, log_odds, probes = scored
    inputs = with_probes(stage, probes).build_inputs(programme.example.features, log_odds)
    movie = programme.to_movie()
    return LabelledCells(inputs, {name: movie.get_targets(name) for name in stage.unit_outputs})


def _calibrate_biases(
    stage: TemporalStage, units: list[dict[str, Any]], movies: Sequence[LabelledCells]
) -> TemporalStage:
    """Set each unit's bias so that it fires on its `false_fraction` of the negative cells."""
    bias = stage.weights["bias"].copy()
    for variant, linear in enumerate(stage.weights["linear"]):
        for index, unit in enumerate(units):
            values, targets = concatenate_cells(movies, unit["output"], variant)
            activations = values[targets == 0] @ linear[index]
            threshold = np.quantile(activations, 1 - unit["false_fraction"])
            bias[variant, index] = -threshold - unit.get("margin", _MIN_MARGIN)
    return replace(stage, weights=stage.weights | {"bias": bias})
