"""Poll the queue and display its progress."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import QuerySet

from mediaindex.cli import output
from mediaindex.jobs import state
from mediaindex.jobs.lifecycle import RENEW_INTERVAL_S
from mediaindex.models import Job
from mediaindex.models.jobs import JobKind, JobState

logger = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.25
MIN_POLL_INTERVAL_S, MAX_POLL_INTERVAL_S = 0.1, 5
IDLE_POLL_INTERVAL_S = 2

_ACTIVITIES: dict[str, str] = {JobKind.INDEX: "indexing", JobKind.TRANSCRIBE: "transcribing"}


def watch_queue(waiting: QuerySet[Job], on_poll: Callable[[], None] = lambda: None) -> None:
    """Show progress until no job is in `waiting`. Call `on_poll` regularly."""
    total, fraction = 0, 0.0
    watch_started_at = next_update_at = time.monotonic()
    with output.show_progress() as update_progress:
        while True:
            polled_at = time.monotonic()
            try:
                if not (remaining_count := waiting.count()):
                    return
                total, query_s = max(total, remaining_count), time.monotonic() - polled_at
                if polled_at >= next_update_at:  # the interval at which workers write progress
                    fraction = _show_jobs(update_progress, total - remaining_count, total, waiting)
                    on_poll()
                    next_update_at = polled_at + RENEW_INTERVAL_S
            except OperationalError, InterfaceError:  # the worker logs the error
                close_old_connections()
                time.sleep(IDLE_POLL_INTERVAL_S)
                continue
            # Limit database load: poll less often while the estimated time remaining is long.
            remaining_s = (
                (polled_at - watch_started_at) * (1 - fraction) / fraction if fraction else 0
            )
            time.sleep(
                max(MIN_POLL_INTERVAL_S, 10 * query_s, min(remaining_s / 10, MAX_POLL_INTERVAL_S))
            )


def _show_jobs(
    show: output.ProgressDisplay, done_count: int, total_count: int, waiting: QuerySet[Job]
) -> float:
    """Display the running jobs, and return the completed fraction of the work."""
    activities = ", ".join(
        f"{_ACTIVITIES[job.kind]} {job.location.path.name}"
        for job in state.get_running_jobs()
        if job.location and job.kind in _ACTIVITIES
    )
    started = sum(waiting.filter(state=JobState.RUNNING).values_list("progress", flat=True))
    fraction = (done_count + started) / total_count
    show(f"{done_count:,} of {total_count:,} done; {activities or 'waiting'}", fraction)
    return fraction


def watch_queue_forever() -> NoReturn:
    while True:
        with suppress(OperationalError, InterfaceError):
            close_old_connections()
            if Job.objects.unfinished().exists():
                watch_queue(Job.objects.unfinished())
                logger.info("The queue is empty")
        time.sleep(IDLE_POLL_INTERVAL_S)
