"""Build a movie's transcript in consecutive parts."""

from collections.abc import Sequence
from itertools import groupby

from django.db import transaction

from analysis.decoding.subtitles import Cue
from analysis.speech import SpokenLine, find_main_language
from mediaindex.catalogue import dialogue
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.text import to_printable
from mediaindex.models import Movie, Subtitles


class StaleTranscriptError(Exception):
    """The stored transcript doesn't end where the new part begins."""


def get_resume_point(movie: Movie) -> tuple[float, str]:
    """Return how far the transcript has got, and its main language."""
    transcript = movie.subtitles.filter(is_transcript=True).first()
    return (transcript.resume_at_s or 0.0, transcript.language) if transcript else (0.0, "")


@transaction.atomic
def append_lines(
    movie: Movie, model_name: str, lines: Sequence[SpokenLine], start_s: float, end_s: float | None
) -> Subtitles:
    """Store the part from `start_s` to `end_s`, or to the end if that is None."""
    lock_movie(movie)
    transcript, _ = movie.subtitles.get_or_create(is_transcript=True, defaults={"resume_at_s": 0})
    if transcript.resume_at_s != start_s:
        raise StaleTranscriptError("its film was indexed or transcribed by another job meanwhile")
    for language, group in groupby(lines, lambda line: line.language):
        dialogue.store_cues(transcript, [Cue(*line[:3]) for line in group], language)
    stored = transcript.lines.values_list(*SpokenLine._fields)
    transcript.language = find_main_language(map(SpokenLine._make, stored))
    transcript.name, transcript.resume_at_s = to_printable(model_name), end_s
    transcript.save(update_fields=["language", "name", "resume_at_s"])
    return transcript
