"""Derive a movie's search index entries from its current result and its scenes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from analysis.core import spans
from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import get_cell_slice
from analysis.models.segments import find_segments
from mediaindex.catalogue import stills
from mediaindex.core import bulk
from mediaindex.models import Concept, CustomConcept, Movie, Scene
from mediaindex.models.review import SceneState
from mediaindex.models.search import SearchIndexEntry, Slot, Unit

THRESHOLD_LEVEL = round(THRESHOLD * SearchIndexEntry.FULL)
# Two times on the same frame may differ by this much after rounding.
EDGE_TOLERANCE_S = 0.002
# In priority order: a shot or a movie gets the first state that one of its scenes has.
_ACTIVE_STATES = (SceneState.UNREVIEWED, SceneState.CONFIRMED, SceneState.ACCEPTABLE)
# Sound is scored in overlapping windows, so an event raises scores this far outside its shots.
_SMOOTHING_MARGIN_S = 2.0


class _EntryRow(NamedTuple):
    unit: int
    item: int
    slot: int
    score: int
    movie_id: int
    length_s: float
    state: str
    levels: list[int | None]
    sample_key: float | None
    still_ms: int | None
    shots: list[int] | None


def refresh_entries(movie: Movie) -> None:
    """Write the entries that changed. Call with the movie locked, after its scenes are rebuilt."""
    stored = SearchIndexEntry.objects.filter(movie=movie).values_list("id", *_EntryRow._fields)
    old = {row[1:4]: (row[0], row[1:]) for row in stored}
    new = []
    for row in _EntryBuilder(movie).iter_rows():
        if row[:3] in old and old[row[:3]][1] == row:
            del old[row[:3]]
        else:
            new.append(row)
    SearchIndexEntry.objects.filter(id__in=[id_ for id_, _ in old.values()]).delete()
    bulk.copy_rows(SearchIndexEntry, _EntryRow._fields, new)


def _ensure_slots(concepts: set[str]) -> dict[str, int]:
    """Create a slot for each of `concepts` that has none, and return all slots by concept."""
    rows = Slot.objects.values_list("concept", "number")
    slots = dict(rows.all())
    if concepts - slots.keys():
        # Serialises slot creation.
        Concept.objects.select_for_update(no_key=True).get(name=VIOLENCE)
        for concept in Concept.objects.filter(name__in=concepts, slot=None).order_by("name"):
            last = max(dict(rows.all()).values(), default=Slot.VIOLENCE)
            number = Slot.VIOLENCE if concept.name == VIOLENCE else last + 1
            Slot.objects.create(concept=concept, number=number)
        slots = dict(rows.all())
    return slots


class _EntryBuilder:
    def __init__(self, movie: Movie) -> None:
        self.movie = movie
        result = movie.results.defer("loudness_db").get(is_current=True)
        tracks = {track.concept_id: track.values for track in result.tracks.all()}
        self.scenes = list(movie.scenes.select_related("decision").order_by("start_s"))
        self.active_scenes = [scene for scene in self.scenes if scene.state in _ACTIVE_STATES]
        self.slots = _ensure_slots({*tracks, *(name for s in self.scenes for name in s.concepts)})
        self.rate_hz, self.cell_count = result.rate_hz, len(tracks[VIOLENCE])

        # Scores in thousandths, with shape (slots, cells); -1 means not analysed.
        self.grid = np.full((max(self.slots.values()) + 1, self.cell_count), -1, np.int16)
        for name, values in tracks.items():
            self.grid[self.slots[name]] = np.nan_to_num(
                values * SearchIndexEntry.FULL, nan=-1
            ).round()

        movie_span = Span(0.0, movie.duration_s)
        analysed_spans = [result.picture_spans] * (movie.kind != "sound")
        analysed_spans += [result.sound_spans] * movie.has_sound
        gaps = (
            gap
            for covered in analysed_spans
            for gap in spans.find_gaps((Span(*s) for s in covered), movie_span)
        )
        self.damaged = self._build_mask(gaps if movie.problem else ())
        # Cells that a reviewer rejected, or trimmed off a scene.
        self.dismissed = self._build_mask(
            s.span for s in self.scenes if s.state == SceneState.REJECTED
        )
        self.dismissed |= self.grid[Slot.VIOLENCE] >= THRESHOLD_LEVEL
        self.dismissed &= ~self._build_mask(scene.span for scene in self.active_scenes)

        shots = list(movie.shots.order_by("number").values_list("id", "start_s", "end_s"))
        self.shot_ids = np.array([id_ for id_, _, _ in shots])
        self.shot_spans = [Span(start_s, end_s) for _, start_s, end_s in shots]
        self.shot_edges_s = np.array(self.shot_spans).T
        self.stills_ms = stills.list_times_ms(movie.checksum)
        self._clear_unlisted_concepts()

    def _clear_unlisted_concepts(self) -> None:
        """Zero each concept's track where a reviewer's complete list of concepts omits it."""
        lists = {
            scene: (scene.decision.concepts, scene.decision.created_at)
            for scene in self.scenes
            if scene.decision and scene.decision.concepts is not None
        }
        if not lists:
            return
        # A decision's list doesn't cover a concept that was created after it.
        defined_at = dict(CustomConcept.objects.values_list("concept", "created_at"))
        for name, slot in self.slots.items():
            omitting = [
                scene
                for scene, (listed, decided_at) in lists.items()
                if name not in (VIOLENCE, *listed)
                and defined_at.get(name, decided_at) <= decided_at
            ]
            if not omitting:
                continue
            track = self.grid[slot]
            events = find_segments(track / SearchIndexEntry.FULL, self.movie.duration_s)
            cleared = self._build_mask(self._extend_span(scene.span, events) for scene in omitting)
            cleared &= ~self._build_mask(s.span for s in self.scenes if s not in omitting)
            track[cleared & (track > 0)] = 0

    def _extend_span(self, span: Span, events: list[Span]) -> Span:
        """Return `span` extended over the `events` that overlap it, to the ends of its shots.

        An event that ends within `_SMOOTHING_MARGIN_S` of those shots is covered whole. One that
        lasts longer is evidence about other shots, which the reviewer did not judge.
        """
        first_s, last_s = _get_hull(
            [span, *(self.shot_spans[i] for i in self._find_shot_indices(span))]
        )
        covered = [span]
        for event in events:
            if spans.get_overlap_s(event, span):
                start_s = (
                    event.start_s if first_s - event.start_s < _SMOOTHING_MARGIN_S else first_s
                )
                end_s = event.end_s if event.end_s - last_s < _SMOOTHING_MARGIN_S else last_s
                covered.append(Span(start_s, end_s))
        return _get_hull(covered)

    def iter_rows(self) -> Iterator[_EntryRow]:
        scenes_by_shot: dict[int, list[Scene]] = {}
        for scene in self.scenes:
            shots = self._find_shot_indices(scene.span)
            yield from self._iter_scene_rows(scene, self.shot_ids[shots].tolist())
            for index in shots.tolist():
                scenes_by_shot.setdefault(index, []).append(scene)
        for index, id_ in enumerate(self.shot_ids.tolist()):
            yield from self._iter_shot_rows(
                id_, self.shot_spans[index], scenes_by_shot.get(index, [])
            )
        yield from self._iter_movie_rows()

    def _iter_scene_rows(self, scene: Scene, shot_ids: list[int]) -> Iterator[_EntryRow]:
        levels = self._compute_levels(scene.span)
        self._apply_decisions(levels, [scene])
        for row in self._iter_slot_rows(Unit.SEGMENT, scene.id, scene.span, scene.state, levels):
            yield row._replace(still_ms=scene.still_ms, shots=shot_ids)

    def _iter_shot_rows(self, id_: int, span: Span, scenes: list[Scene]) -> Iterator[_EntryRow]:
        levels = self._compute_levels(span)
        self._apply_decisions(levels, scenes)
        state = _get_priority_state(scenes)
        if not state and self.dismissed[self._find_peak_cell(Slot.VIOLENCE, span)]:
            state = SceneState.REJECTED.value
        return self._iter_slot_rows(Unit.SHOT, id_, span, state, levels)

    def _iter_movie_rows(self) -> Iterator[_EntryRow]:
        """Yield the movie's rows. Call last: it zeroes the dismissed violence cells."""
        violence = self.grid[Slot.VIOLENCE]
        violence[self.dismissed & (violence > 0)] = 0
        self.damaged |= bool(self.movie.problem)
        span = Span(0.0, self.movie.duration_s)
        levels = self._compute_levels(span)
        self._apply_decisions(levels, self.scenes)
        state = _get_priority_state(self.active_scenes) or (
            SceneState.REJECTED.value if self.scenes else ""
        )
        return self._iter_slot_rows(Unit.FILM, self.movie.id, span, state, levels)

    def _compute_levels(self, span: Span) -> list[int | None]:
        cells = get_cell_slice(span, self.cell_count)
        block, damaged = self.grid[:, cells], self.damaged[cells].any()
        levels = [
            None if high < 0 else -max(high, 1) if damaged or low < 0 else high
            for low, high in zip(block.min(1).tolist(), block.max(1).tolist(), strict=True)
        ]
        # So a new slot leaves existing rows unchanged.
        while len(levels) > 1 and levels[-1] is None:
            levels.pop()
        return levels

    def _apply_decisions(self, levels: list[int | None], scenes: Iterable[Scene]) -> None:
        """Raise `levels` to the threshold for everything that a decision confirms."""
        for scene in scenes:
            if scene.decision_id:
                named = [
                    name
                    for name in scene.concepts
                    if (scene.scores.get(name) or 0) < THRESHOLD and name in self.slots
                ]
                for name in (VIOLENCE, *named) if scene.state in _ACTIVE_STATES else named:
                    _raise_to_threshold(levels, self.slots[name])

    def _iter_slot_rows(
        self, unit: Unit, item: int, span: Span, state: str, levels: list[int | None]
    ) -> Iterator[_EntryRow]:
        # Fibonacci hashing spreads consecutive ids uniformly and deterministically.
        hashed = item * 0x9E3779B97F4A7C15 % 2**64 / 2**64
        sample_key = hashed if hashed < SearchIndexEntry.SAMPLED else None
        common_fields = (self.movie.id, round(span.duration_s, 3), str(state), levels, sample_key)
        for slot, level in enumerate(levels):
            score = abs(level or 0)
            if slot == Slot.VIOLENCE or score >= SearchIndexEntry.FLOOR:
                yield _EntryRow(
                    unit.value,
                    item,
                    slot,
                    score,
                    *common_fields,
                    self._choose_still_ms(slot, span),
                    None,
                )

    def _choose_still_ms(self, slot: int, span: Span) -> int | None:
        """Return the thumbnail time inside `span` that is nearest to the slot's peak, or None."""
        peak_ms = (self._find_peak_cell(slot, span) + 0.5) / self.rate_hz * 1000
        first, last = (bisect_left(self.stills_ms, stills.to_milliseconds(t)) for t in span)
        after = bisect_left(self.stills_ms, peak_ms, first, last)
        neighbours = self.stills_ms[max(first, after - 1) : min(last, after + 1)]
        return min(neighbours, key=lambda time_ms: abs(time_ms - peak_ms), default=None)

    def _find_peak_cell(self, slot: int, span: Span) -> int:
        cells = get_cell_slice(span, self.cell_count)
        return cells.start + int(self.grid[slot, cells].argmax())

    def _find_shot_indices(self, span: Span) -> np.ndarray:
        starts_s, ends_s = self.shot_edges_s
        inner = Span(span.start_s + EDGE_TOLERANCE_S, span.end_s - EDGE_TOLERANCE_S)
        return np.flatnonzero((starts_s < inner.end_s) & (ends_s > inner.start_s))

    def _build_mask(self, covered: Iterable[Span]) -> np.ndarray:
        mask = np.zeros(self.cell_count, bool)
        for span in covered:
            mask[get_cell_slice(span, self.cell_count)] = True
        return mask


def _get_priority_state(scenes: list[Scene]) -> str:
    states = {scene.state for scene in scenes}
    return next((state.value for state in _ACTIVE_STATES if state in states), "")


def _raise_to_threshold(levels: list[int | None], slot: int) -> None:
    levels.extend([None] * (slot + 1 - len(levels)))
    level = levels[slot]
    levels[slot] = (
        min(level or 0, -THRESHOLD_LEVEL)
        if level is None or level < 0
        else max(level, THRESHOLD_LEVEL)
    )


def _get_hull(parts: list[Span]) -> Span:
    return Span(min(part.start_s for part in parts), max(part.end_s for part in parts))
