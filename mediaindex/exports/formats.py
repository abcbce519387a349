"""Encode a search's hits in a format from `registry`, as one file or a zip of several."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice

from django.utils.text import slugify

from mediaindex.core.text import to_printable
from mediaindex.exports import archive
from mediaindex.exports.movie_hits import MovieHits
from mediaindex.exports.programmes import Programme, iter_programmes
from mediaindex.exports.registry import FORMATS, ProgrammeFormat, SheetFormat, TableFormat
from mediaindex.models import Movie
from mediaindex.review import gaps
from mediaindex.search import Hit, Search
from mediaindex.search.selection import select_movies

ZIP_CONTENT_TYPE = "application/zip"
_ROWS_PER_CHUNK = 200
_MAX_STEM_LENGTH = 50


@dataclass(frozen=True)
class Export:
    name: str
    content_type: str
    chunks: Iterator[bytes]


def export_search(search: Search, format_name: str, limit: int | None = None) -> Export:
    """Export all hits, or the top `limit`. At most two movies' hits are in memory at once."""
    format_ = FORMATS[format_name]
    movie = Movie.objects.filter(id=search.query.film or 0).first()
    stem = _get_file_stem(movie) if movie else "search"
    gap_messages = search.coverage.describe()
    if isinstance(format_, SheetFormat):
        chunks = format_.load_writer()(select_movies(search, limit), gap_messages)
        name = f"{stem}-schedule" if movie else "schedule"
        return Export(f"{name}.{format_.suffix}", format_.content_type, chunks)
    if isinstance(format_, ProgrammeFormat):
        programmes = iter_programmes(select_movies(search, limit))
        search_gaps = [] if movie else gap_messages  # a programme states its own
        return _export_programmes(programmes, format_, f"{stem}-{format_name}", search_gaps)
    if movie:
        gap_messages = _describe_gaps(movie) + gap_messages
    omissions = [omission.message for omission in search.count_omitted(limit).list_omissions()]
    if isinstance(format_, TableFormat):
        write_table = format_.load_writer()
        lines = write_table(search.iter_hits(limit), gap_messages, omissions)
        return Export(f"{stem}.{format_.suffix}", format_.content_type, _encode_in_chunks(lines))

    write = format_.load_writer()
    groups = _group_by_movie(search.iter_hits(limit, by_movie=True), format_.max_hits)
    first_groups = list(islice(groups, 2))
    if len(first_groups) > 1:
        files = (
            (f"{name}.{format_.suffix}", write(group))
            for name, group in chain(first_groups, groups)
        )
        return _export_archive(f"{stem}-{format_name}", files, [*gap_messages, *omissions])
    stem, movie_hits = first_groups[0] if first_groups else (stem, _build_movie_hits(movie, []))
    movie_hits.gaps.extend(gap for gap in gap_messages if gap not in movie_hits.gaps)
    movie_hits.omissions.extend(omissions)
    text = write(movie_hits)
    return Export(f"{stem}.{format_.suffix}", format_.content_type, iter([text.encode()]))


def _export_programmes(
    programmes: Iterator[Programme], format_: ProgrammeFormat, stem: str, gap_messages: list[str]
) -> Export:
    def get_name(movie: Movie) -> str:
        if format_.name_ending is None and movie.path:
            # Masters in different directories may have the same name.
            return f"{_get_file_stem(movie)}/{to_printable(movie.path.stem)}.{format_.suffix}"
        return f"{_get_file_stem(movie)}{format_.name_ending or ''}.{format_.suffix}"

    write = format_.load_writer()
    first_programmes = list(islice(programmes, 2))
    if len(first_programmes) != 1:
        files = (
            (get_name(each.movie), write(each)) for each in chain(first_programmes, programmes)
        )
        return _export_archive(stem, files, gap_messages)
    (programme,) = first_programmes
    text = write(replace(programme, gaps=[*programme.gaps, *gap_messages]))
    name = get_name(programme.movie).rpartition("/")[2]
    return Export(name, format_.content_type, iter([text.encode()]))


def _export_archive(stem: str, files: Iterator[tuple[str, str]], notices: list[str]) -> Export:
    notes = [("INCOMPLETE.txt", "".join(f"{line}\n" for line in notices))] if notices else []
    return Export(f"{stem}.zip", ZIP_CONTENT_TYPE, archive.stream_zip(chain(files, notes)))


def _group_by_movie(hits: Iterator[Hit], max_hits: int) -> Iterator[tuple[str, MovieHits]]:
    for movie, group in groupby(hits, lambda hit: hit.movie):
        ordered = sorted(group, key=lambda hit: (hit.start_s, hit.end_s))
        stem = _get_file_stem(movie)
        for part, start in enumerate(range(0, len(ordered), max_hits), 1):
            name = f"{stem}-part{part}" if len(ordered) > max_hits else stem
            yield name, _build_movie_hits(movie, ordered[start : start + max_hits])


def _build_movie_hits(movie: Movie | None, hits: list[Hit]) -> MovieHits:
    if movie is None:
        return MovieHits("No hits", "00:00:00:00", hits, [])
    return MovieHits(movie.title, movie.timecode.format_time(0), hits, _describe_gaps(movie))


def _describe_gaps(movie: Movie) -> list[str]:
    return gaps.describe_gaps(movie, movie.results.defer("loudness_db").get(is_current=True))


def _get_file_stem(movie: Movie) -> str:
    """Return a file name stem. It includes the movie id, since titles are not unique."""
    return f"{slugify(movie.title, allow_unicode=True)[:_MAX_STEM_LENGTH] or 'film'}-{movie.id}"


def _encode_in_chunks(lines: Iterator[str]) -> Iterator[bytes]:
    while chunk := "".join(islice(lines, _ROWS_PER_CHUNK)):
        yield chunk.encode()
