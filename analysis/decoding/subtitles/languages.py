"""The language of a subtitle track, which decides how its words are stemmed."""

from collections.abc import Iterable, Sequence

import chardet
import iso639

from analysis.decoding.subtitles import Cue

_MIN_DETECTION_CHARACTERS = 200
_MAX_DETECTION_CUES = 500


def choose_language(tags: Iterable[str], cues: Sequence[Cue]) -> str:
    """Return the language of the first tag that names one, or else that of the text, or ""."""
    return next(filter(None, map(parse_language, tags)), "") or _detect_language(cues)


def parse_language(tag: str) -> str:
    """Return the ISO 639-1 code for `fr`, `fre`, `fra`, `fr-CA` or `French`, and otherwise ""."""
    try:
        return iso639.Language.match(tag.partition("-")[0], strict_case=False).part1 or ""
    except iso639.LanguageNotFoundError:
        return ""


def _detect_language(cues: Sequence[Cue]) -> str:
    text = " ".join(cue.text for cue in cues[:_MAX_DETECTION_CUES]).lower()
    if len(text) < _MIN_DETECTION_CHARACTERS:
        return ""
    return parse_language(chardet.detect(text.encode(errors="replace"))["language"] or "")
