"""Match spreadsheet keys to files. A key may be a partial path, or a path on another host."""

import re
import unicodedata
from pathlib import Path

from mediaindex.core.text import to_printable


def normalise_key(text: str | Path) -> str:
    """Casefold `text` and use `/` separators. A drive, URL or UNC path gets a leading `/`."""
    key = unicodedata.normalize("NFC", to_printable(text).casefold()).replace("\\", "/")
    key = re.sub(r"^([a-z]:|[a-z]+:/)(?=/)|^(\./)+", "", key)
    return re.sub("/+", "/", key).rstrip("/")


def get_key_suffix(key: str) -> str:
    """Return the last two components of `key`, for lookup. File names alone often repeat."""
    return "/".join(key.lstrip("/").split("/")[-2:])


class FileKey:
    """A file's path in the normalised form of spreadsheet keys."""

    def __init__(self, path: Path, library_path: Path | None) -> None:
        full_key = normalise_key(path)
        self._library_key = normalise_key(library_path) if library_path else None
        self._forms = (full_key, full_key.removesuffix(normalise_key(path.suffix)))

    @property
    def suffixes(self) -> set[str]:
        """The values of `get_key_suffix` for every key that can match this file."""
        return {
            suffix
            for form in self._forms
            for suffix in (get_key_suffix(form), form.rpartition("/")[2])
        }

    def match(self, key: str) -> tuple[int, int] | None:
        """Return the specificity (components, characters) of the match with `key`, or None."""
        for form in self._forms:
            if form.endswith(suffix := "/" + key.lstrip("/")):
                return suffix.count("/"), len(suffix)
            # The same share at another mount point, such as M:\news\a.mxf.
            if (
                self._library_key
                and key.startswith("/")
                and not key.startswith(f"{self._library_key}/")
            ):
                relative = form.removeprefix(self._library_key)
                if key.endswith(relative):
                    return relative.count("/"), len(relative)
        return None
