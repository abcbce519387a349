"""SRT and WebVTT files.

pysubs2 is not used: it takes any line with two times for a cue, and misses times in whole seconds.
"""

import re
from collections.abc import Iterator

from analysis.core.errors import MediaError
from analysis.decoding.subtitles import (
    MAX_CUE_CHARACTERS,
    MAX_CUES,
    TOO_MANY_CUES_MESSAGE,
    Cue,
    strip_markup,
)

_TIME = r"-?(?:\d{1,4}: ?)?\d{1,2}: ?\d{1,2}(?:[,.:] ?\d{1,6})?"
_ARROW = r"[-–— ]{1,4}>"
# The whole line: only cue settings such as `align:start` or `X1:40` may follow the times.
_TIMING_LINE = re.compile(rf"(?:\d+\s+)?({_TIME})\s*{_ARROW}\s*({_TIME})(?:\s+[A-Za-z]\w*:\S*)*")
_DAMAGED_TIMING_LINE = re.compile(rf"({_TIME})\s*{_ARROW}\s*({_TIME})?|\d\S*:\S*\s*-->")
_VTT_METADATA_BLOCK = re.compile(r"NOTE(?:\s.*)?|STYLE|REGION")
_LINE = re.compile(r"([^\r\n]*)(?:\r\r\n|\r\n|\r|\n|\Z)")


def parse_subtitles(text: str) -> list[Cue]:
    if text.count("-->") > MAX_CUES:
        raise MediaError(TOO_MANY_CUES_MESSAGE)
    is_vtt = "WEBVTT" in text.partition("-->")[0].upper()
    cues = list(_parse_cues(text, is_vtt))
    if not cues and not is_vtt and text.strip():
        raise MediaError("no subtitle in the file has times like 00:01:02,500 --> 00:01:04,000")
    return [cue for cue in cues if cue.text]


def _parse_cues(text: str, is_vtt: bool) -> Iterator[Cue]:
    span: tuple[float, float] | None = None
    lines: list[str] = []  # since the last timing line, with "" before each block
    for line in _iterate_lines(text, is_vtt):
        # After a cue's number, or at the top of a WebVTT block, an arrow can only mean times.
        is_expected = "" in lines[-2:] if is_vtt else _has_trailing_cue_number(lines)
        if next_span := _parse_timing_line(line, is_expected):
            if span:
                yield Cue(*span, _join_text(_drop_identifier(lines, is_vtt), is_vtt))
            span, lines = next_span, []
        else:
            lines.append(line)
    if span:
        yield Cue(*span, _join_text(lines, is_vtt))


def _iterate_lines(text: str, is_vtt: bool) -> Iterator[str]:
    """Yield stripped lines, without repeated blank ones or WebVTT's NOTE and STYLE blocks."""
    previous, is_metadata = "", False
    for match in _LINE.finditer(text):
        # Concatenated files have a byte order mark at each joint.
        line = match[1].strip().lstrip("\ufeff")[:MAX_CUE_CHARACTERS]
        if not previous:
            is_metadata = is_vtt and bool(_VTT_METADATA_BLOCK.fullmatch(line))
        if (line or previous) and not is_metadata:
            yield line
        previous = line


def _parse_timing_line(line: str, is_expected: bool) -> tuple[float, float] | None:
    """Return the start and end in seconds, or None if `line` is text."""
    match = _TIMING_LINE.fullmatch(line)
    if is_expected:
        match = match or _DAMAGED_TIMING_LINE.match(line)
    # "10:00 --> 11:00" among a cue's text is a time of day.
    if not match or not (is_expected or len(re.split("[:,.]", match[1])) > 2):
        return None
    if not match[1]:
        raise MediaError(f"the start time in {line[:60]!r} is not like 00:01:02,500")
    start_s = _parse_time(match[1])
    return start_s, max(start_s, _parse_time(match[2] or match[1]))


def _parse_time(text: str) -> float:
    clock, _, fraction = text.replace(" ", "").replace(",", ".").partition(".")
    fields = clock.removeprefix("-").split(":")
    if len(fields) > 3:
        fraction = fields.pop()
    seconds = sum(int(field) * 60**power for power, field in enumerate(reversed(fields)))
    return float(f"{'-' if clock.startswith('-') else ''}{seconds}.{fraction}")


def _has_trailing_cue_number(lines: list[str]) -> bool:
    return lines[-2:-1] in ([""], []) and bool(lines) and lines[-1].isdecimal()


def _drop_identifier(lines: list[str], is_vtt: bool) -> list[str]:
    """Return `lines` without the next cue's SRT number. A lone number is this cue's text."""
    filled = [line for line in lines if line]
    has_number = filled and filled[-1].isdecimal() and (len(filled) > 1 or lines[-1])
    return filled[:-1] if has_number and not is_vtt else lines


def _join_text(lines: list[str], is_vtt: bool) -> str:
    """A blank line ends a WebVTT cue. SRT files are often double-spaced."""
    text = "\n".join(lines)
    return strip_markup(f"\n{text}".partition("\n\n")[0] if is_vtt else text)
