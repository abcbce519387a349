"""Keep one transcription job for each movie that needs a transcript."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from analysis.core.media import DECODER_REVISION
from mediaindex.core import config
from mediaindex.core.text import to_printable
from mediaindex.jobs import control, lifecycle
from mediaindex.models import Job, Location, Subtitles
from mediaindex.models.jobs import Failure, JobKind, JobState
from mediaindex.models.libraries import TranscriptionMode

_READ_RETRY_INTERVAL = timedelta(hours=1)


@transaction.atomic
def sync_jobs(locations: QuerySet[Location]) -> None:
    """Create the jobs that `locations` lack, and delete those that are finished or unnecessary."""
    pending = _filter_pending(locations)
    is_transient = Q(failure=Failure.MISSING) | Q(
        failure=Failure.READ, finished_at__lt=Now() - _READ_RETRY_INTERVAL
    )
    # A location that has lost its movie keeps its job, which has the file indexed again.
    is_unnecessary = Q(location__movie__isnull=False) & ~Exists(
        pending.filter(pk=OuterRef("location"))
    )
    jobs = Job.objects.filter_transcriptions()
    jobs.filter(
        Q(state=JobState.DONE) | is_transient | is_unnecessary, location__in=locations
    ).delete()
    unqueued = pending.filter(~Exists(jobs.filter(location__movie=OuterRef("movie"))))
    rows = unqueued.select_for_update(of=["self"], no_key=True, skip_locked=True).order_by("id")
    if location_ids := dict(rows.values_list("movie", "id")).values():
        new_jobs = (
            Job(kind=JobKind.TRANSCRIBE, location_id=id_, priority=control.TRANSCRIPTION_PRIORITY)
            for id_ in location_ids
        )
        Job.objects.bulk_create(new_jobs, batch_size=1000, ignore_conflicts=True)
        transaction.on_commit(lifecycle.dispatch_jobs)


def reset_job(location: Location) -> None:
    """Call this once `location` is indexed: an earlier job may concern other content."""
    location.jobs.filter(kind=JobKind.TRANSCRIBE).delete()
    sync_jobs(Location.objects.filter(id=location.id))


def get_required_model(location: Location) -> str | None:
    """Return the speech model if the movie at `location` is still to be transcribed."""
    is_pending = _filter_pending(Location.objects.filter(id=location.id)).exists()
    return config.get_speech_model() if is_pending else None


def prioritise_jobs(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """Put `jobs` ahead of the other transcriptions, and return those that can run now."""
    priority = control.AWAITED_TRANSCRIPTION_PRIORITY
    jobs.filter(priority__lt=priority).update(priority=priority)
    jobs.filter(state=JobState.QUEUED).update(available_at=Now())
    lifecycle.dispatch_jobs(reset_sent=True)
    other_work = lifecycle.get_ready_jobs().exclude(kind=JobKind.TRANSCRIBE)
    return jobs.filter(~Exists(other_work), available_at__lte=Now())


def postpone_jobs(running: Job, cause: str, delay: timedelta) -> None:
    """Record why no transcription can run, and delay the queued ones."""
    jobs = Job.objects.filter_transcriptions().filter(Q(state=JobState.QUEUED) | Q(id=running.id))
    jobs.update(error=to_printable(cause), available_at=Now() + delay, sent_at=None)


def _filter_pending(locations: QuerySet[Location]) -> QuerySet[Location]:
    if not config.get_speech_model():
        return locations.none()
    covering = Subtitles.objects.filter_covering().filter(movie=OuterRef("movie"))
    is_always = Q(library__transcribe=TranscriptionMode.ALWAYS)
    return locations.exclude(library__transcribe=TranscriptionMode.OFF).filter(
        ~Exists(covering) | (is_always & ~Exists(covering.filter(is_transcript=True))),
        missing_since=None,
        movie__has_sound=True,
        # Verifying an earlier result may yet find captions.
        movie__decoder_revision__gte=DECODER_REVISION,
    )
