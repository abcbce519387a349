"""Imports of metadata spreadsheets and label tables."""

import io

from mediaindex.libraries.metadata_import import matching
from mediaindex.models import Movie
from mediaindex.training.labels import importing
from tests.support.movies import add_movie


def import_csv(text, **options):
    return matching.import_sheet(io.BytesIO(text.encode()), **options)


def get_metadata(movie):
    return Movie.objects.values_list(*matching.FIELDS).get(id=movie.id)


def add_movie_and_apply_metadata(name, version):
    """Add a movie and apply pending metadata rows to it, as indexing does."""
    movie = add_movie(name, version, [{}])
    matching.apply_metadata(movie, movie.locations.get())
    return movie


def upload_labels(row, name="labels.csv", **options):
    data = f"file,start,end,concept,present\n{row}".encode("cp1250")
    return importing.import_upload(io.BytesIO(data), name, "ada", **options)
