"""Store, choose and read a movie's stills. A still is served only for its exact timestamp."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

from analysis.backends import get_backend, is_remote
from analysis.core.spans import Span
from analysis.decoding.filmstrip import Filmstrip
from mediaindex.core import storage
from mediaindex.models import Movie


def to_milliseconds(time_s: float) -> int:
    return max(0, round(time_s * 1000))


def save_still(checksum: str, time_s: float, jpeg: bytes) -> float:
    storage.save_file(storage.get_still_name(checksum, to_milliseconds(time_s)), jpeg)
    return time_s


def list_times_ms(checksum: str) -> list[int]:
    """Return the timestamps of the filmstrip's thumbnails."""
    filmstrip = _get_filmstrip(checksum)
    return [to_milliseconds(time_s) for time_s in filmstrip.times_s] if filmstrip else []


def choose_ms(
    filmstrip: Filmstrip,
    span: Span,
    near_s: float,
    shot_at: Callable[[float], Span],
    full_size_s: Sequence[float] = (),
) -> int | None:
    """Choose a still inside `span` or, if it contains none, inside the shot at `near_s`."""

    def choose_within(within: Span) -> int | None:
        full_size = (time_s for time_s in full_size_s if within.start_s <= time_s < within.end_s)
        found_s = next(full_size, filmstrip.find_nearest(near_s, within))
        return None if found_s is None else to_milliseconds(found_s)

    return choose_within(shot_at(near_s)) if (found_ms := choose_within(span)) is None else found_ms


def choose_for_span_ms(
    movie: Movie, span: Span, near_s: float | None = None, full_size_s: Sequence[float] = ()
) -> int | None:
    """Call `choose_ms` for a catalogued movie. `near_s` defaults to the middle of `span`."""

    def get_shot_span(time_s: float) -> Span:
        shots = movie.shots.filter(start_s__lte=time_s, end_s__gt=time_s)
        return Span(*shots.values_list("start_s", "end_s").first() or span)

    filmstrip, near_s = _get_filmstrip(movie.checksum), sum(span) / 2 if near_s is None else near_s
    return choose_ms(filmstrip, span, near_s, get_shot_span, full_size_s) if filmstrip else None


def read_still(checksum: str, time_ms: int, *, small: bool = False) -> bytes | None:
    """Return the full-size JPEG if one is stored, else the filmstrip's thumbnail, else None."""
    if not small:
        with suppress(FileNotFoundError):
            return storage.get_path(storage.get_still_name(checksum, time_ms)).read_bytes()
    if filmstrip := _get_filmstrip(checksum):
        time_s = filmstrip.find_nearest(time_ms / 1000)
        if time_s is not None and to_milliseconds(time_s) == time_ms:
            return filmstrip.read(time_s)
    return None


def _get_filmstrip(checksum: str) -> Filmstrip | None:
    path = storage.get_path(storage.get_filmstrip_name(checksum))
    try:
        return _open_filmstrip(path, get_backend(path).stat_file(str(path)).modified_ns)
    except FileNotFoundError, BadZipFile, NotImplementedError, ValueError:
        return None  # missing or corrupt, which `verify` reports


@lru_cache(maxsize=8)
def _open_filmstrip(path: Path, modified_ns: int) -> Filmstrip:
    """Cached: a timeline requests dozens of thumbnails, and parsing the zip index is slow."""
    # ZipFile closes a path that it opens itself.
    return Filmstrip(path.open("rb") if is_remote(path) else path)  # type: ignore[arg-type]
