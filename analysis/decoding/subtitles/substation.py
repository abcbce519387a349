"""ASS and SSA files. pysubs2 reads them, because FFmpeg may run only in a subprocess."""

import re

import pysubs2

from analysis.core.errors import MediaError
from analysis.decoding.subtitles import (
    MAX_CUES,
    TOO_MANY_CUES_MESSAGE,
    Cue,
    SubtitleTrack,
    strip_markup,
)


def parse_substation(text: str) -> SubtitleTrack:
    if (event_count := text.count("Dialogue:")) > MAX_CUES:
        raise MediaError(TOO_MANY_CUES_MESSAGE)
    if not event_count and "[Events]" not in text:
        raise MediaError("this is not a SubStation file: it has no [Events] section")
    try:
        events = pysubs2.SSAFile.from_string(re.sub("\r+", "\n", text), format_="ass")
    except (ValueError, pysubs2.Pysubs2Error) as error:
        raise MediaError(f"this is not a valid SubStation file: {error}") from error
    cues = (
        Cue(event.start / 1000, event.end / 1000, strip_markup(event.text))
        for event in events
        if not event.is_comment
    )
    # Typesetters repeat an event on several layers.
    return SubtitleTrack(cues=[cue for cue in dict.fromkeys(cues) if cue.text])
