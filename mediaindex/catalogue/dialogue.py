"""Store the lines of subtitles and transcripts, with the corrections that reviewers made."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models.functions import Coalesce

from analysis.decoding.subtitles import Cue, SubtitleTrack
from mediaindex.core import bulk
from mediaindex.core.text import to_printable
from mediaindex.models import Line, Movie, Subtitles
from mediaindex.models.dialogue import LineCorrection

_COLUMNS = (
    *("subtitles_id", "movie_id", "shot_id", "start_s", "end_s"),
    *("text", "correction_id", "language"),
)
_MIN_CUE_DURATION_S = 0.001
_MAX_CORRECTION_SHIFT_S = 1.0


def store_embedded(movie: Movie, tracks: Iterable[SubtitleTrack]) -> None:
    movie.subtitles.filter(path=None, is_transcript=False).delete()
    for track in tracks:
        store_track(movie, track)


def store_track(movie: Movie, track: SubtitleTrack, **file_fields: Any) -> None:
    """The cues of `track` are in movie time."""
    subtitles = movie.subtitles.create(
        name=track.name,
        language=track.language,
        is_forced=track.is_forced,
        problem=to_printable(track.error_message),
        **file_fields,
    )
    store_cues(subtitles, track.cues)
    if track.cues and not subtitles.line_count:
        subtitles.problem = "every subtitle lies outside the film"
        subtitles.save(update_fields=["problem"])


def store_cues(subtitles: Subtitles, cues: Sequence[Cue], language: str = "") -> None:
    """Append the `cues` that are inside the movie. `language` overrides that of `subtitles`."""
    if not cues:
        return
    movie, corrections = subtitles.movie, _load_corrections(subtitles)
    shots = list(movie.shots.order_by("number").values_list("start_s", "id"))
    rows = []
    for cue in cues:
        if cue.end_s >= 0 and cue.start_s < movie.duration_s:
            start_s = max(cue.start_s, 0)
            end_s = min(max(cue.end_s, start_s + _MIN_CUE_DURATION_S), movie.duration_s)
            after = bisect_right(shots, (start_s + end_s) / 2, key=lambda shot: shot[0])
            ids = subtitles.id, movie.id, shots[max(after - 1, 0)][1]
            text = to_printable(cue.text)
            corrected = _apply_correction(text, start_s, corrections.get(text, ()))
            rows.append((*ids, start_s, end_s, *corrected, language or subtitles.language))
    bulk.copy_rows(Line, _COLUMNS, rows)
    subtitles.line_count += len(rows)
    subtitles.save(update_fields=["line_count"])


def detach_cues(movie: Movie) -> list[tuple[Subtitles, list[Cue]]]:
    """Return the subtitles' cues, to pass to `store_cues` after the movie's shots are replaced.

    The transcript is deleted, since the movie's audio may now be another mix.
    """
    movie.subtitles.filter(is_transcript=True).delete()
    movie.subtitles.update(line_count=0)
    columns = "start_s", "end_s", Coalesce("correction__original_text", "text")
    return [
        (subtitles, [Cue(*line) for line in subtitles.lines.values_list(*columns)])
        for subtitles in movie.subtitles.all()
    ]


def _load_corrections(subtitles: Subtitles) -> dict[str, list[LineCorrection]]:
    """Return the corrections that may apply to lines of `subtitles`, by their original text."""
    corrections = defaultdict(list)
    for correction in subtitles.movie.line_corrections.filter(
        is_current=True, is_transcript=subtitles.is_transcript
    ).order_by("-id"):
        corrections[correction.original_text].append(correction)
    return corrections


def _apply_correction(
    text: str, start_s: float, candidates: Sequence[LineCorrection]
) -> tuple[str, int | None]:
    """Return the line's text, and the id of the correction that gave it."""
    nearest = min(candidates, key=lambda each: abs(each.start_s - start_s), default=None)
    if nearest and abs(nearest.start_s - start_s) <= _MAX_CORRECTION_SHIFT_S:
        return nearest.text, nearest.id
    return text, None
