"""The inputs of the temporal stage: named series, standardised against the movie and smoothed."""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.core.archive import Arrays
from analysis.core.series import Series
from analysis.core.tracks import RATE_HZ, count_cells, get_cell_centres_s
from analysis.features.record import Features
from analysis.models import grid
from analysis.models.heads import LogOdds, Modality

SMOOTHING_SIGMAS_S = (0, 1, 2, 6)
# A cue's median over a long movie reflects the movie's look, and over a short one its content. At
# this duration, half of it is subtracted as the baseline.
_HALF_BASELINE_S = 150
# The range of the subtracted baseline, in standard deviations. The upper limit keeps a concept that
# fills a movie detectable, and the lower keeps a static movie's small events from standing out.
_BASELINE_RANGE = (-0.5, 2.0)
_MIN_VALUE = -2.0
# The slow inputs are constant within a short shot, so that scenes begin and end on its edges.
_MIN_POOLED_SIGMA_S, _MAX_POOLED_SHOT_S = 2, 5
_MOTION_FLOOR_LEVEL = 2


def extract_cues(
    features: Features, log_odds: Mapping[Modality, LogOdds], probes: Arrays
) -> dict[str, np.ndarray]:
    """Return each cue per cell, NaN where unknown. A name starts with the cue's modality."""
    shot_indices, durations_s = _assign_shots(features)

    def project_embeddings(series: Series, modality: Modality) -> np.ndarray:
        probe = probes[modality]
        scores = series.values.astype(np.float32).reshape(-1, len(probe)) @ probe[:, None]
        return grid.RESAMPLERS[modality](features, scores)[:, 0]

    def to_log_motion(series: Series) -> np.ndarray:
        return np.log(grid.average_levels(features, series) + _MOTION_FLOOR_LEVEL)

    return {
        "video.scene": project_embeddings(features.video, "video"),
        "audio.scene": project_embeddings(features.audio, "audio"),
        "video.motion": to_log_motion(features.motion),
        "video.fast_motion": to_log_motion(features.fast_motion),
        "video.cut_rate": -np.log(durations_s.clip(min=1 / RATE_HZ))[shot_indices],
        "audio.loudness": grid.get_loudness_db(features),
    } | {
        f"{modality}.{output}": values
        for modality, outputs in log_odds.items()
        for output, values in outputs.items()
    }


def stack_cues(cues: Mapping[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    return np.stack([cues[name] for name in names], axis=1, dtype=np.float32)


def build_inputs(
    features: Features, cues: np.ndarray, centres: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Return (cells, cues, sigmas) from the stacked `cues`. An unknown value becomes neutral."""
    values = (cues - centres) / scales
    known_s = (~np.isnan(values)).sum(axis=0) / RATE_HZ
    medians = np.nanmedian(np.where(known_s > 0, values, 0), axis=0)
    baselines = (medians * known_s**2 / (known_s**2 + _HALF_BASELINE_S**2)).clip(*_BASELINE_RANGE)
    relative = (values - baselines).clip(min=_MIN_VALUE)
    smoothed = [smooth_cells(relative, sigma_s) for sigma_s in SMOOTHING_SIGMAS_S]
    shot_indices, durations_s = _assign_shots(features)
    pooled = [
        _average_short_shots(each, shot_indices, durations_s)
        if sigma_s >= _MIN_POOLED_SIGMA_S
        else each
        for each, sigma_s in zip(smoothed, SMOOTHING_SIGMAS_S, strict=True)
    ]
    return np.stack(pooled, axis=-1, dtype=np.float32)


def smooth_cells(values: np.ndarray, sigma_s: float) -> np.ndarray:
    """Return the Gaussian mean of the known `values` along the cells, or 0 if none is near."""
    from scipy.ndimage import gaussian_filter  # Slow to import, and most commands never score.

    sums, weights = (
        gaussian_filter(each, sigma_s * RATE_HZ, mode="constant", axes=0)
        for each in (np.nan_to_num(values), (~np.isnan(values)).astype(values.dtype))
    )
    return np.asarray(sums / np.maximum(weights, 0.1))


def _assign_shots(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each cell's shot, and the duration of each shot."""
    starts_s, ends_s = np.array([(shot.start_s, shot.end_s) for shot in features.shots]).T
    centres_s = get_cell_centres_s(count_cells(features.duration_s))
    return np.searchsorted(starts_s, centres_s, "right") - 1, ends_s - starts_s


def _average_short_shots(
    values: np.ndarray, shot_indices: np.ndarray, durations_s: np.ndarray
) -> np.ndarray:
    _, firsts, rows, counts = np.unique_all(shot_indices)
    means = np.add.reduceat(values, firsts) / counts[:, None]
    return np.where(durations_s[shot_indices, None] <= _MAX_POOLED_SHOT_S, means[rows], values)
