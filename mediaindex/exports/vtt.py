"""WebVTT: a cue for each hit, timed from the movie's first frame."""

import html

from mediaindex.exports.movie_hits import MovieHits, format_summary, to_single_line


def write_vtt(movie_hits: MovieHits) -> str:
    notes = filter(None, (to_single_line(movie_hits.title), *movie_hits.notices))
    blocks = ["WEBVTT", *(f"NOTE {note.replace('-->', '->')}" for note in notes)]
    for number, hit in enumerate(movie_hits.hits, 1):
        start, end = (
            format_timestamp(hit.movie.timecode.to_seconds(frame))
            for frame in (hit.frames.start, hit.frames.stop)
        )
        blocks.append(
            f"{number}\n{start} --> {end}\n{html.escape(format_summary(hit), quote=False)}"
        )
    return "\n\n".join(blocks) + "\n"


def format_timestamp(time_s: float) -> str:
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
