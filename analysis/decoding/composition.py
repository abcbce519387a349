"""The sequential decoding pass over a source that has tracks."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import av

from analysis.core import spans
from analysis.core.media import VIDEO_STREAM, MediaInfo
from analysis.core.selection import AudioSource
from analysis.core.spans import Span
from analysis.decoding.audio import AudioChunk
from analysis.decoding.container import translate_media_errors
from analysis.decoding.decode import Decoder
from analysis.decoding.demux import DemuxedTrack
from analysis.decoding.frames import FrameScaler, ScaledFrame
from analysis.decoding.track_reader import (
    Substream,
    TrackReader,
    find_video_substream,
    list_audio_substreams,
)
from analysis.sources.source import SourceLike, to_source


def create_decoder(
    source: SourceLike,
    info: MediaInfo,
    decodes_video: bool = True,
    skips_frames: bool = False,
    heartbeat: Callable[[], None] = lambda: None,
) -> Decoder:
    decoder_class = CompositionDecoder if to_source(source).tracks else Decoder
    return decoder_class(source, info, decodes_video, skips_frames, heartbeat)


class CompositionDecoder(Decoder):
    """Merges the tracks' frames by time, from the readers that the player also uses."""

    def _decode_streams(self) -> Iterator[ScaledFrame | AudioChunk]:
        substreams = self._select_substreams()
        with translate_media_errors(), ExitStack() as opened:
            readers = {
                key: opened.enter_context(closing(TrackReader(substream, is_reduced=True)))
                for key, substream in substreams.items()
            }
            streams = (_iter_keyed_frames(key, reader) for key, reader in readers.items())
            scalers: dict[int, FrameScaler] = {}
            for time_s, key, frame in heapq.merge(*streams, key=lambda each: each[0]):
                self._heartbeat()
                reader = readers[key]
                if isinstance(frame, av.AudioFrame):
                    yield from self._audio.add_frame(
                        key, time_s, frame, is_lossless=reader.is_lossless
                    )
                    continue
                if (factor := reader.downscale_factor) not in scalers:
                    scalers[factor] = FrameScaler(self.info, factor)
                load_frame = partial(scalers[factor], frame, time_s, self._frame_s)
                yield from self._record_frames(self._frame_skipper.add(load_frame))
        yield from self._record_frames(self._frame_skipper.flush())
        yield from self._audio.flush_bursts()
        self._record_losses(substreams)

    def _select_substreams(self) -> dict[int, Substream]:
        """Return the substreams to decode by stream key, and record every track for the report."""
        substreams: dict[int, Substream] = {}
        if video := find_video_substream(self._source):
            self._demuxer.add_video_track(self.info.picture_codec or "")
            substreams |= {VIDEO_STREAM: video} if self._decodes_video else {}
        for key, substream in enumerate(list_audio_substreams(self._source)):
            is_selected = key in self.info.sound_streams
            codec = substream.probe_first_resource().sound_codec or ""
            self._demuxer.audio_tracks[key] = DemuxedTrack(
                key + 1, is_selected, has_packets=True, codecs=[codec]
            )
            substreams |= {key: substream} if is_selected else {}
        return substreams

    def _record_losses(self, substreams: dict[int, Substream]) -> None:
        """The coverage finds gaps inside the picture, but doesn't know each track's extent."""
        for key, substream in substreams.items():
            resources = [each for each in substream.track.resources if each.duration_s is not None]
            expected = spans.merge_spans(
                Span(float(each.start_s), each.end_s) for each in resources
            )
            if key == VIDEO_STREAM:
                decoded = self.coverage.video_spans
                extent = [Span(decoded[0].start_s, decoded[-1].end_s)] if decoded else []
                reached = spans.clip_spans(expected, Span(0.0, self.coverage.reached_s))
                self.coverage.record_loss("picture", spans.subtract_spans(reached, extent))
            elif substream.track.media == "sound":
                decoded = self.coverage.get_decoded_audio(AudioSource(key))
                lost = spans.subtract_spans(expected, decoded)
                self.coverage.record_loss(f"sound track {key + 1}", lost)


def _iter_keyed_frames(key: int, reader: TrackReader) -> Iterator[tuple[float, int, Any]]:
    return ((time_s, key, frame) for time_s, frame in reader.iter_frames_from(0))
