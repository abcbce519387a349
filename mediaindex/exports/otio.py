"""OpenTimelineIO: a video track and a track for each audio channel, of clips of the master.

The library is imported inside the functions: it is optional, and takes 0.1 s to import.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mediaindex.catalogue.frames import get_all_frames, to_frame_numbers
from mediaindex.exports.channels import get_audio_channels
from mediaindex.exports.movie_hits import MovieHits, format_heading, format_summary, to_single_line
from mediaindex.exports.programmes import Programme
from mediaindex.models import Movie
from mediaindex.models.catalogue import MediaKind


def write_otio(movie_hits: MovieHits) -> str:
    import opentimelineio as otio

    hits = movie_hits.hits
    tracks = (
        _build_tracks(hits[0].movie, hits[0].path, [hit.frames for hit in hits], "Hits")
        if hits
        else [otio.schema.Track("Hits")]
    )
    for hit, clip in zip(hits, tracks[0], strict=True):
        source_metadata = {
            "path": to_single_line(str(hit.path)),
            "drop_frame": hit.movie.drop_frame,
        }
        clip.metadata["mediaindex"] = hit.as_json() | source_metadata
        marker = otio.schema.Marker(
            format_heading(hit), clip.source_range, comment=format_summary(hit)
        )
        clip.markers.append(marker)
    metadata = {"not_analysed": movie_hits.gaps, "omitted": movie_hits.omissions}
    return _serialize_timeline(movie_hits.title, tracks, metadata)


def write_cut_otio(programme: Programme) -> str:
    movie, cut = programme.movie, programme.cut
    ranges = [to_frame_numbers(movie, kept) for kept in cut.kept]
    metadata = {
        "rating": cut.target.name if cut.target else None,
        "not_analysed": programme.gaps,
        "not_cleared": programme.cut_assessment.problems,
        "drop_frame": movie.drop_frame,
    }
    return _serialize_timeline(cut.title, _build_tracks(movie, movie.path, ranges, "V1"), metadata)


def _build_tracks(
    movie: Movie, path: Path | None, ranges: Sequence[range], video_name: str
) -> list[Any]:
    """`ranges` are of frame numbers since midnight. Track `A3` is the source's third channel."""
    import opentimelineio as otio

    def make_time_range(frames: range) -> otio.opentime.TimeRange:
        rate = float(movie.timecode.rate)
        return otio.opentime.TimeRange(
            *(otio.opentime.RationalTime(n, rate) for n in (frames.start, len(frames)))
        )

    def make_clip(frames: range) -> otio.schema.Clip:
        whole = to_frame_numbers(movie, get_all_frames(movie))
        available = range(whole.start, max(whole.stop, frames.stop))
        return otio.schema.Clip(
            name=to_single_line(path.name if path else movie.title),
            media_reference=otio.schema.ExternalReference(
                path.as_uri() if path else "", make_time_range(available)
            ),
            source_range=make_time_range(frames),
        )

    kinds = {} if movie.kind == MediaKind.SOUND else {video_name: "Video"}
    kinds |= {f"A{channel}": "Audio" for channel in get_audio_channels(movie)}
    return [
        otio.schema.Track(name, list(map(make_clip, ranges)), kind=kind)
        for name, kind in kinds.items()
    ]


def _serialize_timeline(title: str, tracks: list[Any], metadata: dict[str, Any]) -> str:
    import opentimelineio as otio

    timeline = otio.schema.Timeline(
        to_single_line(title), tracks, metadata={"mediaindex": metadata}
    )
    return otio.core.serialize_json_to_string(timeline) + "\n"
