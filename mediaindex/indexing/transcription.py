"""The transcription job. It stores each passage as it goes, so it can stop and resume."""

from datetime import timedelta

from django.db import transaction

from analysis.speech import SpokenLine
from analysis.speech.checkpoints import describe_model
from mediaindex.core import locks
from mediaindex.core.errors import SetupError
from mediaindex.dialogue import transcription_queue, transcripts
from mediaindex.jobs import lifecycle
from mediaindex.jobs.lifecycle import JobPostponedError, Lease
from mediaindex.libraries import sources
from mediaindex.models import Job, Library, Location, Movie, Pause
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.subprocesses.speech_client import SpeechClient

SETUP_RETRY_DELAY = timedelta(minutes=10)


def transcribe_file(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    location, client = lease.job.location, analysis_client.speech
    assert location
    if not (location.movie and (model := transcription_queue.get_required_model(location))):
        _skip_job(lease, location)
        return
    try:
        client.fallback.retry_faults(
            lambda: _transcribe_remainder(lease, location, model, client, report_progress)
        )
    except BaseException as error:
        client.stop()  # it still has the file open
        if isinstance(error, SetupError):
            # Pausing the worker would hold up indexing, which doesn't need this model.
            transcription_queue.postpone_jobs(lease.job, str(error), SETUP_RETRY_DELAY)
            raise JobPostponedError(error, SETUP_RETRY_DELAY) from error
        raise
    if not lifecycle.get_ready_jobs().filter(kind=JobKind.TRANSCRIBE).exists():
        client.stop()  # frees the model's memory


@transaction.atomic
def _skip_job(lease: Lease, location: Location) -> None:
    """A location without a movie is one whose file changed during the previous attempt."""
    lease.finish()
    if not location.movie:
        lifecycle.restart_jobs(location.jobs.filter(kind=JobKind.INDEX, state=JobState.DONE))


def _transcribe_remainder(
    lease: Lease,
    location: Location,
    model: str,
    client: SpeechClient,
    report_progress: ProgressCallback,
) -> None:
    movie = location.movie
    assert movie
    start_s: float | None
    start_s, language = transcripts.get_resume_point(movie)
    _yield_to_other_work(lease.job)
    with sources.open_source(location, report_progress) as inspected:
        client.open_file(
            inspected.source, movie.sound_tracks, start_s, movie.duration_s, report_progress
        )
    while start_s is not None:
        with sources.open_source(location, report_progress):
            end_s, lines = client.find_passage(report_progress), []
            if end_s is not None:
                lines = client.transcribe_passage(model, language, report_progress)
        language = _store_passage(lease, movie, describe_model(model), lines, start_s, end_s)
        if (start_s := end_s) is not None:
            _yield_to_other_work(lease.job)


@transaction.atomic
def _store_passage(
    lease: Lease,
    movie: Movie,
    model_name: str,
    lines: list[SpokenLine],
    start_s: float,
    end_s: float | None,
) -> str:
    """Return the transcript's main language. An `end_s` of None finishes the job."""
    # Serialise with purges, and with the indexing of the same content.
    locks.acquire_transaction_lock(locks.Lock.CONTENT, locks.get_content_key(movie.checksum))
    if end_s is None:
        lease.finish()
    else:
        lease.confirm()
    try:
        return transcripts.append_lines(movie, model_name, lines, start_s, end_s).language
    except transcripts.StaleTranscriptError as error:
        raise JobPostponedError(error) from error


def _yield_to_other_work(job: Job) -> None:
    priority = Job.objects.filter(id=job.id).values("priority")  # a user may have raised it
    ahead = lifecycle.get_ready_jobs().filter(priority__gt=priority)
    is_halted = Library.objects.halted().filter(locations=job.location_id).exists()
    if is_halted or Pause.objects.exists() or ahead.exists():
        raise JobPostponedError("it waits behind the rest of the queue")
