"""Evaluation of a version on movies that it was not trained on.

Reviewers mostly label the production version's detections, so only completely labelled movies give
unbiased precision and recall. Unanalysed cells count as negative predictions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from analysis.core.concepts import CONCEPTS, THRESHOLD, VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ, find_runs, get_cell_slice, rescale_to_threshold
from analysis.models import Model, segments
from analysis.training import metrics
from analysis.training.folds import filter_unseen
from analysis.training.movies import TrainingMovie

MIN_SCENES = 5
MIN_NEGATIVE_S = 600
_CURVE_POINTS = np.linspace(0.02, 0.98, 49).round(2)

type Metrics = dict[str, Any]


@dataclass(frozen=True)
class ScoredMovie:
    movie: TrainingMovie
    tracks: dict[str, np.ndarray]
    shots: list[slice]
    move_threshold: Callable[[float], np.ndarray] | None = None
    """Return the violence track of `Model.with_threshold`, computed from unrounded scores."""
    find_segments: Callable[[np.ndarray, float], list[Span]] = segments.find_segments
    """Segment a violence track of the given duration, by the version's rules."""

    def get_scores(self, name: str) -> np.ndarray:
        return np.nan_to_num(self.tracks[name])

    def find_segment_cells(self, threshold: float = THRESHOLD) -> list[slice]:
        track = self.tracks[VIOLENCE]
        if threshold != THRESHOLD:
            track = (self.move_threshold or partial(rescale_to_threshold, track))(threshold)
        found = self.find_segments(track, self.movie.duration_s)
        return [get_cell_slice(span, len(track)) for span in found]


def score_movies(
    model: Model,
    movies: Sequence[TrainingMovie],
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[ScoredMovie]:
    """Score `movies`, excluding every group that `model` was trained on."""
    scored, unseen = [], filter_unseen(movies, model)
    for index, movie in enumerate(unseen):
        on_progress(index / len(unseen))
        features = movie.load()
        scores = model.predict(features)
        tracks = model.map_scores(scores, features).values
        count = len(tracks[VIOLENCE])
        shots = [get_cell_slice(Span(shot.start_s, shot.end_s), count) for shot in features.shots]
        move_threshold = partial(_move_threshold, model, scores.values[VIOLENCE])
        find_segments = partial(model.find_segments, shots=features.shots)
        scored.append(ScoredMovie(movie, tracks, shots, move_threshold, find_segments))
    return scored


def _move_threshold(model: Model, scores: np.ndarray, threshold: float) -> np.ndarray:
    return rescale_to_threshold(
        scores, model.with_threshold(VIOLENCE, threshold).thresholds[VIOLENCE]
    )


def evaluate_movies(scored: Sequence[ScoredMovie]) -> Metrics:
    """Return the metrics. With too few labels, `violence` is None and `needs` says why."""
    complete = [each for each in scored if each.movie.is_complete(VIOLENCE)]
    targets = [each.movie.get_targets(VIOLENCE) for each in complete]
    positive, negative_count = (
        sum(len(find_runs(targets == answer)) for targets in targets) for answer in (1, 0)
    )
    negative_s = sum(int((targets == 0).sum()) for targets in targets) / RATE_HZ
    enough = min(positive, negative_count) >= MIN_SCENES
    needs = []
    if not enough:
        needs.append(
            f"Evaluation needs {MIN_SCENES} violent scenes and {MIN_SCENES} calm stretches in "
            f"completely labelled films that no training has used; "
            f"there are {positive} and {negative_count}. "
            "Sign off more films, or import clips or exhaustive annotations."
        )
    if negative_s < MIN_NEGATIVE_S:
        needs.append(
            f"False alarms per hour need {MIN_NEGATIVE_S // 60} minutes of such film without "
            f"violence; there are {negative_s / 60:.1f}."
        )
    concepts = {name: _evaluate_concept(scored, name) for name in CONCEPTS}
    return {
        "films": len(complete),
        "hours": round(sum(each.movie.duration_s for each in complete) / 3600, 3),
        "needs": needs,
        "violence": _evaluate_violence(complete, negative_s) if enough else None,
        "concepts": {name: values for name, values in concepts.items() if values},
    }


def _evaluate_violence(scored: Sequence[ScoredMovie], negative_s: float) -> Metrics:
    targets, scores = _concatenate_cells(scored, VIOLENCE)
    false_alarms = 0
    for each in scored:
        positive = each.movie.get_targets(VIOLENCE)
        false_alarms += sum(not positive[segment].any() for segment in each.find_segment_cells())

    def score_frames(threshold: float) -> Metrics:
        """Return the frame metrics of the segments that this `threshold` would give."""
        predicted = np.concatenate([_mask_segments(each, threshold) for each in scored])
        return round_metrics(metrics.compute_binary_metrics(targets, predicted)._asdict())

    shot_truth, shot_scores = _concatenate_shots(scored)
    # MAP@100 is a mean over movies. Clips with fewer than 100 shots share one ranking.
    rankings = [_concatenate_shots([each]) for each in scored if len(each.shots) >= 100]
    rankings.append(_concatenate_shots([each for each in scored if len(each.shots) < 100]))
    per_hour = false_alarms / negative_s * 3600 if negative_s >= MIN_NEGATIVE_S else None
    analysed = np.concatenate([~np.isnan(each.tracks[VIOLENCE]) for each in scored])
    return {
        "frames": score_frames(THRESHOLD),
        "shots": round_metrics(
            metrics.compute_binary_metrics(shot_truth, shot_scores >= THRESHOLD)._asdict()
        ),
        "curve": [{"threshold": at, **score_frames(at)} for at in _CURVE_POINTS.tolist()],
        **round_metrics(
            {
                "average_precision": average_precision_score(targets, scores),
                "best_unsegmented_f_score": max(
                    metrics.compute_binary_metrics(targets, scores >= at).f_score
                    for at in _CURVE_POINTS
                ),
                "auc": roc_auc_score(targets, scores),
                "map_at_100": fmean(
                    metrics.compute_average_precision_at(*ranking)
                    for ranking in rankings
                    if ranking[0].any()
                ),
                "false_alarms_per_hour": per_hour,
                "share_analysed": analysed.mean(),
            }
        ),
    }


def _mask_segments(scored: ScoredMovie, threshold: float) -> np.ndarray:
    predicted = np.zeros(len(scored.tracks[VIOLENCE]), bool)
    for segment in scored.find_segment_cells(threshold):
        predicted[segment] = True
    return predicted


def _evaluate_concept(scored: Sequence[ScoredMovie], name: str) -> Metrics | None:
    """Return None if the labels have only one class, or the version doesn't score `name`."""
    complete = [each for each in scored if each.movie.is_complete(name)]
    if all(np.isnan(each.tracks[name]).all() for each in complete):
        return None
    targets, scores = _concatenate_cells(complete, name)
    if targets.all() or not targets.any():
        return None
    values = metrics.compute_binary_metrics(targets, scores >= THRESHOLD)._asdict()
    return round_metrics(values | {"average_precision": average_precision_score(targets, scores)})


def _concatenate_cells(scored: Sequence[ScoredMovie], name: str) -> tuple[np.ndarray, np.ndarray]:
    targets = np.concatenate([each.movie.get_targets(name) for each in scored]) == 1
    return targets, np.concatenate([each.get_scores(name) for each in scored])


def _concatenate_shots(scored: Sequence[ScoredMovie]) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each shot contains violence, and its peak score."""
    targets, peaks = [], []
    for each in scored:
        positive, scores = each.movie.get_targets(VIOLENCE), each.get_scores(VIOLENCE)
        targets += [positive[shot].any() for shot in each.shots]
        peaks += [scores[shot].max() for shot in each.shots]
    return np.array(targets, bool), np.array(peaks)


def round_metrics(values: Metrics) -> Metrics:
    return {name: None if x is None else round(float(x), 3) for name, x in values.items()}
