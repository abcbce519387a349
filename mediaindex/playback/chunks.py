"""Get a movie's playback chunks from the cache, or encode them from its first readable file."""

import json
import zlib

from django.core.files.storage import default_storage

from analysis.playback.plan import FORMAT, ChunkPlan, Excerpt
from mediaindex.core.revisions import compute_revision
from mediaindex.core.text import to_printable
from mediaindex.models import Movie
from mediaindex.models.catalogue import sort_by_preference
from mediaindex.playback import cache, pool
from mediaindex.playback.protocol import PlaybackSource, UnplayableError


def get_plan(movie: Movie) -> ChunkPlan:
    return ChunkPlan(
        movie.timecode.rate, movie.duration_s, (movie.width or 0) * (movie.height or 0)
    )


def get_edition(movie: Movie) -> str:
    """Return a cache key component that changes whenever the movie's chunks would differ."""
    selection = json.dumps([movie.sound_streams, movie.streams], sort_keys=True)
    return f"{FORMAT}-{movie.decoder_revision}-{zlib.crc32(selection.encode()):08x}"


def get_chunk(movie: Movie, chunk_index: int) -> bytes:
    return get_excerpt(movie, get_plan(movie).get_excerpt(chunk_index))


def get_excerpt(movie: Movie, excerpt: Excerpt, *, is_small: bool = False) -> bytes:
    name = f"{movie.checksum}-{get_edition(movie)}.{compute_revision(*excerpt, is_small)}.mp4"
    chunk = cache.read_chunk(name)
    if chunk is None:
        chunk = _encode_excerpt(movie, excerpt, is_small)
        cache.write_chunk(name, chunk)
    return chunk


def list_sources(movie: Movie) -> list[PlaybackSource]:
    """Return the movie's files, the preferred one first."""
    # The other rows hold handcrafted features.
    row = movie.feature_sets.exclude(picture_encoder="").latest("id")
    features = default_storage.path(row.file.name or ""), row.checksum
    return [
        PlaybackSource(str(location.path), location.size_bytes, location.modified_ns, *features)
        for location in sort_by_preference(movie.locations.all())
    ]


def _encode_excerpt(movie: Movie, excerpt: Excerpt, is_small: bool) -> bytes:
    causes = []
    for source in list_sources(movie):
        try:
            return pool.encode_excerpt(source, excerpt, is_small)
        except UnplayableError as error:
            causes.append(f"{to_printable(source.path)} can't be played: {error}.")
    default_message = "No file holds this film any more: its master was changed or replaced."
    raise UnplayableError(" ".join(causes) or default_message)
