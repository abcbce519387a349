"""Enqueue the movies that were indexed with an earlier `DECODER_REVISION`."""

from django.db.models import Min

from analysis.core.media import DECODER_REVISION
from mediaindex.jobs import lifecycle
from mediaindex.models import Job, Movie
from mediaindex.models.jobs import JobKind, JobState

PRIORITY = -1
"""Lower than that of new files, which have no result yet."""


def enqueue_outdated(movie: Movie | None = None) -> int:
    """Enqueue one index job per outdated movie, or only for `movie`. Return the job count."""
    movies = Movie.objects.filter(decoder_revision__lt=DECODER_REVISION)
    movies = movies.filter(id=movie.id) if movie else movies
    index_jobs = Job.objects.filter(kind=JobKind.INDEX)
    busy = index_jobs.unfinished().filter(location__movie__in=movies).values("location__movie")
    idle = index_jobs.filter(state=JobState.DONE, location__missing_since=None)
    candidates = idle.filter(location__movie__in=movies.exclude(id__in=busy))
    first_ids = candidates.values("location__movie").annotate(first=Min("id")).values("first")
    return lifecycle.restart_jobs(idle.filter(id__in=first_ids), priority=PRIORITY)
