"""The text of SubStation events, to which FFmpeg decodes every text track."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import av
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle, Subtitle

from analysis.decoding.subtitles import (
    Cue,
    strip_markup,
)

_FIELDS_BEFORE_TEXT = 8


def decode_cues(packet: av.Packet, origin_s: float = 0.0) -> Iterator[Cue]:
    stream = packet.stream
    assert isinstance(stream, SubtitleStream)
    if packet.pts is None or not packet.time_base:
        return
    start_s = float(packet.pts * packet.time_base) - origin_s
    end_s = start_s + float((packet.duration or 0) * packet.time_base)
    with suppress(av.FFmpegError):
        for marked_up in iter_event_texts(stream.decode(packet)):
            if text := strip_markup(marked_up):
                yield Cue(start_s, end_s, text)


def iter_event_texts(subtitles: Iterable[Subtitle]) -> Iterator[str]:
    for subtitle in subtitles:
        if isinstance(subtitle, AssSubtitle):
            yield subtitle.ass.decode(errors="replace").split(",", _FIELDS_BEFORE_TEXT)[-1]
