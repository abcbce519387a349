"""`mediaindex ingest`."""

from argparse import Namespace
from pathlib import Path

from mediaindex.cli import output, waiting
from mediaindex.jobs import control, state
from mediaindex.libraries import ingest


def run_command(args: Namespace) -> int:
    priority = control.INTERACTIVE_PRIORITY if args.wait else 0
    result = enqueue_paths(args.paths, retry_failed=True, priority=priority)
    return finish_ingest(result, result.location_ids, wait=args.wait)


def enqueue_paths(
    paths: list[Path], *, retry_failed: bool, priority: int = 0
) -> ingest.IngestResult:
    with output.show_progress() as update_progress:
        result = ingest.ingest_paths(
            paths,
            retry_failed=retry_failed,
            priority=priority,
            on_progress=lambda count: update_progress(f"Listing files: {count:,}"),
        )
    print_result(result)
    return result


def print_result(result: ingest.IngestResult) -> None:
    for path, cause in result.rejected_paths.items():
        output.print_note(f"Can't take {path}: {cause}")
    if result.purged_count:
        output.print_note(f"Skipped {output.format_count(result.purged_count, 'purged file')}.")
    file_count = output.format_count(len(result.location_ids), "media file")
    output.print_note(f"Found {file_count}; {len(result.waiting_ids):,} to index.")


def finish_ingest(result: ingest.IngestResult, transcribed_ids: set[int], *, wait: bool) -> int:
    """With `wait`, also wait for the transcripts of the locations `transcribed_ids`."""
    failed_count = 0
    if wait:
        waiting.wait_until_indexed(result.waiting_ids, transcribed_ids)
        failed_count = waiting.summarise_files(result.location_ids)
    elif result.waiting_ids and (blocked_reason := state.get_blocked_reason()):
        output.print_note(blocked_reason)
    return 1 if failed_count or result.rejected_paths else 0
