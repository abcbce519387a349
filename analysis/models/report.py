"""The JSON object that `analyze --json` prints for one file."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.concepts import THRESHOLD
from analysis.features.record import Features
from analysis.models import Model
from analysis.models.scoring import ScoredSpan, ScoringResult


def build_report(
    path: Path | str, model: Model, features: Features, result: ScoringResult, tracks: bool = False
) -> dict[str, Any]:
    info = features.info
    report: dict[str, Any] = {
        "path": str(path),
        "status": "partial" if features.error_message else "indexed",
        "error": features.error_message,
        "model": model.name,
        "duration_s": round(features.duration_s, 3),
        "start_timecode": info.timecode.format_time(0) if info.has_timecode else None,
        "streams": features.selection.to_report() if features.selection else None,
        "violence": result.violence,
        "concepts": result.concepts,
        "shots": [_serialize_span(shot) for shot in result.shots],
        "segments": [
            _serialize_span(span) | {"concepts": _list_detected_concepts(span)}
            for span in result.segments
        ],
    }
    if tracks:
        series = result.tracks.values | {"loudness_db": result.tracks.loudness_db}
        serialized = {name: _serialize_track(values) for name, values in series.items()}
        report["tracks"] = {"rate_hz": result.tracks.rate_hz, **serialized}
    return report


def build_failure_report(path: Path | str, model: Model, error: Exception | str) -> dict[str, Any]:
    return {
        "path": str(path),
        "status": "failed",
        "error": str(error),
        "model": model.name,
        "duration_s": None,
        "start_timecode": None,
        "streams": None,
        "violence": None,
        "concepts": dict.fromkeys(model.concepts),
        "shots": [],
        "segments": [],
    }


def _serialize_span(span: ScoredSpan) -> dict[str, Any]:
    return {
        "start_s": round(span.start_s, 3),
        "end_s": round(span.end_s, 3),
        "violence": span.violence,
    }


def _list_detected_concepts(span: ScoredSpan) -> list[str]:
    scores = {name: score for name, score in span.concepts.items() if score and score >= THRESHOLD}
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _serialize_track(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else round(value, 3) for value in values.tolist()]
