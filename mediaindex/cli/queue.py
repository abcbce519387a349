"""`mediaindex queue`."""

from argparse import Namespace
from datetime import timedelta
from pathlib import Path

from django.db.models import QuerySet

from mediaindex.catalogue import restore_pause
from mediaindex.cli import output
from mediaindex.cli.identity import get_username
from mediaindex.jobs import control, state
from mediaindex.libraries.exclusion import list_path_variants
from mediaindex.models import Job, Location
from mediaindex.models.jobs import JobKind


def run_command(args: Namespace) -> int:
    match args.action:
        case "pause":
            control.pause_queue(get_username())
        case "resume":
            control.resume_queue()
        case "retry":
            return _report_count(
                control.retry_jobs(_select_jobs(args.paths)), "Queued {} again.", "failed"
            )
        case "cancel":
            return _report_count(
                control.cancel_jobs(_select_jobs(args.paths), get_username()),
                "Cancelled {}.",
                "unfinished",
            )
        case "next":
            return _report_count(
                control.move_to_front(_select_jobs(args.paths)), "Put {} first.", "queued"
            )
        case _:
            _print_state(state.get_queue_state(), args.json)
    return 0


def _select_jobs(paths: list[Path]) -> QuerySet[Job]:
    if not paths:
        return Job.objects.all()
    locations = Location.objects.none()
    for path in paths:
        for variant in list_path_variants(path):
            locations |= Location.objects.under(variant)
    return Job.objects.filter(kind__in=(JobKind.INDEX, JobKind.TRANSCRIBE), location__in=locations)


def _report_count(count: int, success_message: str, required_state: str) -> int:
    output.print_note(
        success_message.format(output.format_count(count, "file"))
        if count
        else f"No {required_state} file fits."
    )
    return 0 if count else 1


def _print_state(now: state.QueueState, as_json: bool) -> None:
    if as_json:
        names = ("queued", "done", "failed", "is_paused", "blocked_reason", "speed", "left_s")
        counts = {
            "running": len(now.running),
            "workers": len(now.workers),
            "transcriptions_waiting": now.transcriptions_waiting,
            "transcriptions_failed": now.transcriptions_failed,
        }
        output.print_json(
            {name.replace("blocked_reason", "obstacle"): getattr(now, name) for name in names}
            | counts
        )
        return
    output.print_line(
        f"{now.queued:,} queued, {len(now.running)} running, {now.done:,} done, "
        f"{now.failed:,} failed; {output.format_count(len(now.workers), 'worker')}"
    )
    if now.transcriptions_waiting or now.transcriptions_failed:
        output.print_line(
            f"Transcriptions: {now.transcriptions_waiting:,} waiting, "
            f"{now.transcriptions_failed:,} failed"
        )
    if now.speed and now.left_s is not None:
        remaining = timedelta(seconds=round(now.left_s))
        output.print_line(f"{now.speed:.1f} times real time; about {remaining} left")
    for job in now.running:
        output.print_line(f"{job.progress:4.0%} {job}")
    if now.blocked_reason or now.is_paused:
        output.print_line(now.blocked_reason or "The queue is paused.")
    if notice := restore_pause.describe_pause():
        output.print_line(notice)
