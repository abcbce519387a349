"""Queue statistics for the pages, the API, the metrics and the command line."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, F, Q, QuerySet, Sum

from mediaindex.jobs import lifecycle
from mediaindex.models import Job, Library, Pause, Worker
from mediaindex.models.jobs import JobKind, JobState

RECENT_JOB_COUNT = 200
UPCOMING_JOB_COUNT = 10


@dataclass(frozen=True)
class QueueState:
    at: datetime
    queued: int
    """Jobs of every kind but transcription."""
    done: int
    failed: int
    transcriptions_waiting: int
    """Queued or running."""
    transcriptions_failed: int
    running: list[Job]
    upcoming: list[Job]
    workers: list[Worker]
    is_paused: bool
    blocked_reason: str | None
    """Why no queued job can start, or None."""
    speed: float | None
    """Seconds of media indexed per second, over all workers."""
    left_s: float | None

    @property
    def waiting(self) -> int:
        return self.queued + len(_exclude_transcriptions(self.running))

    @property
    def progress(self) -> float:
        """The completed fraction of all files."""
        finished = self.done + self.failed
        total = finished + self.waiting
        started = sum(job.progress for job in _exclude_transcriptions(self.running))
        return (finished + started) / total if total else 1.0


def get_queue_state() -> QueueState:
    rows = list(Job.objects.values_list("kind", "state").annotate(Count("id")))
    counts = {state: count for kind, state, count in rows if kind == JobKind.INDEX}
    transcriptions = Counter({s: count for kind, s, count in rows if kind == JobKind.TRANSCRIBE})
    all_queued = sum(count for _, state, count in rows if state == JobState.QUEUED)
    queued = all_queued - transcriptions[JobState.QUEUED]
    running, workers = get_running_jobs(), list(lifecycle.get_live_workers().order_by("id"))
    blocked_reason = get_blocked_reason() if all_queued else None
    now, speed, left_s = lifecycle.get_database_time(), None, None
    if _exclude_transcriptions(running) or (queued and not blocked_reason):
        worker_count = sum(not worker.problem for worker in workers)
        speed, left_s = _estimate_throughput(
            running, max(1, min(worker_count, queued + len(running))), now
        )
    return QueueState(
        at=now,
        queued=queued,
        done=counts.get(JobState.DONE, 0),
        failed=counts.get(JobState.FAILED, 0),
        transcriptions_waiting=transcriptions[JobState.QUEUED] + transcriptions[JobState.RUNNING],
        transcriptions_failed=transcriptions[JobState.FAILED],
        running=running,
        upcoming=list(lifecycle.get_queued_jobs().select_related("location")[:UPCOMING_JOB_COUNT]),
        workers=workers,
        is_paused=Pause.objects.exists(),
        blocked_reason=blocked_reason,
        speed=speed,
        left_s=None if blocked_reason else left_s,
    )


def count_failures() -> dict[str, int]:
    """Return the number of failed index jobs by failure kind, most frequent first."""
    failed = Job.objects.filter(state=JobState.FAILED, kind=JobKind.INDEX).values_list("failure")
    return dict(failed.annotate(count=Count("id")).order_by("-count"))


def get_running_jobs() -> list[Job]:
    running = Job.objects.filter(state=JobState.RUNNING)
    return list(running.select_related("location").order_by("id"))


def get_blocked_reason(selected: QuerySet[Job] | None = None) -> str | None:
    """Return why no job of `selected` (default: all) can start, or None."""
    return get_pause_reason(selected) or _get_worker_error()


def get_pause_reason(selected: QuerySet[Job] | None = None) -> str | None:
    """Return a message if the queue, or the library of every selected job, is paused."""
    if pause := Pause.objects.first():
        return f"The queue was paused by {pause.by}."
    halted = list(Library.objects.halted().order_by("id"))
    waiting = Job.objects.unfinished() if selected is None else selected
    if not halted or waiting.exclude(location__library__in=halted).exists():
        return None
    for library in halted:
        if waiting.filter(location__library=library).exists():
            cause = "." if library.is_paused else f": {library.problem}."
            return f"The library {library} is paused{cause}"
    return None


def _exclude_transcriptions(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.kind != JobKind.TRANSCRIBE]


def _get_worker_error() -> str | None:
    error_messages = list(lifecycle.get_live_workers().values_list("problem", flat=True))
    if not error_messages:
        return "No worker is running. Start `mediaindex serve` or `mediaindex worker`."
    return error_messages[0] if all(error_messages) else None


def _estimate_throughput(
    running: list[Job], worker_count: int, now: datetime
) -> tuple[float | None, float | None]:
    """Return the speed and the seconds remaining, estimated from file sizes in bytes."""
    decoded = Q(state=JobState.DONE, location__movie__created_at__gte=F("started_at"))
    latest = Job.objects.filter(kind=JobKind.INDEX, state=JobState.DONE, finished_at__isnull=False)
    recent = Job.objects.filter(decoded, id__in=latest.order_by("-finished_at")[:RECENT_JOB_COUNT])
    totals = recent.aggregate(
        took=Sum(F("finished_at") - F("started_at")),
        media_s=Sum("location__movie__duration_s", default=0),
        size=Sum("location__size_bytes", default=0),
    )
    elapsed_s = totals["took"].total_seconds() if totals["took"] else 0
    speed = worker_count * totals["media_s"] / elapsed_s if elapsed_s else None

    read_bytes = 0.0
    for job in running:
        if (location := job.indexed_location) and job.started_at and job.progress:
            read_bytes += job.progress * location.size_bytes
            elapsed_s += (now - job.started_at).total_seconds()
    if not totals["size"] + read_bytes:
        return speed, None
    waiting = Job.objects.unfinished().filter(kind=JobKind.INDEX)
    waiting = waiting.exclude(location__library__in=Library.objects.halted())
    unread_bytes = (
        waiting.aggregate(size=Sum("location__size_bytes", default=0))["size"] - read_bytes
    )
    return speed, max(0.0, unread_bytes) * elapsed_s / (totals["size"] + read_bytes) / worker_count
