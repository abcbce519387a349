"""`mediaindex resume`."""

from argparse import Namespace

from mediaindex.catalogue import restore_pause
from mediaindex.cli import output
from mediaindex.models.installation import Activity


def run_command(args: Namespace) -> int:
    for activity in [args.activity] if args.activity else Activity.values:
        was_paused = restore_pause.resume_activity(activity)
        output.print_note(
            f"{activity.capitalize()} {'are resumed' if was_paused else 'were not paused'}."
        )
    return 0
