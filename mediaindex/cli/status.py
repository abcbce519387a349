"""`mediaindex status`."""

from argparse import Namespace

from mediaindex.cli import output
from mediaindex.jobs import state
from mediaindex.models import Job, Location, Status
from mediaindex.models.jobs import JobState
from mediaindex.scoring.registry import describe_newer_starter


def run_command(args: Namespace) -> int:
    files = Location.objects.with_status().order_by("path")
    transcriptions = Job.objects.filter_transcriptions().exclude(state=JobState.DONE)
    jobs = {job.location_id: job for job in transcriptions}
    columns = "id", "path", "status", "error", "index_job__progress", "missing_since"
    for id_, path, status, error, progress, missing_since in files.values_list(*columns).iterator():
        missing, job = missing_since is not None, jobs.get(id_)
        if args.json:
            output.print_json(
                {"path": str(path), "status": status, "error": error, "missing": missing}
                | ({"transcription": job.state} if job else {})
            )
        else:
            status_text = f"{status} {progress:.0%}" if status == Status.INDEXING else status
            detail = "the file is missing" if missing else error or _describe_transcription(job)
            output.print_line(f"{status_text:<13} {path}" + (f"  ({detail})" if detail else ""))

    if not files.exists():
        output.print_note("No films yet. Add some with `mediaindex ingest PATH`.")
    elif Job.objects.unfinished().exists() and (blocked_reason := state.get_blocked_reason()):
        output.print_note(blocked_reason)
    if notice := describe_newer_starter():
        output.print_note(notice)
    return 0


def _describe_transcription(job: Job | None) -> str:
    if job is None:
        return ""
    if job.state == JobState.RUNNING:
        return f"transcribing {job.progress:.0%}"
    summary = "not transcribed" if job.state == JobState.FAILED else "to be transcribed"
    return f"{summary}: {job.error}" if job.error else summary
