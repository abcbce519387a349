"""Reviewers' corrections of lines."""

from django.db import transaction
from django.db.models import QuerySet

from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.core.text import to_printable
from mediaindex.models import Line, Movie, User
from mediaindex.models.dialogue import LineCorrection


@transaction.atomic
def correct_line(line: Line, text: str, previous_text: str, reviewer: User) -> None:
    """Raise `ConflictError` unless the line still reads `previous_text`.

    An empty `text` says that nothing was spoken, and the original text undoes the correction.
    """
    lock_movie(line.movie)
    current = Line.objects.select_related("correction", "subtitles").filter(id=line.id).first()
    if current is None:
        raise ConflictError("These subtitles were read again meanwhile. Reload the page.")
    if (text := to_printable(" ".join(text.split()))) == current.text:
        return
    if current.text != previous_text:
        raise ConflictError(f"Someone else has changed this line to “{current.text}”.")
    original_text = current.correction.original_text if current.correction else current.text
    LineCorrection.objects.filter(lines=current).update(is_current=False)
    correction = line.movie.line_corrections.create(
        start_s=current.start_s,
        end_s=current.end_s,
        is_transcript=current.subtitles.is_transcript,
        original_text=original_text,
        text=text,
        is_current=text != original_text,
        reviewer=reviewer,
    )
    Line.objects.filter(id=line.id).update(
        text=text, correction=correction if correction.is_current else None
    )


def list_unmatched_corrections(movie: Movie) -> QuerySet[LineCorrection]:
    """Return those whose line is gone, because its subtitles changed or it was transcribed anew."""
    unmatched = movie.line_corrections.filter(is_current=True, lines=None)
    return unmatched.select_related("reviewer").order_by("start_s")
