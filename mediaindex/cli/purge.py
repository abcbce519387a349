"""`mediaindex purge`."""

import sys
from argparse import Namespace

from mediaindex.cli import output
from mediaindex.cli.identity import get_username
from mediaindex.core.errors import ConflictError
from mediaindex.libraries import exclusion
from mediaindex.purging import erasure
from mediaindex.purging.targets import PurgeTarget, find_targets


def run_command(args: Namespace) -> int:
    if args.readmit:
        return _run_readmit(args)
    found = {path: find_targets(path) for path in args.paths}
    for path in (unmatched := [path for path, targets in found.items() if not targets]):
        output.print_note(f"No film or file of the catalogue is at {path}.")
    targets = list(dict.fromkeys(target for each in found.values() for target in each))

    needs_confirmation = sys.stdin.isatty() and not args.yes
    if targets and (args.dry_run or needs_confirmation):
        for target in targets:
            output.print_line(f"would purge: {_describe_target(target)}")
        if args.dry_run:
            return int(bool(unmatched))
        output.print_note("This can't be undone. Type yes to purge:")
        if sys.stdin.readline().strip().lower() != "yes":
            output.print_note("Nothing was purged.")
            return 1
    for target in targets:
        description = _describe_target(target)
        try:
            erasure.purge_target(target, get_username(), args.reason)
        except ConflictError as error:
            output.print_note(str(error))
        else:
            output.print_line(f"purged: {description}")
    return int(bool(unmatched))


def _run_readmit(args: Namespace) -> int:
    purges = exclusion.find_purges_under(args.paths)
    count = purges.count() if args.dry_run else exclusion.mark_readmitted(purges, get_username())
    if not count:
        output.print_note("No purge keeps a file at these paths out of scans.")
        return 1
    verb = "Would readmit" if args.dry_run else "Readmitted"
    output.print_line(
        f"{verb} {output.format_count(count, 'purge')}; a scan or `ingest` indexes the files anew"
    )
    return 0


def _describe_target(target: PurgeTarget) -> str:
    details = [
        *(f"{path}{' (upload)' * (path in target.upload_paths)}" for path in target.paths),
        output.format_count(count, "decision") if (count := target.count_decisions()) else "",
        "signed off" * target.is_signed_off(),
        "the film stays, since other files hold it" * bool(target.kept_movie),
    ]
    return f"{target.title} ({', '.join(filter(None, details))})"
