"""The queue page. Its buttons call the API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from mediaindex.catalogue import restore_pause
from mediaindex.jobs import state
from mediaindex.libraries import file_filter
from mediaindex.models import Job, Library, Location, Movie
from mediaindex.models.jobs import Failure, JobState

MAX_LISTED_FAILURES = 20


@require_safe
def show_queue(request: HttpRequest) -> HttpResponse:
    now = state.get_queue_state()
    running = {job.worker_id: job for job in now.running}
    failure_counts = state.count_failures()
    failed = file_filter.get_files().filter(index_job__state=JobState.FAILED)
    transcriptions = (
        Job.objects.filter_transcriptions().filter(state=JobState.FAILED).select_related("location")
    )
    context = {
        "queue": now,
        "workers": [(worker, running.get(worker.id)) for worker in now.workers],
        "failures": [(Failure(kind), count) for kind, count in failure_counts.items() if kind],
        "is_retryable": bool(
            failure_counts.keys() - {Failure.REFUSED} or now.transcriptions_failed
        ),
        "failed_transcriptions": transcriptions.order_by("-finished_at")[
            : min(now.transcriptions_failed, MAX_LISTED_FAILURES)
        ],
        "failed": failed.order_by("-index_job__finished_at", "-id")[:MAX_LISTED_FAILURES],
        "partial": Movie.objects.listed().filter(problem__gt="").count(),
        "missing": Location.objects.exclude(missing_since=None).exclude(movie=None).count(),
        "halted": Library.objects.halted().order_by("name"),
        "restore_pauses": restore_pause.get_paused_activities(),
    }
    return render(request, "mediaindex/queue.html", context)
