"""A skip list for Kodi, in MPlayer's EDL format: start, end and action on each line."""

import math

from mediaindex.exports.programmes import Programme

_CUT_ACTION = 0
_MAX_COMMENT_LENGTH = 240  # characters; Kodi reads lines into a buffer of 1,024 bytes


def write_skip_list(programme: Programme) -> str:
    """Kodi skips the lines that it can't parse, so notices follow the cuts as comments."""
    rate = programme.movie.timecode.rate

    def format_time(frame: int) -> str:
        """Round down, so that the frame's own timestamp is never before it."""
        return f"{math.floor(1000 * frame / rate) / 1000:.3f}"

    lines = [
        f"{format_time(removed.start)}\t{format_time(removed.stop)}\t{_CUT_ACTION}"
        for removed in programme.cut.removed
    ]
    lines += (f"## {notice}"[:_MAX_COMMENT_LENGTH] for notice in programme.cut_notices)
    return "".join(f"{line}\n" for line in lines)
