"""`mediaindex serve`: the web server and a worker, in one process that never imports torch."""

from argparse import Namespace
from contextlib import nullcontext

from mediaindex.accounts import users
from mediaindex.cli import ingest, output, progress
from mediaindex.scoring.registry import describe_newer_starter
from mediaindex.search import embedder
from mediaindex.web import server
from mediaindex.worker import process


def run_command(args: Namespace) -> int:
    with server.open_listener(args.host, args.port) as listener:
        # After binding the port, so that a bind error can't hide the one-time password.
        if password := users.add_first_admin():
            output.print_line("Sign in with this account. The password is shown only this once.")
            output.print_line(f"  username: {users.FIRST_ADMIN}")
            output.print_line(f"  password: {password}")
        worker_context = nullcontext() if args.no_worker else process.run_worker()
        with server.serve_in_background(listener, args.host) as url, worker_context:
            output.print_line(f"mediaindex is at {url} (Ctrl-C stops it)")
            embedder.preload_in_background()
            if notice := describe_newer_starter():
                output.print_note(notice)
            if args.paths:
                ingest.enqueue_paths(args.paths, retry_failed=False)
                output.print_note(
                    "To have a folder scanned on a schedule: `mediaindex library add`."
                )
            progress.watch_queue_forever()
