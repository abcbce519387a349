"""Serialise a movie's shots, stills and score tracks for the timeline."""

import base64
from typing import Any

import numpy as np

from mediaindex.catalogue import stills
from mediaindex.models import Movie, Result
from mediaindex.playback import chunks
from mediaindex.review import gaps

NOT_ANALYSED = 255
NOT_ANALYSED_THOUSANDTHS = 65535


def serialize_timeline(movie: Movie, result: Result) -> dict[str, Any]:
    timecode = movie.timecode
    tracks = result.tracks.select_related("concept").order_by("concept__label")
    return {
        "duration_s": movie.duration_s,
        "frames": chunks.get_plan(movie).frame_count,
        "rate": [movie.rate_numerator, movie.rate_denominator],
        "start_frame": timecode.start_frame,
        "drop_frame": timecode.drop_frame,
        "shots_s": list(movie.shots.order_by("number").values_list("start_s", flat=True)),
        "stills_ms": stills.list_times_ms(movie.checksum),
        "not_analysed": gaps.find_gaps_by_modality(movie, result),
        "rate_hz": result.rate_hz,
        "tracks": [
            {
                "name": track.concept_id,
                "label": track.concept.label,
                "peak": track.peak,
                "values": _encode_scores(track.values, "u1", 10, NOT_ANALYSED),
                "thousandths": _encode_scores(track.values, "<u2", 1, NOT_ANALYSED_THOUSANDTHS),
            }
            for track in tracks
        ],
    }


def _encode_scores(scores: np.ndarray, dtype: str, step_thousandths: int, missing: int) -> str:
    """Return base64 of `scores` in whole steps. As JSON numbers, tracks would take megabytes."""
    # Round off the float16 storage error, then truncate so that no score crosses the threshold.
    steps = np.floor(np.round(scores * 1000) / step_thousandths)
    return base64.b64encode(np.nan_to_num(steps, nan=missing).astype(dtype).tobytes()).decode()
