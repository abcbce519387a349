"""`mediaindex worker`."""

from argparse import Namespace

from mediaindex.cli import output, progress
from mediaindex.worker import process


def run_command(args: Namespace) -> int:
    with process.run_worker():
        output.print_note("Waiting for films. Ctrl-C stops.")
        progress.watch_queue_forever()
