"""Reading a subtitle file of any format, with what the tags in its name say about it."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from analysis.core.errors import MediaError
from analysis.core.text_encoding import DecodingError, decode_text
from analysis.decoding.subtitles import (
    MAX_CUES,
    TIMED_TEXT_SUFFIXES,
    TOO_MANY_CUES_MESSAGE,
    UNSUPPORTED_FORMATS,
    SubtitleTrack,
    broadcast,
    languages,
    subrip,
    substation,
)

MAX_BYTES = 16 << 20

_TEXT_PARSERS: dict[str, Callable[[str], SubtitleTrack]] = {
    **dict.fromkeys(
        (".srt", ".vtt"), lambda text: SubtitleTrack(cues=subrip.parse_subtitles(text))
    ),
    **dict.fromkeys((".ass", ".ssa"), substation.parse_substation),
    **dict.fromkeys(TIMED_TEXT_SUFFIXES, broadcast.parse_timed_text),
    ".scc": broadcast.parse_scc,
}
# Python also knows encodings by names such as "greek" and "us", which in a tag mean a language.
_ENCODING_TAG = re.compile(r"(?:big5|cp|euc|gb|iso|koi8|latin|mac|shift|utf|windows)[\w-]*")
_HEAD_BYTES = 1 << 14


def read_sidecar(path: Path, tags: str = "") -> SubtitleTrack:
    """`tags` is the part of the name after the movie's, such as `.fr.forced.cp1252`.

    An XML file that is not timed text gives a track without cues.
    """
    suffix, words = path.suffix.lower(), re.findall(r"[^\W_]+", tags.lower())
    if suffix in UNSUPPORTED_FORMATS:
        raise MediaError(f"{UNSUPPORTED_FORMATS[suffix]} subtitles can't be read")
    with path.open("rb") as file:
        data = file.read(_HEAD_BYTES)
        if suffix == ".xml" and not broadcast.is_timed_text(data):
            return SubtitleTrack()
        data += file.read(MAX_BYTES + 1 - len(data))
    if len(data) > MAX_BYTES:
        raise MediaError(f"the file is larger than the limit of {MAX_BYTES >> 20} MB")
    if suffix == ".stl":
        track = broadcast.parse_stl(data)
    else:
        track = _TEXT_PARSERS[suffix](_decode_text(data, tags))
    if len(track.cues) > MAX_CUES:
        raise MediaError(TOO_MANY_CUES_MESSAGE)
    language = languages.choose_language([*words, track.language], track.cues)
    return track._replace(language=language, is_forced="forced" in words)


def _decode_text(data: bytes, tags: str) -> str:
    encoding = None
    for tag in filter(_ENCODING_TAG.fullmatch, tags.lower().split(".")):
        with suppress(LookupError):
            encoding = codecs.lookup(tag).name
    try:
        return decode_text(data, encoding, errors="strict" if encoding else "replace")[0]
    except DecodingError as error:
        raise MediaError(str(error)) from error
