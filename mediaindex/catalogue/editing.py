"""Edit the descriptive fields of movies."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from mediaindex.catalogue.movies import lock_movie
from mediaindex.core.errors import ConflictError
from mediaindex.core.revisions import check_revision, compute_revision
from mediaindex.core.text import to_printable
from mediaindex.models import Movie
from mediaindex.models.catalogue import is_hidden

EDITABLE_FIELDS = ("title", "identifier", "collection", "year")
MAX_TEXT_LENGTH = 1000
MAX_YEAR = 9999


def get_revision(movie: Movie) -> str:
    values = (getattr(movie, name) for name in EDITABLE_FIELDS)
    return compute_revision(*values, sorted(movie.details.items()))


@transaction.atomic
def update_movie(
    movie: Movie, revision: str, details: dict[str, str] | None = None, **fields: Any
) -> None:
    """Set `fields`, and the imported columns in `details`. An empty text clears a column."""
    lock_movie(movie)
    movie.refresh_from_db(fields=[*EDITABLE_FIELDS, "details"])
    check_revision(get_revision(movie), revision, movie.title)
    for name, value in fields.items():
        setattr(movie, name, _clean_text(value) if isinstance(value, str) else value)
    if not movie.title:
        raise ValidationError({"title": "A film needs a title."})
    for column, text in (details or {}).items():
        if not (name := _clean_text(column)):
            raise ValidationError({"details": "A column needs a name."})
        if value := _clean_text(text):
            movie.details[name] = value
        else:
            movie.details.pop(name, None)
    movie.save(update_fields=[*fields, "details"])


@transaction.atomic
def rename_collection(name: str, new_name: str) -> int:
    """Return the number of movies changed. Merging is refused, since it can't be undone."""
    new_name = _clean_text(new_name)
    if new_name != name and Movie.objects.filter(collection=new_name).exists():
        raise ConflictError(f"There is a collection “{new_name}” already, so nothing was renamed.")
    if movie_count := Movie.objects.filter(~is_hidden(), collection=name).update(
        collection=new_name
    ):
        return movie_count
    raise ConflictError(f"There is no collection “{to_printable(name)}” any more.")


def _clean_text(text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise ValidationError(f"A text can have at most {MAX_TEXT_LENGTH:,} characters.")
    return to_printable(text).strip()
