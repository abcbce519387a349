"""Sample-accurate stereo output of the analysed audio."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import av
import numpy as np

from analysis.core import spans
from analysis.core.selection import AudioSource, AudioTrack, Channel
from analysis.core.spans import Span
from analysis.decoding.audio import Resampler, get_channel_names
from analysis.decoding.bursts import BurstDecoder
from analysis.decoding.container import BROADCAST_FORMATS
from analysis.decoding.frame_reader import FrameReader
from analysis.decoding.stream_reader import StreamReader
from analysis.features.record import Features
from analysis.playback.stereo import assign_gains

SAMPLE_RATE = 48_000

# Most codecs need some preceding frames to decode correctly.
_PREROLL_S = 0.2
# Containers round timestamps. Frames with a smaller gap or overlap are contiguous.
_JITTER_SAMPLES = SAMPLE_RATE // 50

type OpenReader = Callable[[int], FrameReader[av.AudioFrame]]
type FrameIteratorFactory = Callable[[float], Iterator[tuple[float, av.AudioFrame]]]


class StereoSource:
    """One audio source, mixed to stereo. Sequential access needs no seek."""

    def __init__(
        self, iter_frames_from: FrameIteratorFactory, channels: Sequence[Channel], gains: np.ndarray
    ) -> None:
        self._iter_frames_from, self._channels, self._gains = iter_frames_from, channels, gains
        self._spans = spans.merge_spans(span for channel in channels for span in channel.spans)
        self._next_sample: int | None = None

    def read_samples(self, first: int, end: int) -> np.ndarray:
        """Return samples of shape (end - first, 2), silent where not analysed."""
        samples = np.zeros((end - first, len(self._channels)), np.float32)
        extent = Span(first / SAMPLE_RATE, end / SAMPLE_RATE)
        if analysed := spans.clip_spans(self._spans, extent):
            self._fill_samples(samples, first, Span(analysed[0].start_s, analysed[-1].end_s))
            for index, channel in enumerate(self._channels):
                for gap in spans.find_gaps(channel.spans, extent):
                    low, high = (round(time_s * SAMPLE_RATE) - first for time_s in gap)
                    samples[low:high, index] = 0
        return samples @ self._gains

    def _fill_samples(self, samples: np.ndarray, first: int, analysed: Span) -> None:
        end = first + len(samples)
        if first != self._next_sample:
            onset_s = max(span.start_s for span in self._spans if span.start_s <= analysed.start_s)
            self._blocks = self._iter_blocks(max(analysed.start_s - _PREROLL_S, onset_s))
            self._block = next(self._blocks, None)
        while self._block:
            block_start, block = self._block
            low, high = max(block_start, first), min(block_start + len(block), end)
            if low < high:
                samples[low - first : high - first, : block.shape[1]] = block[
                    low - block_start : high - block_start
                ]
            if block_start + len(block) >= round(analysed.end_s * SAMPLE_RATE):
                break
            self._block = next(self._blocks, None)
        self._next_sample = end

    def _iter_blocks(self, start_s: float) -> Iterator[tuple[int, np.ndarray]]:
        resample, block_start = Resampler(SAMPLE_RATE), None
        for time_s, frame in self._iter_frames_from(start_s):
            if block_start is None or abs(time_s * SAMPLE_RATE - block_start) > _JITTER_SAMPLES:
                block_start = round(time_s * SAMPLE_RATE)
            block = np.nan_to_num(resample(frame))
            if block.shape[1] == 1:  # copy a mono section of a stereo track to both sides
                block = block.repeat(2, axis=1)
            yield block_start, block[:, : len(self._channels)]
            block_start += len(block)


def open_tracks(features: Features, open_reader: OpenReader) -> list[StereoSource]:
    """Return a `StereoSource` for each source that was analysed."""
    selection = features.selection
    tracks = selection.sound_tracks if selection else _infer_tracks(features, open_reader)
    gains = assign_gains(tracks)
    return [
        StereoSource(_open_source(track.source, open_reader), track.channels, gains[track.source])
        for track in tracks
        if track.is_analysed
    ]


def _infer_tracks(features: Features, open_reader: OpenReader) -> list[AudioTrack]:
    """Features without a selection cover every channel of `info.sound_streams`."""
    tracks = []
    for number, stream in enumerate(features.info.sound_streams, 1):
        reader = open_reader(stream)
        codec = reader.stream.cctx if isinstance(reader, StreamReader) else None
        assert isinstance(codec, av.AudioCodecContext)
        # A broadcast may go from stereo to 5.1, whose first two channels are the same.
        may_widen = features.info.format in BROADCAST_FORMATS and codec.channels in (0, 2)
        names = get_channel_names(av.AudioLayout("5.1") if may_widen else codec.layout)
        channels = [Channel("programme", name, features.audio_spans) for name in names]
        tracks.append(AudioTrack(AudioSource(stream), number, codec.name, channels))
    return tracks


def _open_source(source: AudioSource, open_reader: OpenReader) -> FrameIteratorFactory:
    if not source.carriers:
        return open_reader(source.stream).iter_frames_from
    streams = dict.fromkeys(carrier.stream for carrier in source.carriers)
    return partial(_iter_burst_frames, source, {stream: open_reader(stream) for stream in streams})


def _iter_burst_frames(
    source: AudioSource, readers: dict[int, FrameReader[av.AudioFrame]], start_s: float
) -> Iterator[tuple[float, av.AudioFrame]]:
    def iter_frames(stream: int) -> Iterator[tuple[float, int, av.AudioFrame]]:
        return (
            (time_s, stream, frame) for time_s, frame in readers[stream].iter_frames_from(start_s)
        )

    decoder = BurstDecoder(list(readers))
    frames = heapq.merge(*map(iter_frames, readers), key=lambda each: each[0])
    bursts = (decoder.add(stream, time_s, frame) for time_s, stream, frame in frames)
    for burst in chain(chain.from_iterable(bursts), decoder.flush()):
        if burst.source == source:
            yield burst.time_s, burst.frame
