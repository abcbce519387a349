"""Deciding, without encoders or video decoding, whether stored features read a file correctly.

The features are those of a `DECODER_REVISION` before the current one.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import chain

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.core import spans
from analysis.core.media import MediaInfo
from analysis.core.selection import AudioTrack, StreamSelection, VideoTrack
from analysis.core.spans import Span
from analysis.core.tracks import RATE_HZ
from analysis.decoding.audio_tracks import AudioTrackProcessor
from analysis.decoding.container import BROADCAST_FORMATS, open_container, open_media_file
from analysis.decoding.coverage import DecodeCoverage
from analysis.decoding.decode import Decoder
from analysis.decoding.demux import DemuxedTrack
from analysis.decoding.probe import probe_media
from analysis.decoding.program_stream import PROGRAM_FORMAT
from analysis.decoding.stream_reader import StreamReader
from analysis.decoding.streams import get_codec_name, select_service
from analysis.decoding.transport import TRANSPORT_FORMAT
from analysis.features.record import Features
from analysis.sources.headers import wave
from analysis.sources.source import SourceLike, to_source

type Heartbeat = Callable[[], None]

_TOLERANCE_S = 0.5
_EXCERPT_COUNT, _EXCERPT_S = 12, 2
# Line-up tone, timecode and bursts are all louder than this.
_SIGNAL_DB = -40
# Revision 0 mistook a longer pause in MPEG audio for a timestamp discontinuity.
_PAUSE_S = 10


def verify_features(
    source: SourceLike, stored: Features, audio_track_numbers: Sequence[int], heartbeat: Heartbeat
) -> StreamSelection | None:
    """Return what `stored` analysed, or None if the file must be indexed again."""
    if stored.info.kind == "still" or stored.error_message or _has_long_pause(stored):
        return None
    info = probe_media(source, audio_track_numbers)
    if not _match_headers(info, stored):
        return None
    with open_media_file(source) as file, open_container(file) as container:
        if wave.has_samples_after_data(file):
            return None
        service = select_service(container)
        video_tracks = [
            VideoTrack(1, get_codec_name(video), True) for video in service.video_streams
        ]
        audio_count = len(service.audio_streams)
    # Only these formats can gain or change tracks midway.
    if info.format not in (TRANSPORT_FORMAT, PROGRAM_FORMAT) and len(video_tracks) <= 1:
        if not audio_count:
            return StreamSelection(picture_tracks=video_tracks)
        if audio_count == 1 and (track := _classify_excerpts(source, stored, heartbeat)):
            return StreamSelection(picture_tracks=video_tracks, sound_tracks=[track])
    return _classify_whole_audio(source, info, stored, heartbeat)


def _has_long_pause(stored: Features) -> bool:
    if not (stored.info.format in BROADCAST_FORMATS and stored.info.has_audio):
        return False
    gaps = spans.find_gaps(stored.audio_spans, Span(0.0, stored.duration_s))
    return any(gap.duration_s > _PAUSE_S for gap in gaps)


def _match_headers(info: MediaInfo, stored: Features) -> bool:
    names = ("kind", "width", "height", "timecode", "has_timecode", "has_audio", "origin_s")
    is_same = all(getattr(info, name) == getattr(stored.info, name) for name in names)
    return is_same and DecodeCoverage(info).duration_s <= stored.duration_s + _TOLERANCE_S


def _classify_excerpts(
    source: SourceLike, stored: Features, heartbeat: Heartbeat
) -> AudioTrack | None:
    """Return the file's only audio track, if each channel is programme in excerpts of it."""
    if len(stored.info.sound_streams) != 1 or not (starts_s := _choose_excerpts(stored)):
        return None
    (stream,), coverage = stored.info.sound_streams, DecodeCoverage(stored.info)
    with closing(StreamReader[av.AudioFrame](to_source(source), stored.layout, stream)) as reader:
        track = DemuxedTrack(1, has_packets=True, codecs=[get_codec_name(reader.stream)])
        audio = AudioTrackProcessor([stream], {stream: track}, coverage)
        is_lossless = reader.stream.cctx.codec.lossless
        for start_s in starts_s:
            for time_s, frame in reader.iter_frames_from(start_s):
                heartbeat()
                if time_s >= start_s + _EXCERPT_S:
                    break
                if time_s >= start_s:
                    chunks = audio.add_frame(stream, time_s, frame, is_lossless=is_lossless)
                    _drain_iterable(chain.from_iterable(map(audio.add_chunk, chunks)))
    _drain_iterable(audio.flush_windows())
    result, *bursts = audio.finish()
    excerpts = coverage.get_decoded_audio()
    is_programme = all(_contains_spans(channel.spans, excerpts) for channel in result.channels)
    return result if excerpts and is_programme and not bursts else None


def _choose_excerpts(stored: Features) -> list[float]:
    """Return evenly spaced start times, and that of the steadiest loud excerpt; none if short."""
    if stored.duration_s < 2 * _EXCERPT_COUNT * _EXCERPT_S:
        return []
    starts_s = np.linspace(0, stored.duration_s - _EXCERPT_S, _EXCERPT_COUNT).tolist()
    times_s, levels_db = stored.loudness_db
    if len(levels_db) >= _EXCERPT_S * RATE_HZ:
        excerpts_db = sliding_window_view(levels_db, _EXCERPT_S * RATE_HZ)
        ranges_db = np.where(excerpts_db.min(axis=1) > _SIGNAL_DB, np.ptp(excerpts_db, axis=1), 99)
        steadiest_s = float(times_s[ranges_db.argmin()])
        starts_s = [steadiest_s, *(s for s in starts_s if abs(s - steadiest_s) > _EXCERPT_S)]
    return sorted(starts_s)


def _classify_whole_audio(
    source: SourceLike, info: MediaInfo, stored: Features, heartbeat: Heartbeat
) -> StreamSelection | None:
    """Return the selection, if its programme is the stored streams and all of their audio."""
    decoder = Decoder(source, info, decodes_video=False, heartbeat=heartbeat)
    _drain_iterable(decoder.iter_windowed())
    selection = decoder.selection
    if (
        decoder.parts
        or decoder.coverage.warnings
        or (info.has_audio and not selection.audio_streams)
    ):
        return None
    for track in selection.sound_tracks:
        if track.source.stream not in stored.info.sound_streams:
            is_unchanged = not track.is_analysed
        else:
            is_unchanged = not track.source.carriers and all(
                channel.content == "silence" or _contains_spans(channel.spans, stored.audio_spans)
                for channel in track.channels
            )
        if not is_unchanged:
            return None
    return selection


def _contains_spans(analysed: Sequence[Span], expected: Sequence[Span]) -> bool:
    missing = spans.subtract_spans(expected, analysed)
    return bool(analysed) and all(span.duration_s <= _TOLERANCE_S for span in missing)


def _drain_iterable(items: Iterable[object]) -> None:
    deque(items, maxlen=0)
