"""The frames of one track of a package, across its resources, in movie time."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import av
import numpy as np

from analysis.core.errors import MediaError, ReadError
from analysis.core.media import MediaInfo, StreamLayout
from analysis.decoding import tuning
from analysis.decoding.sequence_reader import SequenceReader, probe_sequence
from analysis.decoding.stream_probe import probe_stream
from analysis.decoding.stream_reader import StreamReader
from analysis.sources.source import Resource, Source, Track

_ROUNDING_S = 0.002
# Most codecs need some preceding frames to decode correctly.
_AUDIO_PREROLL_S = 0.2


class Substream(NamedTuple):
    """The video of a track, or one of its audio streams."""

    package: Source
    track: Track
    audio_position: int | None = None
    """Among the audio streams of each resource."""

    def is_present(self, info: MediaInfo) -> bool:
        if self.audio_position is None:
            return info.picture_codec is not None
        return self.audio_position < len(info.sound_streams)

    def probe_first_resource(self) -> MediaInfo:
        infos = (probe_resource(self.package, each.source) for each in self.track.resources)
        if not (info := next(filter(self.is_present, infos), None)):
            raise MediaError(f"the package's {self.track.media} track can't be decoded")
        return info


def find_video_substream(package: Source) -> Substream | None:
    for track in package.media_tracks:
        substream, first = Substream(package, track), track.resources[0].source
        if track.media == "picture" or (
            track.media == "multiplex" and substream.is_present(probe_resource(package, first))
        ):
            return substream
    return None


def list_audio_substreams(package: Source) -> list[Substream]:
    """A substream's index is its stream key."""
    substreams = []
    for track in package.media_tracks:
        count = int(track.media == "sound")
        if track.media == "multiplex":
            infos = (probe_resource(package, each.source) for each in track.resources)
            count = max(len(info.sound_streams) for info in infos)
        substreams += [Substream(package, track, position) for position in range(count)]
    return substreams


def probe_resource(package: Source, source: Source) -> MediaInfo:
    """Raise `MediaError` with the name of the file that fails."""
    try:
        return _probe_cached(package if source.frame_codec else None, source)
    except MediaError as error:
        raise type(error)(f"{source.path.name}: {error}") from error


@lru_cache(maxsize=1024)  # a source has its files' sizes and times, so an entry is never stale
def _probe_cached(package: Source | None, source: Source) -> MediaInfo:
    if not package:
        return probe_stream(source)
    sounds = [track.resources[0].source for track in package.tracks if track.media == "sound"]
    return probe_sequence(source, sounds)


class TrackReader:
    """With `is_reduced`, video is decoded only as exactly as analysis needs."""

    def __init__(self, substream: Substream, *, is_reduced: bool = False) -> None:
        self._substream, self._is_reduced = substream, is_reduced
        self._open: tuple[Source, StreamReader | SequenceReader] | None = None
        self.downscale_factor = 1

    @property
    def pixel_aspect(self) -> Fraction:
        return self._open[1].pixel_aspect if self._open else Fraction(1)

    @property
    def is_lossless(self) -> bool:
        reader = self._open and self._open[1]
        return isinstance(reader, StreamReader) and reader.stream.cctx.codec.lossless

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            opened[1].close()

    def iter_frames_from(self, start_s: float) -> Iterator[tuple[float, Any]]:
        """Yield (time, frame) pairs from `start_s` or before. A damaged resource leaves a gap."""
        for resource in self._substream.track.resources:
            if resource.end_s > start_s + _ROUNDING_S:
                try:
                    yield from self._iter_resource_frames(resource, start_s)
                except ReadError:
                    raise
                except MediaError:
                    continue

    def _iter_resource_frames(
        self, resource: Resource, start_s: float
    ) -> Iterator[tuple[float, Any]]:
        info = probe_resource(self._substream.package, resource.source)
        if not self._substream.is_present(info):
            return
        first_s, end_s = float(resource.start_s), resource.end_s
        shift_s = first_s - self._get_entry_s(resource, info)
        is_audio = self._substream.audio_position is not None
        seek_s = max(start_s, first_s) - _AUDIO_PREROLL_S * is_audio - shift_s
        for stream_s, frame in self._open_reader(resource.source, info).iter_frames_from(seek_s):
            time_s = round(stream_s + shift_s, 9)
            if time_s >= end_s - _ROUNDING_S * (not is_audio):
                return
            if isinstance(frame, av.AudioFrame):
                yield from _trim_audio(time_s, frame, first_s, end_s)
            elif time_s >= first_s - _ROUNDING_S:
                yield max(time_s, first_s), frame

    def _get_entry_s(self, resource: Resource, info: MediaInfo) -> float:
        """Return the entry point, counted from the first frame of the resource's own source."""
        lead_s = 0.0
        if resource.clock:
            with suppress(MediaError):
                lead_s = (
                    probe_resource(self._substream.package, resource.clock).origin_s - info.origin_s
                )
        # Packed audio has its timestamps in tags that FFmpeg ignores, so it starts at zero.
        return resource.get_entry_s(info.origin_s) + (lead_s if abs(lead_s) < 1 else 0)

    def _open_reader(self, source: Source, info: MediaInfo) -> StreamReader | SequenceReader:
        if not self._open or self._open[0] != source:
            self.close()
            position = self._substream.audio_position
            reader: StreamReader | SequenceReader
            if source.frame_codec:
                reader = SequenceReader(source, info.timecode.rate)
                if self._is_reduced:
                    self.downscale_factor = tuning.reduce_jpeg2000(reader.codec, info.width or 0)
            else:
                index = None if position is None else info.sound_streams[position]
                reader = StreamReader(source, StreamLayout(info), index, self._configure_video)
            self._open = source, reader
        return self._open[1]

    def _configure_video(self, stream: av.VideoStream) -> None:
        if self._is_reduced:
            self.downscale_factor = tuning.configure_video_decoder(stream)
            self.downscale_factor *= tuning.reduce_jpeg2000(stream.cctx, stream.cctx.width)


def _trim_audio(
    time_s: float, frame: av.AudioFrame, start_s: float, end_s: float
) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield the samples of `frame` between `start_s` and `end_s`, if there are any."""
    rate = frame.sample_rate
    first = max(0, round((start_s - time_s) * rate))
    end = round(min(frame.samples, (end_s - time_s) * rate))
    if end - first == frame.samples:
        yield time_s, frame
    elif first < end:
        planes = frame.to_ndarray()
        width = planes.shape[1] // frame.samples  # a packed format interleaves the channels
        kept = np.ascontiguousarray(planes[:, first * width : end * width])
        trimmed = av.AudioFrame.from_ndarray(kept, frame.format.name, frame.layout)
        trimmed.sample_rate = rate
        yield time_s + first / rate, trimmed
