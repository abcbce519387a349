"""Stored clips: their listing, deletion, expiry and verification."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils.text import slugify

from mediaindex.core import storage
from mediaindex.jobs import control, lifecycle
from mediaindex.models import Clip, ClipPart, Job, Movie
from mediaindex.models.catalogue import has_location
from mediaindex.models.jobs import JobState

RETENTION = timedelta(days=7)


def list_clips(*, with_removed_movies: bool) -> QuerySet[Clip]:
    """A removed movie is for admins only, and so are its clips."""
    clips = Clip.objects.select_related("job")
    removed_parts = ClipPart.objects.filter(~has_location("movie"), clip=OuterRef("pk"))
    return clips if with_removed_movies else clips.exclude(Exists(removed_parts))


def get_download_name(clip: Clip) -> str:
    words = re.sub(r"[:;–]", " ", clip.name)
    return f"{slugify(words, allow_unicode=True)[:100] or 'clip'}.mp4"


def get_path(clip: Clip) -> Path:
    return storage.get_path(clip.file_name)


@transaction.atomic
def delete_clips(clips: QuerySet[Clip]) -> None:
    """Delete `clips` with their files. Deleting their jobs cancels any that are rendering."""
    selected = list(clips)
    Job.objects.filter(id__in=[clip.job_id for clip in selected]).delete()
    for clip in selected:
        default_storage.delete(clip.file_name)


def delete_movie_clips(movie: Movie) -> None:
    """Delete every clip and reel that shows `movie`."""
    delete_clips(Clip.objects.filter(parts__movie=movie).distinct())


def delete_expired_clips() -> None:
    delete_clips(Clip.objects.filter(job__finished_at__lt=Now() - RETENTION))


def requeue_clip(clip: Clip) -> None:
    """Render a finished or failed clip again."""
    ended = Job.objects.filter(id=clip.job_id, state__in=(JobState.DONE, JobState.FAILED))
    lifecycle.restart_jobs(ended, priority=control.INTERACTIVE_PRIORITY)


def find_damaged_clips() -> Iterator[Clip]:
    """Yield the rendered clips whose file is missing or has another size."""
    for clip in Clip.objects.filter(job__state=JobState.DONE).order_by("id"):
        if storage.get_size_bytes(clip.file_name) != clip.size_bytes:
            yield clip


def find_unreferenced_names() -> list[str]:
    # A clip's row exists before its file does, so list the files first.
    names = set(storage.get_storage().iter_matches("clips/*.mp4"))
    return sorted(names - {clip.file_name for clip in Clip.objects.only("key")})
