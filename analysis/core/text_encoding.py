"""Decoding of the text files that users supply: tables, annotations and subtitles."""

import codecs
from typing import NamedTuple

import chardet

from analysis.core.errors import AnalysisError

# The candidates for detection, by Python codec name. Each further one makes wrong guesses on short
# files more likely, so rare encodings are left for the user to name.
ENCODING_LABELS = {
    "ascii": "ASCII",
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8 with byte order mark",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 LE",
    "utf-16-be": "UTF-16 BE",
    "utf-32": "UTF-32",
    "cp1252": "Windows-1252 (Western)",
    "mac-roman": "Mac Roman (Western)",
    "cp1250": "Windows-1250 (Central European)",
    "iso8859-2": "ISO-8859-2 (Central European)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "iso8859-5": "ISO-8859-5 (Cyrillic)",
    "koi8-r": "KOI8-R (Russian)",
    "koi8-u": "KOI8-U (Ukrainian)",
    "cp1253": "Windows-1253 (Greek)",
    "iso8859-7": "ISO-8859-7 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp1258": "Windows-1258 (Vietnamese)",
    "cp874": "Windows-874 (Thai)",
    "cp932": "Shift JIS (Japanese)",
    "euc_jp": "EUC-JP (Japanese)",
    "iso2022_jp_2": "ISO-2022-JP (Japanese)",
    "cp949": "Windows-949 (Korean)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
}
# A short file has too few accents for statistics, which choose Thai for "Café". So Windows-1252
# is the only legacy candidate where it gives the letters of a single Western language.
_WESTERN_ALPHABETS = (
    "àâçéèêëîïôœùûü",
    "áéíñóúü¿¡",
    "áàâãçéêíóôõú",
    "àèéìòù",
    "äöüß",
    "åäöé",
    "åæø",
)
_WESTERN_MARKS = "‘’“”«»–—…€£°\N{NO-BREAK SPACE}"  # noqa: RUF001
_WESTERN_ENCODINGS = [name for name in ENCODING_LABELS if name.startswith(("utf", "cp1252"))]


class DecodingError(AnalysisError):
    """The bytes are not text in the named or detected encoding."""


class Encoding(NamedTuple):
    name: str
    """Python's name for the codec."""
    is_guess: bool
    """Whether it was chosen by letter statistics. ASCII and Unicode identify themselves."""

    @property
    def label(self) -> str:
        return ENCODING_LABELS.get(self.name, self.name)


def decode_text(
    data: bytes, encoding: str | None = None, errors: str = "strict"
) -> tuple[str, Encoding]:
    """Decode `data` as `encoding`, or as the detected one if that is None."""
    candidates = _WESTERN_ENCODINGS if _is_western(data) else ENCODING_LABELS
    name = (
        encoding
        or chardet.detect(
            data, include_encodings=candidates, max_bytes=len(data) + 1, compat_names=False
        )["encoding"]
    )
    if name is None:
        raise DecodingError("the file is not text")
    try:
        text, name = data.decode(name, errors), codecs.lookup(name).name
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise DecodingError(f"line {line_number} is not valid {name}; name its encoding") from error
    except (LookupError, ValueError) as error:
        raise DecodingError(f"{name!r} is not a known text encoding") from error
    is_guess = not encoding and not name.startswith(("ascii", "utf"))
    return text.removeprefix("\ufeff"), Encoding(name, is_guess)


def _is_western(data: bytes) -> bool:
    high_bytes = bytes(byte for byte in range(0x80, 0x100) if byte in data)
    letters = set(high_bytes.decode("cp1252", "replace").lower())
    return bool(letters) and any(letters <= {*each, *_WESTERN_MARKS} for each in _WESTERN_ALPHABETS)
