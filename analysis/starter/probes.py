"""Scene probes: for each modality, one direction that separates violent scenes from their movie."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis.core.archive import Arrays
from analysis.core.concepts import VIOLENCE
from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.text import TextEncoder
from analysis.models import grid
from analysis.models.cues import smooth_cells
from analysis.models.heads import MODALITIES, Modality
from analysis.starter.programmes import Programme
from analysis.starter.prompts import read_prompts

_SIGMA_S = 1
# The ridge that is added to the covariance, as a fraction of its trace.
_RIDGE = 0.05


def embed_probe_prompts(settings: FeatureSettings, weights_dir: Path | None) -> Arrays:
    """Return each modality's zero-shot direction."""
    tables = read_prompts("temporal")["probes"]
    directions: Arrays = {}
    checkpoints = settings.picture_encoder, settings.sound_encoder
    for modality, checkpoint in zip(MODALITIES, checkpoints, strict=True):
        encode = TextEncoder(checkpoint, weights_dir)
        positive, negative = (
            encode(tables[modality][key]).mean(axis=0) for key in ("positives", "negatives")
        )
        directions[modality] = positive - negative
    return directions


def fit_probes(zero_shot: Arrays, programmes: Sequence[Programme]) -> Arrays:
    """Return the `zero_shot` directions mixed with linear discriminants, at unit variance."""
    tables = read_prompts("temporal")["probes"]
    probes: Arrays = {}
    targets = np.concatenate([each.to_movie().get_targets(VIOLENCE) for each in programmes])
    for modality in MODALITIES:
        rows = np.vstack([_centre_embeddings(each, modality) for each in programmes])
        negatives, fraction = rows[targets == 0], tables[modality]["learnt_fraction"]
        covariance = np.cov(negatives.T)
        covariance += _RIDGE * np.trace(covariance) * np.eye(len(covariance))
        learnt = np.linalg.solve(covariance, rows[targets == 1].mean(0) - negatives.mean(0))
        mixed = fraction * _scale_direction(learnt, rows)
        mixed += (1 - fraction) * _scale_direction(zero_shot[modality], rows)
        probes[modality] = _scale_direction(mixed, rows).astype(np.float32)
    return probes


def _centre_embeddings(programme: Programme, modality: Modality) -> np.ndarray:
    """Return each cell's smoothed embedding, less the programme's mean."""
    features = programme.example.features
    embeddings = getattr(features, modality).values.astype(np.float32)
    cells = grid.RESAMPLERS[modality](features, embeddings)
    return smooth_cells((cells - np.nanmean(cells, axis=0)).astype(np.float32), _SIGMA_S)


def _scale_direction(direction: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(direction / (rows @ direction).std())
