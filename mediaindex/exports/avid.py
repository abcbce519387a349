"""Avid Media Composer markers: tab-separated name, timecode, track, colour, comment, length."""

from mediaindex.exports.movie_hits import (
    MovieHits,
    format_gap_warning,
    format_summary,
    to_single_line,
)
from mediaindex.models.catalogue import MediaKind

_COLOURS = {"confirmed": "red", "acceptable": "yellow", "unreviewed": "blue", "rejected": "green"}


def write_markers(movie_hits: MovieHits) -> str:
    rows = [
        [
            to_single_line(hit.reviewer or "mediaindex").lstrip("=+-@"),
            hit.timecode_in,
            "A1" if hit.movie.kind == MediaKind.SOUND else "V1",
            _COLOURS.get(hit.state, "white"),
            format_summary(hit),
            str(len(hit.frames)),
        ]
        for hit in movie_hits.hits
    ]
    # The format has no comments, and allows one marker per track and frame.
    if rows:
        rows[0][4] = "; ".join([rows[0][4], *movie_hits.notices])
    elif movie_hits.gaps:
        rows = [
            [
                "mediaindex",
                movie_hits.start_timecode,
                "V1",
                "black",
                format_gap_warning(movie_hits.gaps),
                "1",
            ]
        ]
    return "".join("\t".join(row) + "\r\n" for row in rows)
