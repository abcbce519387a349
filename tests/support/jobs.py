"""Runs queued jobs in the test's thread."""

from django.db.models.functions import Now

from mediaindex.jobs import lifecycle
from mediaindex.models import Job
from mediaindex.subprocesses.analysis_client import AnalysisClient
from mediaindex.worker import tasks


def run_queued_jobs(*kinds, report_progress=lambda share: None):
    """Run the queued jobs of `kinds`, or of every kind if none is given."""
    analyser, queued = (
        AnalysisClient(),
        Job.objects.filter(state="queued", kind__in=kinds or tasks.HANDLERS),
    )
    try:
        while job := queued.first():
            queued.update(sent_at=Now())
            tasks.HANDLERS[job.kind](lifecycle.claim_job(job.id, 1), analyser, report_progress)
    finally:
        analyser.stop()
