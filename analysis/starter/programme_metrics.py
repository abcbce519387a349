"""Metrics of scored programmes, pooled over their labelled cells."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.spans import get_overlap_s
from analysis.core.tracks import RATE_HZ, get_cell_slice
from analysis.models.scoring import ScoringResult
from analysis.starter.programmes import LABELLED_CONCEPTS, Programme
from analysis.training.evaluation import Metrics, round_metrics
from analysis.training.metrics import compute_binary_metrics

type ScoredProgrammes = Sequence[tuple[Programme, ScoringResult]]


def evaluate_programmes(scored: ScoredProgrammes) -> Metrics:
    """Return the tables `violence_in_films` and `concepts_in_films`."""
    groups = sorted({programme.group for programme, _ in scored})
    by_group = {
        group: _evaluate_violence([pair for pair in scored if pair[0].group == group])
        for group in groups
    }
    concepts = (name for name in LABELLED_CONCEPTS if name != VIOLENCE)
    return {
        "violence_in_films": {"pooled": _evaluate_violence(scored), **by_group},
        "concepts_in_films": {name: _evaluate_concept(scored, name) for name in concepts},
    }


def _evaluate_violence(scored: ScoredProgrammes) -> Metrics:
    flagged, found, false_count = [], [], 0
    for programme, result in scored:
        targets, segments = programme.to_movie().get_targets(VIOLENCE), result.segments
        flagged.append(np.zeros(len(targets), bool))
        for cells in (get_cell_slice(segment.span, len(targets)) for segment in segments):
            flagged[-1][cells] = True
            false_count += (targets[cells] == 0).all()
        found += [
            any(get_overlap_s(scene, segment.span) for segment in segments)
            for scene in programme.labelled_spans[VIOLENCE, True]
        ]
    targets, scores = _concatenate_cells(scored, VIOLENCE)
    return _compute_metrics(targets, scores, np.concatenate(flagged)) | round_metrics(
        {
            "scenes_found": np.mean(found) if found else None,
            "false_scenes_per_hour": false_count / (targets == 0).sum() * RATE_HZ * 3600,
        }
    )


def _evaluate_concept(scored: ScoredProgrammes, name: str) -> Metrics:
    targets, scores = _concatenate_cells(scored, name)
    return _compute_metrics(targets, scores, scores >= THRESHOLD)


def _concatenate_cells(scored: ScoredProgrammes, name: str) -> tuple[np.ndarray, np.ndarray]:
    targets = [programme.to_movie().get_targets(name) for programme, _ in scored]
    scores = [result.tracks.values[name] for _, result in scored]
    return np.concatenate(targets), np.nan_to_num(np.concatenate(scores))


def _compute_metrics(targets: np.ndarray, scores: np.ndarray, flagged: np.ndarray) -> Metrics:
    known = ~np.isnan(targets)
    present, scores, flagged = targets[known] == 1, scores[known], flagged[known]
    values = {"seconds": present.sum() / RATE_HZ, "false_alarms": flagged[~present].mean()}
    if present.any():
        values["average_precision"] = average_precision_score(present, scores)
        values |= compute_binary_metrics(present, flagged)._asdict()
    return round_metrics(values)
