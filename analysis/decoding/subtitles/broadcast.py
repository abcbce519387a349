"""EBU STL, Scenarist SCC and TTML (with IMSC and EBU-TT), read by ttconv."""

import logging
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction

from ttconv import model
from ttconv.imsc import attributes
from ttconv.imsc import reader as imsc_reader
from ttconv.scc import reader as scc_reader
from ttconv.stl.datafile import DataFile

from analysis.core.errors import MediaError
from analysis.core.timecode import Timecode
from analysis.decoding.subtitles import MAX_CUE_CHARACTERS, Cue, SubtitleTrack
from analysis.decoding.subtitles.screens import Screen, merge_screens

# It logs every style and code that it ignores.
logging.getLogger("ttconv").setLevel(logging.CRITICAL)

_GSI_BYTES, _TTI_BYTES, _TTI_HEADER_BYTES = 1024, 128, 16
_COMMENT_FLAG_INDEX = 15
_SCC_RATE = Fraction(30000, 1001)
_SCC_LINE = re.compile(r"\s*(\d\d:\d\d:\d\d([:;.,])\d\d)\s+(.*)")
_TTML_NAMESPACE = "http://www.w3.org/ns/ttml"
_DRAFT_NAMESPACE = re.compile(r"http://www\.w3\.org/2006/(?:04|10)/ttaf1")
_TTML_ROOT = re.compile(rb"<(?:[\w.-]+:)?tt\s")
_TIME_EXPRESSION = re.compile(r"\d\d+:\d\d:\d\d(?:\.\d+|:\d\d+)?|\d+(?:\.\d+)?(?:ms|[hmsft])")
_START_OF_PROGRAMME = ".//{urn:ebu:tt:metadata}documentStartOfProgramme"
_OPEN_ENDED_S = 5.0
"""The duration of a caption that nothing ends."""


def parse_stl(data: bytes) -> SubtitleTrack:
    if len(data) < _GSI_BYTES or data[3:6] != b"STL":
        raise MediaError("this is not an EBU STL file: it lacks the header")
    whole_bytes = len(data) - (len(data) - _GSI_BYTES) % _TTI_BYTES
    with _translate_errors("EBU STL"):
        file = DataFile(data[:_GSI_BYTES])
        # STL doesn't say whether frames are dropped, so the master has to count its labels.
        file.fps = Fraction(round(file.fps))
        for start in range(_GSI_BYTES, whole_bytes, _TTI_BYTES):
            if not data[start + _COMMENT_FLAG_INDEX]:
                # Otherwise ttconv drops each subtitle that is timed before the previous one ends.
                file.last_end_time = None
                file.process_tti_block(_remove_styles(data[start : start + _TTI_BYTES]))
    start_label = ":".join(re.findall(r"\d\d", file.gsi.TCP.decode("latin-1")))
    is_cut_short = bool(data[whole_bytes:].strip(b"\0\r\n\x1a "))
    return SubtitleTrack(
        file.get_language(),
        _list_cues(file.get_document()),
        error_message="the file is cut short" if is_cut_short else "",
        timecode=_with_start(Timecode(file.fps), start_label),
    )


def _remove_styles(block: bytes) -> bytes:
    """ttconv joins the words around a run of spaces and teletext codes, so make each one space."""
    header, text = block[:_TTI_HEADER_BYTES], block[_TTI_HEADER_BYTES:]
    text = re.sub(rb"[\0- ]+", b" ", re.sub(rb"[\x80-\x85]", b"", text))
    return (header + text).ljust(_TTI_BYTES, b"\x8f")


def parse_scc(text: str) -> SubtitleTrack:
    matches = list(filter(None, map(_SCC_LINE.fullmatch, text.splitlines())))
    if not matches and not text.strip().endswith("Scenarist_SCC V1.0"):
        raise MediaError("no line starts with a timecode like 01:00:02;15, as in an SCC file")
    with _translate_errors("SCC"):
        document = scc_reader.to_model(
            "\n".join(f"{match[1]}\t{' '.join(match[3].split())}" for match in matches)
        )
    is_drop_frame = any(match[2] != ":" for match in matches)
    cues = merge_screens(_iter_screens(document))
    return SubtitleTrack(cues=cues, timecode=Timecode(_SCC_RATE, drop_frame=is_drop_frame))


def is_timed_text(head: bytes) -> bool:
    """Return whether an XML file that begins with `head` has a TTML root."""
    return bool(_TTML_ROOT.search(head.replace(b"\0", b"")))


def parse_timed_text(text: str) -> SubtitleTrack:
    with _translate_errors("TTML"):
        root = ET.fromstring(_DRAFT_NAMESPACE.sub(_TTML_NAMESPACE, text.lstrip()))
        document = imsc_reader.to_model(ET.ElementTree(root))
        if document is None:
            raise ValueError("its root is not a tt element")
        _check_times(root)
        cues, timecode = _list_cues(document), _read_timecode(root)
    if not cues and re.search(r"backgroundImage|<(?:\w+:)?image\b", text):
        raise MediaError("its subtitles are pictures, which can't be read")
    return SubtitleTrack(document.get_lang(), cues, timecode=timecode)


def _check_times(root: ET.Element) -> None:
    """ttconv ignores a time that it can't parse, which would put the subtitle at the start."""
    for element in root.iter():
        if not _TIME_EXPRESSION.fullmatch(begin := element.get("begin", "0s")):
            raise ValueError(f"the time {begin[:30]!r} is not like 00:01:02.500 or 62.5s")


def _read_timecode(root: ET.Element) -> Timecode | None:
    if attributes.TimeBaseAttribute.extract(root) is not attributes.TimeBase.smpte:
        return None
    is_drop_frame = attributes.DropModeAttribute.extract(root) is not attributes.DropMode.nonDrop
    timecode = Timecode(attributes.FrameRateAttribute.extract(root), drop_frame=is_drop_frame)
    return _with_start(timecode, root.findtext(_START_OF_PROGRAMME, ""))


def _with_start(timecode: Timecode, label: str) -> Timecode:
    """Return `timecode` starting at `label`, or unchanged if that is blank or invalid."""
    with suppress(ValueError):
        separator = ";" if timecode.drop_frame else ":"
        return Timecode.parse(label[:8] + separator + label[9:], timecode.rate)
    return timecode


@contextmanager
def _translate_errors(format_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ttconv has no exception type of its own
        raise MediaError(f"this is not a valid {format_name} file: {error}") from error


def _list_cues(document: model.ContentDocument) -> list[Cue]:
    return [
        Cue(start_s, end_s, text[:MAX_CUE_CHARACTERS])
        for start_s, end_s, rows in _iter_screens(document)
        if (text := " ".join(" ".join(rows).split()))
    ]


def _iter_screens(document: model.ContentDocument) -> Iterator[Screen]:
    """Yield each paragraph. ttconv's own flattening takes quadratic time."""
    if (body := document.get_body()) is None:
        return
    for paragraph, offset_s, limit_s in _iter_paragraphs(body, 0.0, None):
        pieces = list(_iter_text(paragraph, offset_s, limit_s))
        if shown := [(start_s, end_s) for text, start_s, end_s in pieces if text.strip()]:
            start_s = min(start_s for start_s, _ in shown)
            end_s = max(start_s + _OPEN_ENDED_S if end_s is None else end_s for _, end_s in shown)
            yield Screen(start_s, end_s, "".join(text for text, _, _ in pieces).split("\n"))


def _iter_paragraphs(
    element: model.ContentElement, offset_s: float, limit_s: float | None
) -> Iterator[tuple[model.P, float, float | None]]:
    """Yield each paragraph, with the start and end of its parent."""
    if isinstance(element, model.P):
        yield element, offset_s, limit_s
    else:
        for child in element:
            yield from _iter_paragraphs(child, *_resolve_times(element, offset_s, limit_s))


def _iter_text(
    element: model.ContentElement, offset_s: float, limit_s: float | None
) -> Iterator[tuple[str, float, float | None]]:
    if isinstance(element, model.Text):
        yield element.get_text(), offset_s, limit_s
    elif isinstance(element, model.Br):
        yield "\n", offset_s, limit_s
    elif not isinstance(element, model.Rt | model.Rp):  # ruby text repeats the pronunciation
        for child in element:
            yield from _iter_text(child, *_resolve_times(element, offset_s, limit_s))


def _resolve_times(
    element: model.ContentElement, offset_s: float, limit_s: float | None
) -> tuple[float, float | None]:
    """An element's times count from its parent's start, and it can't outlast its parent."""
    start_s, end = offset_s + float(element.get_begin() or 0), element.get_end()
    ends_s = (limit_s, None if end is None else offset_s + float(end))
    return start_s, min((end_s for end_s in ends_s if end_s is not None), default=None)
