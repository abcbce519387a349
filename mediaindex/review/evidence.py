"""Compute the current result's scores for any span of a movie."""

from functools import cached_property

import numpy as np

from analysis.core import spans
from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import find_peak_time_s, get_cell_slice, get_peak
from mediaindex.catalogue import stills
from mediaindex.models import Movie, Scene, Segment


def get_span(segment: Segment) -> Span:
    return Span(segment.start_s, segment.end_s)


class SceneScorer:
    def __init__(self, movie: Movie) -> None:
        self._movie = movie
        self._result = movie.results.defer("loudness_db").get(is_current=True)
        self.segments = list(self._result.segments.order_by("start_s"))
        self._by_span = {get_span(segment): segment for segment in self.segments}

    def build_scene(self, span: Span) -> Scene:
        """Return an unsaved scene for `span`, with the model's scores and concepts."""
        scene = Scene(movie=self._movie, start_s=span.start_s, end_s=span.end_s)
        if segment := self._by_span.get(span):
            for field in ("peak_s", "violence", "picture", "sound", "scores", "still_ms"):
                setattr(scene, field, getattr(segment, field))
        else:
            self._compute_scores(scene)
        present = {name: s for name, s in scene.scores.items() if s and s >= THRESHOLD}
        scene.concepts = sorted(present, key=lambda name: (-present[name], name))
        scene.rank = scene.violence or 0.0
        return scene

    def _compute_scores(self, scene: Scene) -> None:
        span, violence = scene.span, self._tracks[VIOLENCE]
        cells = get_cell_slice(span, len(violence))
        scene.scores = {name: get_peak(values[cells]) for name, values in self._tracks.items()}
        scene.violence = scene.scores.pop(VIOLENCE)
        scene.peak_s = find_peak_time_s(violence, span)

        # Per-modality scores are stored only for segments and shots.
        segments = [
            candidate
            for candidate in self.segments
            if spans.get_overlap_s(get_span(candidate), span)
        ]
        if segments:
            modalities = np.array([(each.picture, each.sound) for each in segments], float).T
        else:
            starts_s, ends_s = self._shot_scores[:2]
            modalities = self._shot_scores[2:, (starts_s < span.end_s) & (ends_s > span.start_s)]
        scene.picture, scene.sound = map(get_peak, modalities)
        full_size_s = [
            candidate.still_ms / 1000 for candidate in segments if candidate.still_ms is not None
        ]
        scene.still_ms = stills.choose_for_span_ms(self._movie, span, scene.peak_s, full_size_s)

    @cached_property
    def _shot_scores(self) -> np.ndarray:
        """Four rows: each shot's start, end, picture score and sound score."""
        fields = ("shot__start_s", "shot__end_s", "picture", "sound")
        rows = list(self._result.shot_scores.values_list(*fields))
        return np.array(rows, float).reshape(-1, len(fields)).T

    @cached_property
    def _tracks(self) -> dict[str, np.ndarray]:
        return {track.concept_id: track.values for track in self._result.tracks.all()}
