"""A subtitle track or transcript as SRT or WebVTT, timed from the movie's first frame."""

import html
from collections.abc import Callable, Iterator

from django.utils.text import slugify

from mediaindex.core.text import to_printable
from mediaindex.exports.formats import Export
from mediaindex.exports.vtt import format_timestamp
from mediaindex.models import Subtitles


def export_subtitles(subtitles: Subtitles, format_name: str) -> Export:
    """It is named like a sidecar. SRT has no comments, so a tag marks a transcript."""
    is_unfinished = subtitles.resume_at_s is not None
    tags = (subtitles.language, "transcript" * subtitles.is_transcript, "partial" * is_unfinished)
    path = subtitles.movie.path
    stem = to_printable(path.stem) if path else "film"
    name = ".".join([stem, *filter(None, map(slugify, tags)), format_name])
    content_type, write_blocks = WRITERS[format_name]
    text = "".join(f"{block}\n\n" for block in write_blocks(subtitles))
    return Export(name, content_type, iter([text.encode()]))


def _write_srt(subtitles: Subtitles) -> Iterator[str]:
    for number, timing, text in _iter_cues(subtitles):
        yield f"{number}\n{timing.replace('.', ',')}\n{text.replace('-->', '->')}"


def _write_vtt(subtitles: Subtitles) -> Iterator[str]:
    yield "WEBVTT"
    if subtitles.is_transcript:
        yield f"NOTE Transcribed automatically by {html.escape(subtitles.name)}"
    for number, timing, text in _iter_cues(subtitles):
        yield f"{number}\n{timing}\n{html.escape(text, quote=False)}"


def _iter_cues(subtitles: Subtitles) -> Iterator[tuple[int, str, str]]:
    lines = subtitles.lines.exclude(text="").order_by("start_s", "id")
    for number, (start_s, end_s, text) in enumerate(
        lines.values_list("start_s", "end_s", "text"), 1
    ):
        yield number, f"{format_timestamp(start_s)} --> {format_timestamp(end_s)}", text


WRITERS: dict[str, tuple[str, Callable[[Subtitles], Iterator[str]]]] = {
    "srt": ("application/x-subrip", _write_srt),
    "vtt": ("text/vtt", _write_vtt),
}
"""The content type and the writer, by suffix."""
