"""`mediaindex restore`."""

from argparse import Namespace

from mediaindex.cli import output, runtime


def run_command(args: Namespace) -> int:
    # Not `open_installation`, which would migrate the schema before the backup is loaded.
    with runtime.connect_database():
        from mediaindex.catalogue import restore_pause
        from mediaindex.maintenance import restore

        with output.show_progress() as update_progress:
            manifest = restore.restore_backup(
                args.directory, replace=args.replace, on_progress=update_progress
            )
        runtime.update_installation()
        notice = restore_pause.describe_pause()
    movie_count = output.format_count(manifest["films"], "film")
    output.print_line(f"Restored {movie_count} from the backup of {manifest['created_at']}")
    output.print_note(notice or "")
    return 0
