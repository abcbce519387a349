"""The job that renders a clip."""

from contextlib import closing

from django.db import transaction

from analysis.core.errors import MediaError
from analysis.core.spans import Span
from mediaindex.catalogue import frames
from mediaindex.core import storage
from mediaindex.core.scratch import create_scratch_directory
from mediaindex.jobs.lifecycle import JobFailedError, Lease, LeaseLostError
from mediaindex.models import Clip
from mediaindex.models.jobs import Failure
from mediaindex.playback import chunks
from mediaindex.playback.protocol import PlaybackSource
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.subprocesses.rpc_client import RpcClient


def render_clip(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    """Render in a subprocess of its own, so that a crash doesn't unload the encoders."""
    if not (clip := Clip.objects.filter(job=lease.job).first()):
        raise LeaseLostError  # it was deleted, together with its job
    with create_scratch_directory() as directory, closing(RpcClient("mediaindex.clips")) as client:
        target = directory / "clip.mp4"
        try:
            client.call(
                report_progress, "render_clip", target, _list_parts(clip), clip.burns_timecode
            )
        except MediaError as error:
            raise JobFailedError(Failure.READ, error) from error
        with transaction.atomic():
            # This locks the job's row, so a concurrent deletion waits and then finds the file.
            lease.finish()
            storage.save_file(clip.file_name, target)
            Clip.objects.filter(id=clip.id).update(size_bytes=target.stat().st_size)


def _list_parts(clip: Clip) -> list[tuple[list[PlaybackSource], range, str]]:
    """Return the arguments of `ClipServer.render_clip`. Only a reel of several has chapters."""
    rows = list(clip.parts.select_related("movie"))
    sources = {movie: chunks.list_sources(movie) for movie in {row.movie for row in rows}}
    parts = []
    for row in rows:
        part_frames = frames.to_frames(row.movie, Span(row.start_s, row.end_s))
        chapter = f"{row.movie.title} {frames.format_frames(row.movie, part_frames)[0]}"
        parts.append((sources[row.movie], part_frames, chapter if len(rows) > 1 else ""))
    return parts
