"""`--wait`: block until jobs finish, starting an in-process worker if none is running."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import QuerySet

from mediaindex.cli import output, progress
from mediaindex.core.errors import SetupError
from mediaindex.dialogue import transcription_queue
from mediaindex.jobs import lifecycle, state
from mediaindex.models import Job, Location, Status
from mediaindex.models.jobs import JobKind, JobState


def wait_until_indexed(location_ids: set[int], transcribed_ids: Collection[int] = ()) -> None:
    """Then wait for the transcripts of `transcribed_ids`, unless other work is ahead of them."""
    unfinished = Job.objects.unfinished()
    indexing = unfinished.filter(kind=JobKind.INDEX, location__in=location_ids)
    transcribing = unfinished.filter_transcriptions().filter(location__in=transcribed_ids)
    with _ensure_worker(indexing | transcribing, "the films stay queued") as check_workers:
        progress.watch_queue(indexing, check_workers)
        if transcribing.exists():
            progress.watch_queue(transcription_queue.prioritise_jobs(transcribing), check_workers)


def wait_until_done(
    awaited_jobs: QuerySet[Job], has_pending_work: Callable[[], bool] = lambda: False
) -> None:
    """Wait for jobs without a location, and until `has_pending_work` returns False."""
    awaited_jobs = awaited_jobs.filter(state__in=(JobState.QUEUED, JobState.RUNNING)).order_by("id")
    with (
        _ensure_worker(awaited_jobs, "the job stays queued") as check_workers,
        output.show_progress() as update_progress,
    ):
        while True:
            try:
                if job := awaited_jobs.select_related("run").first():
                    step = job.run.step if hasattr(job, "run") else ""
                    is_running = job.state == JobState.RUNNING
                    update_progress(
                        f"{job}: {step if is_running else 'waiting'}".rstrip(": "), job.progress
                    )
                    check_workers()
                elif not has_pending_work():
                    return
            except OperationalError, InterfaceError:  # the worker logs the error
                close_old_connections()
            time.sleep(progress.POLL_INTERVAL_S)


@contextmanager
def _ensure_worker(awaited_jobs: QuerySet[Job], consequence: str) -> Iterator[Callable[[], None]]:
    with ExitStack() as stack:
        has_own_worker = False

        def check_workers() -> None:
            nonlocal has_own_worker
            if cause := state.get_pause_reason(awaited_jobs):
                raise SetupError(f"{consequence.capitalize()}. {cause}")
            # Query on every poll, since an external worker may stop at any time.
            workers = list(lifecycle.get_live_workers())
            if not workers and not has_own_worker:
                from mediaindex.worker import process

                stack.enter_context(
                    process.run_worker(expects_files=awaited_jobs.exclude(location=None).exists())
                )
                has_own_worker = True
            elif workers and all(worker.problem for worker in workers):
                # The in-process worker has logged it.
                cause = "" if has_own_worker else f" {workers[0].problem}"
                raise SetupError(f"No worker can index, so {consequence}.{cause}")

        yield check_workers


def summarise_files(location_ids: set[int]) -> int:
    """Print the final status of `location_ids`, and return the number that failed."""
    files = Location.objects.filter(id__in=location_ids).with_status().order_by("id")
    incomplete = files.exclude(status=Status.INDEXED).values_list("path", "status", "error")
    for path, status, error in incomplete:
        output.print_line(f"{status}: {path}: {error}")
    _summarise_transcriptions(location_ids)
    failed = sum(status == Status.FAILED for _, status, _ in incomplete)
    indexed, partial = files.count() - len(incomplete), len(incomplete) - failed
    output.print_line(f"{indexed:,} indexed, {partial:,} partial, {failed:,} failed")
    return failed


def _summarise_transcriptions(location_ids: set[int]) -> None:
    jobs = Job.objects.filter_transcriptions().filter(location__in=location_ids)
    for job in jobs.filter(state=JobState.FAILED).select_related("location").order_by("id"):
        output.print_note(f"{job.location} was not transcribed: {job.error}")
    if waiting_count := jobs.unfinished().count():
        cause = jobs.unfinished().exclude(error="").values_list("error", flat=True).first()
        films = output.format_count(waiting_count, "film")
        output.print_note(f"Still to be transcribed by a worker: {films}. {cause or ''}".strip())
