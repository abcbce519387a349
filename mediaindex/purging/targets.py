"""Resolve a movie, a file or a path to the rows and files that a purge deletes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from analysis.backends import get_backend
from mediaindex.core import storage
from mediaindex.core.text import to_printable
from mediaindex.libraries.exclusion import is_upload, list_path_variants
from mediaindex.models import Location, Movie, SignOff
from mediaindex.models.fields import is_under
from mediaindex.models.review import SignOffState


@dataclass(frozen=True)
class PurgeTarget:
    """A movie with all its files or, if `movie` is None, one file."""

    movie: Movie | None
    locations: tuple[Location, ...]

    @classmethod
    def from_movie(cls, movie: Movie) -> PurgeTarget:
        return cls(movie, tuple(movie.locations.order_by("id")))

    @classmethod
    def from_location(cls, location: Location) -> PurgeTarget:
        """The file's movie, unless the file is an upload of a movie that has other files."""
        (target,) = _group_locations([location])
        return target

    @property
    def title(self) -> str:
        return self.movie.title if self.movie else to_printable(self.locations[0].path.name)

    @property
    def paths(self) -> list[Path]:
        former = [self.movie.last_path] if self.movie and self.movie.last_path else []
        return [location.path for location in self.locations] or former

    @property
    def upload_paths(self) -> list[Path]:
        """The files that the purge deletes."""
        return list(filter(is_upload, self.paths))

    @property
    def blocks_scans(self) -> bool:
        return not self.paths or self.paths != self.upload_paths

    @property
    def kept_movie(self) -> Movie | None:
        """The movie that is kept because other files have this upload's content."""
        return None if self.movie else self.locations[0].movie

    def count_decisions(self) -> int:
        return self.movie.decisions.filter(stands=True).count() if self.movie else 0

    def is_signed_off(self) -> bool:
        return SignOff.objects.filter(movie=self.movie, state=SignOffState.SIGNED).exists()


def find_targets(path: Path) -> list[PurgeTarget]:
    """The files at or under `path`, and the removed movies that were last there."""
    locations, movies = Location.objects.none(), Movie.objects.none()
    for variant in list_path_variants(path):
        locations |= Location.objects.under(variant)
        movies |= Movie.objects.removed().filter(is_under("last_path", variant))
    targets = [
        *_group_locations(locations.select_related("movie").order_by("id")),
        *map(PurgeTarget.from_movie, movies.order_by("id")),
    ]
    if targets or not path.is_file():
        return targets
    # Fall back to the checksum: `path` may be a copy of a movie indexed under other paths.
    copies = Movie.objects.filter(size_bytes=get_backend(path).stat_file(str(path)).size_bytes)
    copies = copies.filter(checksum=storage.compute_checksum(path)) if copies else copies
    return list(map(PurgeTarget.from_movie, copies))


def _group_locations(locations: Iterable[Location]) -> list[PurgeTarget]:
    """Return one target per movie, and one per file whose movie is absent or kept."""
    by_movie: dict[Movie | None, list[Location]] = {}
    for location in locations:
        by_movie.setdefault(location.movie, []).append(location)
    targets = []
    for movie, group in by_movie.items():
        are_uploads = all(is_upload(each.path) for each in group)
        if movie and not (are_uploads and movie.locations.count() > len(group)):
            targets.append(PurgeTarget.from_movie(movie))
        else:
            targets += [PurgeTarget(None, (location,)) for location in group]
    return targets
