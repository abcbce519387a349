"""Load hits for ranked rows with a constant number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db.models import F, Q

from analysis.core.concepts import THRESHOLD, VIOLENCE
from mediaindex.models import Location, Movie, Result, Scene, SearchIndexEntry, ShotScore, Slot
from mediaindex.models.catalogue import sort_by_preference
from mediaindex.models.search import Unit
from mediaindex.search import quotes
from mediaindex.search.entries import EDGE_TOLERANCE_S
from mediaindex.search.query import RankedRow
from mediaindex.search.query_builder import QueryBuilder
from mediaindex.search.quotes import DialogueLine
from mediaindex.search.scope import is_in_array


@dataclass
class Hit:
    unit: Unit
    id: int
    movie: Movie
    path: Path | None
    model: str
    score: float
    """The ranking score."""
    state: str
    scores: dict[str, float | None]
    """By concept. None means not analysed; a concept under `MIN_SCORE` is omitted."""
    violence: float | None
    still_ms: int | None
    shot: int | None = None
    """The shot id to use for a similarity search."""
    start_s: float = 0.0
    end_s: float = 0.0
    picture: float | None = None
    sound: float | None = None
    severity: str = ""
    note: str = ""
    reviewer: str | None = None
    lines: Sequence[DialogueLine] = ()
    reviewed_concepts: Collection[str] = ()
    """The concepts that reviewers listed for the scenes that it overlaps."""

    @cached_property
    def frames(self) -> range:
        """Frame numbers since timecode midnight, with an exclusive end."""
        timecode = self.movie.timecode
        first = timecode.to_frame(self.start_s)
        return range(first, max(timecode.to_frame(self.end_s), first + 1))

    @cached_property
    def timecode_in(self) -> str:
        return self.movie.timecode.format_frame(self.frames.start)

    @property
    def timecode_out(self) -> str:
        return self.movie.timecode.format_frame(self.frames.stop)

    @property
    def concepts(self) -> list[str]:
        """The concepts at or above the threshold, by descending score."""
        present = {name: s for name, s in self.scores.items() if s is not None and s >= THRESHOLD}
        return sorted(present, key=present.__getitem__, reverse=True)

    @property
    def confirmed_concepts(self) -> list[str]:
        return [name for name in self.concepts if name in self.reviewed_concepts]

    @property
    def suggested_concepts(self) -> list[str]:
        """The `concepts` that no reviewer listed."""
        return [name for name in self.concepts if name not in self.reviewed_concepts]

    @property
    def is_transcribed(self) -> bool:
        """Whether any of `lines` is a model's guess."""
        return any(line.is_guess for line in self.lines)

    @property
    def not_analysed(self) -> list[str]:
        return [name for name, score in self.scores.items() if score is None]

    @property
    def raised_by(self) -> list[str]:
        """The modalities at or above the threshold, or all of them if only their fusion is."""
        if (self.violence or 0) < THRESHOLD:
            return []
        modalities = {"picture": self.picture, "sound": self.sound}
        analysed = {name: score for name, score in modalities.items() if score is not None}
        return [name for name, score in analysed.items() if score >= THRESHOLD] or list(analysed)

    def describe_concepts(self) -> str:
        """Return text such as "confirmed: fights; model suggests: blood, fire"."""
        groups = {"confirmed": self.confirmed_concepts, "model suggests": self.suggested_concepts}
        return "; ".join(f"{label}: {', '.join(names)}" for label, names in groups.items() if names)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "start_s": round(self.start_s, 3),
            "end_s": round(self.end_s, 3),
            "timecode_in": self.timecode_in,
            "timecode_out": self.timecode_out,
            "violence": self.violence,
            "concepts": self.concepts,
            "confirmed_concepts": self.confirmed_concepts,
            "suggested_concepts": self.suggested_concepts,
            "score": round(self.score, 4),
            "scores": self.scores,
            "picture": self.picture,
            "sound": self.sound,
            "raised_by": self.raised_by,
            "review": self.state or None,
            "severity": self.severity or None,
            "note": self.note,
            "reviewer": self.reviewer,
            "dialogue": [line.as_json(self.movie.timecode) for line in self.lines],
            "unit": self.unit.label,
            "id": self.id,
            "shot": self.shot,
            "movie": self.movie.id,
            "title": self.movie.title,
            "identifier": self.movie.identifier,
            "collection": self.movie.collection,
            "year": self.movie.year,
            "model": self.model,
        }


def load_hits(builder: QueryBuilder, rows: Sequence[RankedRow]) -> list[Hit]:
    """Return a hit for each row, except rows that were deleted after ranking."""
    if not rows:
        return []
    unit = builder.query.unit
    movies = _load_movies({row.movie for row in rows})
    entries = SearchIndexEntry.objects.filter(
        is_in_array("item", (row.item for row in rows)),
        unit=unit,
        slot__in={row.slot for row in rows},
    ).values("item", "slot", "state", "levels", "still_ms", "shots")
    entries_by_key = {(entry["item"], entry["slot"]): entry for entry in entries}
    details = _DETAIL_LOADERS[unit]([row.item for row in rows])
    hits = []
    for row in rows:
        entry = entries_by_key.get((row.item, row.slot))
        if entry and row.item in details and row.movie in movies:
            scores, shots = _decode_levels(entry["levels"], builder.slots), entry["shots"]
            fields: dict[str, Any] = {
                "state": entry["state"],
                "still_ms": entry["still_ms"],
                "violence": scores.pop(VIOLENCE),
                "scores": scores,
                "shot": row.shot or (shots[len(shots) // 2] if shots else None),
            }
            fields |= details[row.item]
            hits.append(Hit(unit, row.item, *movies[row.movie], row.score, **fields))
    _add_reviewed_concepts(hits)
    if rows[0].shot:
        _use_best_shot_stills(hits)
    if line_filter := builder.dialogue.line_filter:
        _add_lines(hits, line_filter, unit)
    return hits


def _decode_levels(levels: list[int | None], slots: dict[str, int]) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for name, slot in slots.items():
        level = levels[slot] if slot < len(levels) else None
        if level is not None and (abs(level) >= SearchIndexEntry.FLOOR or slot == Slot.VIOLENCE):
            scores[name] = abs(level) / SearchIndexEntry.FULL
        elif level is None or level < 0:  # a low score from a partial analysis is inconclusive
            scores[name] = None
    return scores


def _load_movies(ids: set[int]) -> dict[int, tuple[Movie, Path | None, str]]:
    locations = Location.objects.filter(is_in_array("movie", ids))
    preferred_first = sort_by_preference(locations.only("movie", "path", "missing_since"))
    paths = {location.movie_id: location.path for location in reversed(preferred_first)}
    movies = Movie.objects.filter(is_in_array("id", ids), results__is_current=True)
    return {
        movie.id: (movie, paths.get(movie.id), movie.version)
        for movie in movies.annotate(version=F("results__version__name")).defer("details")
    }


def _load_scene_details(ids: list[int]) -> dict[int, dict[str, Any]]:
    rows = Scene.objects.filter(is_in_array("id", ids)).values(
        *("id", "start_s", "end_s", "violence", "picture", "sound", "severity", "note"),
        name=F("reviewer__username"),
    )
    return {row.pop("id"): {"reviewer": row.pop("name")} | row for row in map(dict, rows)}


def _load_shot_details(ids: list[int]) -> dict[int, dict[str, Any]]:
    rows = ShotScore.objects.filter(is_in_array("shot", ids), result__is_current=True).values(
        "shot", "violence", "picture", "sound", start_s=F("shot__start_s"), end_s=F("shot__end_s")
    )
    return {row["shot"]: dict(row) for row in rows}


def _load_movie_details(ids: list[int]) -> dict[int, dict[str, Any]]:
    rows = Result.objects.filter(is_in_array("movie", ids), is_current=True).values(
        "movie", "picture", "sound", end_s=F("movie__duration_s")
    )
    return _index_by("movie", rows)


def _index_by(key: str, rows: Iterable[Mapping[str, Any]]) -> dict[int, dict[str, Any]]:
    return {row.pop(key): row for row in map(dict, rows)}


_DETAIL_LOADERS = {
    Unit.SEGMENT: _load_scene_details,
    Unit.SHOT: _load_shot_details,
    Unit.FILM: _load_movie_details,
}


def _add_reviewed_concepts(hits: list[Hit]) -> None:
    scenes = Scene.objects.filter(
        is_in_array("movie", {hit.movie.id for hit in hits}), decision__concepts__len__gt=0
    )
    by_movie = defaultdict(list)
    rows = scenes.values_list("movie", "start_s", "end_s", "decision__concepts")
    for movie, start_s, end_s, names in rows:
        by_movie[movie].append((start_s, end_s, names or ()))
    for hit in hits:
        hit.reviewed_concepts = {
            name
            for start_s, end_s, names in by_movie[hit.movie.id]
            if start_s < hit.end_s - EDGE_TOLERANCE_S and end_s > hit.start_s + EDGE_TOLERANCE_S
            for name in names
        }


def _use_best_shot_stills(hits: list[Hit]) -> None:
    shots = SearchIndexEntry.objects.filter(
        unit=Unit.SHOT, slot=Slot.VIOLENCE, item__in=[hit.shot or 0 for hit in hits]
    )
    stills_ms = dict(shots.values_list("item", "still_ms"))
    for hit in hits:
        still_ms = stills_ms.get(hit.shot or 0)
        if still_ms is not None and hit.start_s <= still_ms / 1000 < hit.end_s:
            hit.still_ms = still_ms


def _add_lines(hits: list[Hit], line_filter: Q, unit: Unit) -> None:
    """Quote the matching lines. A shot is then cut to their time, which may run past its own."""
    if unit == Unit.SHOT:
        lines_by_shot = quotes.load_shot_lines([hit.id for hit in hits], line_filter)
        for hit in hits:
            if lines := lines_by_shot.get(hit.id):
                hit.lines = lines
                hit.start_s, hit.end_s = lines[0].start_s, max(line.end_s for line in lines)
    else:
        spans = [(hit.movie.id, hit.start_s, hit.end_s) for hit in hits]
        for hit, lines in zip(hits, quotes.load_first_lines(spans, line_filter), strict=True):
            hit.lines = lines
