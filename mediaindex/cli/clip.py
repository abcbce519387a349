"""`mediaindex clip`."""

import re
import shutil
from argparse import Namespace
from pathlib import Path

from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from mediaindex.cli import output, waiting
from mediaindex.cli.lookup import get_movie
from mediaindex.cli.search import parse_query
from mediaindex.clips import files, orders
from mediaindex.core.errors import SetupError, UsageError
from mediaindex.cuts.editing import load_cut
from mediaindex.models import Clip, Job, Movie, Scene
from mediaindex.models.catalogue import has_location
from mediaindex.models.jobs import JobState
from mediaindex.search import Search


def run_command(args: Namespace) -> int:
    if args.file.exists(follow_symlinks=False):
        raise UsageError(f"{args.file} exists, and nothing is overwritten.")
    if not args.file.parent.is_dir():
        raise UsageError(f"There is no folder {args.file.parent}.")
    clip = orders.enqueue_clip(_plan_clip(args), None, burns_timecode=args.timecode)
    job = Job.objects.filter(id=clip.job_id)
    try:
        waiting.wait_until_done(job)
        if not job.filter(state=JobState.DONE).exists():
            cause = job.values_list("error", flat=True).first() or "it was deleted"
            raise SetupError(f"The clip was not rendered: {cause}.")
        _copy_file(files.get_path(clip), args.file)
    finally:
        files.delete_clips(Clip.objects.filter(id=clip.id))
    output.print_line(f"{args.file}: {clip.name}, {clip.duration_s:.3f} s")
    return 0


def _plan_clip(args: Namespace) -> orders.ClipOrder:
    match args.action:
        case "range":
            movie = get_movie(args.film)
            edges_s = (_parse_time_s(movie, text) for text in (args.start, args.end))
            return orders.plan_span(movie, Span(*edges_s))
        case "scene":
            if scene := Scene.objects.filter(has_location("movie"), id=args.scene).first():
                return orders.plan_span(scene.movie, scene.span)
            raise UsageError(f"There is no scene {args.scene}. `search --json` gives their ids.")
        case "cut":
            return orders.plan_cut(load_cut(get_movie(args.film)))
        case _:
            return orders.plan_reel(Search(parse_query(args)), args.limit)


def _parse_time_s(movie: Movie, text: str) -> float:
    """Parse seconds, or a timecode of `movie`, whichever separator precedes its frames."""
    timecode = movie.timecode
    try:
        if ":" not in text:
            return float(text)
        label = re.sub(r"[:;](?=\d+$)", ";" if timecode.drop_frame else ":", text)
        frame = Timecode.parse(label, timecode.rate).start_frame
    except ValueError as error:
        raise UsageError(f"IN and OUT must be timecodes or seconds: {error}.") from None
    return float((frame - timecode.start_frame) % timecode.frames_per_day / timecode.rate)


def _copy_file(source: Path, target: Path) -> None:
    try:
        with source.open("rb") as reader, target.open("xb") as writer:
            shutil.copyfileobj(reader, writer)
    except OSError as error:
        raise SetupError(f"Can't write {target}: {error.strerror}.") from error
