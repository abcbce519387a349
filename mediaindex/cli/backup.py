"""`mediaindex backup`."""

from argparse import Namespace

from mediaindex.cli import output
from mediaindex.maintenance import backup


def run_command(args: Namespace) -> int:
    with output.show_progress() as update_progress:
        summary = backup.create_backup(
            args.directory,
            with_uploads=not args.no_uploads,
            is_full=args.full,
            on_progress=update_progress,
        )
    movie_count, size_mb = (
        output.format_count(summary.movie_count, "film"),
        summary.size_bytes / 10**6,
    )
    output.print_line(f"Backed up {movie_count} ({size_mb:,.1f} MB) to {args.directory}")
    if summary.linked_bytes:
        output.print_note(
            f"{summary.linked_bytes / 10**6:,.1f} MB are hard links to the previous backup's files."
        )
    if summary.missing_files:
        file_count = output.format_count(len(summary.missing_files), "file")
        output.print_note(
            f"The backup lacks {file_count} that the storage folder lacks, "
            f"such as {summary.missing_files[0]}. "
            "Run `mediaindex verify`."
        )
    return 1 if summary.missing_files else 0
