"""Find the movie that a command's argument names."""

from django.core.exceptions import ValidationError

from mediaindex.models import Movie


def get_movie(movie_id: int) -> Movie:
    if movie := Movie.objects.listed().filter(id=movie_id).first():
        return movie
    raise ValidationError(f"There is no film {movie_id}. `mediaindex catalogue films` lists them.")
