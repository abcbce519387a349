"""`mediaindex cut`."""

from argparse import Namespace

from mediaindex.cli import output
from mediaindex.cli.lookup import get_movie
from mediaindex.core.errors import UsageError
from mediaindex.cuts import editing, proposal
from mediaindex.cuts.description import describe_cut
from mediaindex.ratings.manage import get_rating


def run_command(args: Namespace) -> int:
    cut = describe_cut(_choose_cut(args))
    if args.json:
        output.print_json(cut)
        return 0
    for removed in cut["removed"]:
        output.print_line(f"remove {removed['timecode_in']} - {removed['timecode_out']}")
    output.print_line(f"running time: {cut['duration_s']:.3f} s")
    output.print_line(f"rating of what is kept: {cut['achieved_rating'] or 'none fits'}")
    for sentence in (*cut["problems"], *cut["warnings"]):
        output.print_note(sentence)
    return 0


def _choose_cut(args: Namespace) -> editing.Cut:
    movie = get_movie(args.film)
    if not (args.rating or args.no_snap or args.handle is not None):
        return editing.load_cut(movie)
    handle_s = proposal.DEFAULT_HANDLE_S if args.handle is None else args.handle
    if not 0 <= handle_s <= proposal.MAX_HANDLE_S:
        raise UsageError(f"--handle must be from 0 to {proposal.MAX_HANDLE_S}, not {handle_s:g}.")
    target = get_rating(args.rating) if args.rating else None
    return proposal.propose_cut(movie, target, handle_s, snaps=not args.no_snap)
