"""Segmentation of a violence track, with hysteresis and with edges on shot changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core import spans
from analysis.core.concepts import THRESHOLD
from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ, find_runs, get_cell_centres_s


@dataclass(frozen=True)
class Segmentation:
    """A model version's rules. The defaults are those of versions that store none."""

    release_threshold: float = 0.35
    """A segment continues while its score stays above this, and across gaps up to `max_gap_s`."""
    max_gap_s: float = 2.0
    max_snap_s: float = 0.0
    """An edge moves by up to this much, to the nearest shot change."""


def find_segments(
    track: np.ndarray,
    duration_s: float,
    rules: Segmentation = Segmentation(),
    shot_starts_s: Sequence[float] = (),
) -> list[Span]:
    """Return the segments of `track` that reach `THRESHOLD`. None includes unanalysed cells."""
    segments, changes_s = [], np.array([*shot_starts_s, duration_s])
    detections_s = get_cell_centres_s(len(track))[track >= THRESHOLD]
    for analysed in find_runs(~np.isnan(track)):
        bounds = Span(analysed.start / RATE_HZ, analysed.stop / RATE_HZ)
        candidates = (
            Span(bounds.start_s + run.start / RATE_HZ, bounds.start_s + run.stop / RATE_HZ)
            for run in find_runs(track[analysed] >= rules.release_threshold)
        )
        snapped = [
            _snap_edges(span, inside_s, changes_s, rules.max_snap_s)
            for span in spans.merge_spans(candidates, rules.max_gap_s)
            if len(inside_s := detections_s[slice(*np.searchsorted(detections_s, span))])
        ]
        segments += spans.clip_spans(spans.merge_spans(snapped, rules.max_gap_s), bounds)
    return spans.clip_spans(segments, Span(0.0, duration_s))


def _snap_edges(
    span: Span, detections_s: np.ndarray, changes_s: np.ndarray, max_snap_s: float
) -> Span:
    """Move each edge to the nearest of the sorted `changes_s` that keeps `detections_s` inside."""

    def snap_edge(edge_s: float, candidates_s: np.ndarray) -> float:
        distances_s = np.abs(candidates_s - edge_s)
        if distances_s.min(initial=np.inf) > max_snap_s:
            return edge_s
        return float(candidates_s[distances_s.argmin()])

    first, last = np.searchsorted(changes_s, detections_s[[0, -1]], "right")
    return Span(snap_edge(span.start_s, changes_s[:first]), snap_edge(span.end_s, changes_s[last:]))
