"""Probing of a source's properties before it is decoded."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.core.errors import MediaError
from analysis.core.media import MediaInfo
from analysis.core.timecode import Timecode
from analysis.decoding.stated_duration import MAX_DURATION_S
from analysis.decoding.stream_probe import probe_stream
from analysis.decoding.track_reader import (
    Substream,
    find_video_substream,
    list_audio_substreams,
    probe_resource,
)
from analysis.sources.source import Source, SourceLike, to_source

# The track files of other packages have timecodes that mean nothing in the composition.
_KINDS_WITH_TRACK_TIMECODE = {"image-sequence", "op-atom", "p2"}


def probe_media(source: SourceLike, audio_track_numbers: Sequence[int] = ()) -> MediaInfo:
    """Return the source's properties. `audio_track_numbers` count from 1; empty means all."""
    source = to_source(source)
    if source.tracks:
        return _probe_tracks(source, audio_track_numbers)
    return probe_stream(source, audio_track_numbers)


def _probe_tracks(source: Source, audio_track_numbers: Sequence[int]) -> MediaInfo:
    video, audio = find_video_substream(source), list_audio_substreams(source)
    if not (main := video or next(iter(audio), None)):
        raise MediaError("the package holds no picture or sound that can be decoded")
    if audio and (number := max(audio_track_numbers, default=0)) > len(audio):
        raise MediaError(f"sound track {number} is wanted, but the package has {len(audio)}")
    info = main.probe_first_resource()
    duration_s = max(map(_get_duration_s, [main] if video else audio))
    if duration_s > MAX_DURATION_S:
        raise MediaError(f"the film runs past the limit of {MAX_DURATION_S // 3600} h")
    has_own_timecode = info.has_timecode and source.kind in _KINDS_WITH_TRACK_TIMECODE
    timecode = source.timecode or (info.timecode if has_own_timecode else None)
    rate = info.timecode.rate if video or not timecode else timecode.rate
    selected = {number - 1 for number in audio_track_numbers if audio} or range(len(audio))
    return replace(
        info,
        kind="video" if video else "sound",
        container=source.kind,
        sound_codec=audio[0].probe_first_resource().sound_codec if audio else None,
        timecode=timecode.convert_rate(rate) if timecode else Timecode(rate),
        has_timecode=timecode is not None,
        origin_s=0.0,
        declared_s=duration_s,
        sound_streams=tuple(sorted(selected)),
        stated_s=duration_s,
    )


def _get_duration_s(substream: Substream) -> float:
    last = substream.track.resources[-1]
    if last.duration_s is not None:
        return last.end_s
    info = probe_resource(substream.package, last.source)
    return float(last.start_s) + (info.stated_s or info.declared_s or 0)
