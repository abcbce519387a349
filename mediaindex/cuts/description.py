"""Describe a cut version as JSON, for the API, its page and the command line."""

from typing import Any

from mediaindex.catalogue import frames
from mediaindex.cuts.assessment import assess_current_review
from mediaindex.cuts.editing import Cut
from mediaindex.models import Movie


def describe_cut(cut: Cut) -> dict[str, Any]:
    assessment, change = assess_current_review(cut), cut.saved.change if cut.saved else None
    return {
        "revision": cut.revision,
        "rating": cut.target.name if cut.target else None,
        "saved_by": str(change.user) if change else None,
        "saved_at": change.created_at.isoformat() if change else None,
        "removed": [_describe_range(cut.movie, each) for each in cut.removed],
        "kept": [_describe_range(cut.movie, each) for each in cut.kept],
        "duration_s": cut.duration_s,
        "achieved_rating": assessment.rating.name if assessment.rating else None,
        "advisory": assessment.advisory,
        "problems": assessment.problems,
        "warnings": assessment.warnings,
    }


def _describe_range(movie: Movie, indices: range) -> dict[str, Any]:
    timecode_in, timecode_out = frames.format_frames(movie, indices)
    return frames.to_span(movie, indices)._asdict() | {
        "first_frame": indices.start,
        "end_frame": indices.stop,
        "timecode_in": timecode_in,
        "timecode_out": timecode_out,
    }
