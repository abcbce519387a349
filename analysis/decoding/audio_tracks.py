"""The audio stage of decoding: frames in; mono windows and a report on each track out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import av

from analysis.core import spans
from analysis.core.selection import AudioSource, AudioTrack, Channel, ChannelContent
from analysis.core.spans import Span
from analysis.decoding.audio import SAMPLE_RATE, AudioChunk, Resampler, get_channel_names
from analysis.decoding.bursts import BurstDecoder
from analysis.decoding.coverage import DecodeCoverage
from analysis.decoding.demux import DemuxedTrack
from analysis.decoding.mixer import ChannelMixer
from analysis.decoding.windows import AudioWindow, WindowAligner

# Eight channels of Dolby E are nearly always 5.1 + 2, in this order. FFmpeg labels them as 7.1.
_DOLBY_E_NAMES: list[str | None] = ["FL", "FC", "SL", "DL", "FR", "LFE", "SR", "DR"]


class AudioTrackProcessor:
    def __init__(
        self, streams: Sequence[int], tracks: Mapping[int, DemuxedTrack], coverage: DecodeCoverage
    ) -> None:
        """`tracks` is by stream, and may grow during the pass."""
        self._tracks, self._coverage = tracks, coverage
        self._bursts = BurstDecoder(streams)
        self._resamplers: dict[AudioSource, Resampler] = defaultdict(Resampler)
        self._channel_names: dict[AudioSource, list[str | None]] = {}
        self._aligner = WindowAligner(map(AudioSource, streams))
        self._mixer = ChannelMixer(
            self._bursts.get_data_spans, lambda source: tracks[source.stream].is_commentary
        )
        self.damaged_streams: set[int] = set()

    def add_frame(
        self, stream: int, time_s: float, frame: av.AudioFrame, *, is_lossless: bool
    ) -> Iterator[AudioChunk]:
        """Yield the frame resampled, and the audio of any bursts that it completes."""
        for burst in self._bursts.add(stream, time_s, frame) if is_lossless else ():
            yield self._resample_frame(*burst)
        yield self._resample_frame(AudioSource(stream), time_s, frame)

    def flush_bursts(self) -> Iterator[AudioChunk]:
        return (self._resample_frame(*burst) for burst in self._bursts.flush())

    def add_chunk(self, chunk: AudioChunk) -> Iterator[AudioWindow]:
        return map(self._mixer.mix_window, self._aligner.add(chunk))

    def flush_windows(self) -> Iterator[AudioWindow]:
        return map(self._mixer.mix_window, self._aligner.flush())

    def finish(self) -> list[AudioTrack]:
        """Return the report, and record in the coverage what was analysed and what was lost."""
        sources = sorted(
            [*map(AudioSource, self._tracks), *self._bursts.codecs],
            key=lambda source: (self._tracks[source.stream].number, source.carriers),
        )
        tracks = [self._build_track(source) for source in sources]
        analysed = spans.merge_spans(
            s for track in tracks for each in track.channels for s in each.spans
        )
        self._coverage.set_analysed_audio(analysed)
        for track in tracks:
            if track.channels[0].content == "undecodable":
                self._coverage.add_warning(f"sound track {track.number} can't be decoded")
            elif track.is_analysed and track.source.stream in self.damaged_streams:
                # The coverage reports the gaps that all tracks share.
                track_spans = self._coverage.get_decoded_audio(track.source)
                lost = spans.subtract_spans(self._coverage.get_decoded_audio(), track_spans)
                self._coverage.record_loss(f"sound track {track.number}", lost)
        undecoded: dict[int, list[Span]] = defaultdict(list)
        for channel, lost in self._bursts.find_undecoded_spans().items():
            undecoded[self._tracks[channel.stream].number] += lost
        for number, lost in sorted(undecoded.items()):
            self._coverage.record_loss(
                f"SMPTE 337 data in sound track {number}", spans.merge_spans(lost)
            )
        return tracks

    def _resample_frame(
        self, source: AudioSource, time_s: float, frame: av.AudioFrame
    ) -> AudioChunk:
        samples = self._resamplers[source](frame)
        if samples.shape[1] > len(self._channel_names.get(source, ())):
            is_dolby_e = self._bursts.codecs.get(source) == "dolby_e" and samples.shape[1] == 8
            names = _DOLBY_E_NAMES if is_dolby_e else get_channel_names(frame.layout)
            self._channel_names[source] = names
        self._coverage.add_audio(source, time_s, len(samples) / SAMPLE_RATE)
        return AudioChunk(source, time_s, samples)

    def _build_track(self, source: AudioSource) -> AudioTrack:
        track, decoded = self._tracks[source.stream], self._coverage.get_decoded_audio(source)
        channels = [
            Channel(
                content,
                self._channel_names[source][index],
                self._mixer.find_analysed_spans(source, index, decoded),
            )
            for index, content in enumerate(self._mixer.get_contents(source))
        ]
        content: ChannelContent = "undecodable" if track.has_packets and not decoded else "empty"
        unread = [Channel(content if track.is_selected else "unselected")] * track.channel_count
        codec = self._bursts.codecs.get(source) or ", ".join(track.codecs)
        return AudioTrack(source, track.number, codec, channels or unread)
