"""The subtitles of a DCP: Interop's `DCSubtitle`, and SMPTE ST 428-7's `SubtitleReel`."""

import re
import xml.etree.ElementTree as ET

from analysis.core.errors import MediaError
from analysis.decoding.subtitles import MAX_CUE_CHARACTERS, Cue, SubtitleTrack

ROOT_TAGS = ("DCSubtitle", "SubtitleReel")

_TIME = re.compile(r"(\d{1,2}):(\d\d):(\d\d)([:.])(\d{1,3})")
_INTEROP_TICK_RATE_HZ = 250


def parse_cinema_subtitles(root: ET.Element) -> SubtitleTrack:
    """The times count from the start of the reel's subtitle file."""
    rate_text = root.findtext("TimeCodeRate", "").strip()[:5]
    tick_rate_hz = (int(rate_text) if rate_text.isdecimal() else 0) or _INTEROP_TICK_RATE_HZ
    start_s = _parse_time(root.findtext("StartTime") or "00:00:00:00", tick_rate_hz)
    cues = []
    for subtitle in root.iter("Subtitle"):
        rows = ("".join(row.itertext()) for row in subtitle.iter("Text"))
        if text := " ".join(" ".join(rows).split())[:MAX_CUE_CHARACTERS]:
            times_s = (
                _parse_time(subtitle.get(key, ""), tick_rate_hz) for key in ("TimeIn", "TimeOut")
            )
            cues.append(Cue(next(times_s) - start_s, next(times_s) - start_s, text))
    if not cues and root.find(".//Image") is not None:
        raise MediaError("its subtitles are pictures, which can't be read")
    return SubtitleTrack(root.findtext("Language", "").strip(), cues)


def _parse_time(text: str, tick_rate_hz: int) -> float:
    if not (match := _TIME.fullmatch(text.strip())):
        raise MediaError(f"the time {text[:30]!r} is not like 00:01:02:12")
    fraction_s = float(f"0.{match[5]}") if match[4] == "." else int(match[5]) / tick_rate_hz
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3]) + fraction_s
