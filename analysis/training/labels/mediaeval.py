"""MediaEval's annotation files: `<Movie>_<concept>.txt`, with a span on each line."""

from pathlib import Path
from typing import IO

from analysis.core.tables import TableLayout
from analysis.core.text_encoding import DecodingError, decode_text
from analysis.training.labels import LabelDocument, LabelError, ParsedLabel, vocabulary
from analysis.training.labels.times import PAL_RATE, PalSeconds

MAX_BYTES = 10**7
AUDIO_CONCEPTS = ("explosions", "gunshots", "screams")
ABSENT_TAG = "(nothing)"


def parse_file_name(path: Path) -> tuple[str, str] | None:
    """Return the movie name and concept, or None if `path` is not named as an annotation file."""
    movie, _, suffix = path.stem.rpartition("_")
    try:
        concept, is_present = vocabulary.parse_concept(suffix)
    except ValueError:
        return None
    return (movie, concept) if movie and is_present and path.suffix.lower() == ".txt" else None


def read_document(file: IO[bytes], path: Path, encoding: str | None = None) -> LabelDocument:
    parsed = parse_file_name(path)
    assert parsed
    movie, concept = parsed
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise LabelError(f"{path}: it is over the limit of {MAX_BYTES // 10**6} MB.")
    try:
        text, used_encoding = decode_text(data, encoding)
    except DecodingError as error:
        raise LabelError(f"{path}: {error}.") from error

    is_audio, errors = concept in AUDIO_CONCEPTS, []
    labels = [] if is_audio else [ParsedLabel(str(path), movie, concept, False, is_background=True)]
    for line_number, line in enumerate(text.splitlines(), 1):
        location = f"{path}, line {line_number}"
        try:
            if fields := line.strip().split(maxsplit=2):
                tag = vocabulary.normalise_tag("".join(fields[2:]))
                present, times = tag != ABSENT_TAG, _parse_times(fields[:2], is_audio)
                labels.append(
                    ParsedLabel(location, movie, concept, present, times, tag if present else "")
                )
        except ValueError as error:
            errors.append(f"{location}: {error}.")
    if errors:
        raise LabelError(*errors)
    return LabelDocument(path, "mediaeval", labels, layout=TableLayout(used_encoding, []))


def _parse_times(fields: list[str], is_audio: bool) -> tuple[PalSeconds, PalSeconds]:
    digits = [field.replace(".", "", is_audio) for field in fields]
    if len(fields) < 2 or not all(each.isdecimal() and len(each) < 30 for each in digits):
        expected = "start and end in seconds" if is_audio else "first and last frame"
        raise ValueError(f"it must begin with the {expected}")
    start, end = map(float, fields)
    if end < start:
        raise ValueError("it ends before it starts")
    if is_audio:
        return PalSeconds(start), PalSeconds(max(end, start + 1 / PAL_RATE))
    return PalSeconds(start / PAL_RATE), PalSeconds((end + 1) / PAL_RATE)
