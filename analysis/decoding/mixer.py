"""Mixing every channel that may be programme into mono windows."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from analysis.core import spans
from analysis.core.selection import AudioSource, ChannelContent, ChannelId
from analysis.core.spans import Span
from analysis.decoding.audio import SAMPLE_RATE, downmix_to_mono, sanitize_samples
from analysis.decoding.classify import classify_samples
from analysis.decoding.windows import CONTEXT_SAMPLES, WINDOW_SAMPLES, AlignedWindow, AudioWindow

# A channel's content over the whole file is the first of these that any window had.
_PRECEDENCE: tuple[ChannelContent, ...] = ("programme", "data", "timecode", "tone", "silence")
_END = attrgetter("end_s")


@dataclass
class _ChannelHistory:
    is_commentary: bool
    contents: set[ChannelContent] = field(default_factory=lambda: {"silence"})
    muted_spans: list[Span] = field(default_factory=list)
    fallback_spans: list[Span] = field(default_factory=list)
    """Where it was mixed only because no channel was yet known to be programme."""

    @property
    def is_main_programme(self) -> bool:
        return "programme" in self.contents and not self.is_commentary


@dataclass
class _ChannelWindow:
    source: AudioSource
    history: _ChannelHistory
    samples: np.ndarray
    content: ChannelContent


class ChannelMixer:
    """Classifies each channel in each window, so that one pass is enough.

    Data and timecode are muted wherever they occur. Tone and commentary are muted beside programme.
    Until there is programme they are mixed, since a channel's line-up is part of it; the windows
    of those that never become programme are dropped at the end, by `find_analysed_spans`.
    """

    def __init__(
        self,
        get_data_spans: Callable[[ChannelId], Sequence[Span]],
        is_commentary: Callable[[AudioSource], bool],
    ) -> None:
        self._get_data_spans, self._is_commentary = get_data_spans, is_commentary
        self._histories: dict[AudioSource, list[_ChannelHistory]] = defaultdict(list)

    def mix_window(self, window: AlignedWindow) -> AudioWindow:
        span = Span(window.start / SAMPLE_RATE, (window.start + WINDOW_SAMPLES) / SAMPLE_RATE)
        channels = [
            self._classify_channel(source, index, samples, window.start - CONTEXT_SAMPLES)
            for source, block in window.blocks.items()
            for index, samples in enumerate(sanitize_samples(block).T.copy())
        ]
        programme = [channel for channel in channels if channel.history.is_main_programme]
        active_sources = {each.source for each in programme if each.content == "programme"}
        for channel in channels:
            if channel.history.is_main_programme:
                is_idle = bool(active_sources) and channel.source not in active_sources
                is_muted = channel.content == "tone" and is_idle
            elif channel.content in ("programme", "tone"):
                is_muted = bool(programme)
                if not is_muted:
                    spans.append_merged(channel.history.fallback_spans, span)
            else:
                is_muted = False
            if is_muted:
                channel.samples[:] = 0
                spans.append_merged(channel.history.muted_spans, span)
        sources = {each.source for each in channels if each.samples.any()} or {channels[0].source}
        samples = np.column_stack(
            [
                each.samples[CONTEXT_SAMPLES:-CONTEXT_SAMPLES]
                for each in channels
                if each.source in sources
            ]
        )
        return AudioWindow(window.start, downmix_to_mono(samples))

    def get_contents(self, source: AudioSource) -> list[ChannelContent]:
        """Return the content of each channel of `source`, over all windows."""
        return [self._get_content(history) for history in self._histories.get(source, ())]

    def find_analysed_spans(
        self, source: AudioSource, index: int, decoded: Iterable[Span]
    ) -> list[Span]:
        """Return the parts of `decoded` in which a channel was analysed."""
        history = self._histories[source][index]
        if self._get_content(history) != "programme":
            return []
        used: list[Span] = []
        unused: list[Span] = []
        for other in self._iter_histories():
            (used if self._get_content(other) == "programme" else unused).extend(
                other.fallback_spans
            )
        return spans.subtract_spans(
            decoded, [*history.muted_spans, *spans.subtract_spans(unused, used)]
        )

    def _classify_channel(
        self, source: AudioSource, index: int, samples: np.ndarray, first: int
    ) -> _ChannelWindow:
        """Mute the data and timecode in `samples`, which begin at the sample index `first`."""
        histories = self._histories[source]
        if index == len(histories):
            histories.append(_ChannelHistory(self._is_commentary(source)))
        history = histories[index]
        extent = Span(first / SAMPLE_RATE, (first + len(samples)) / SAMPLE_RATE)
        data_spans = (
            () if source.carriers else self._get_data_spans(ChannelId(source.stream, index))
        )
        muted = spans.clip_spans(
            data_spans[bisect_left(data_spans, extent.start_s, key=_END) :], extent
        )
        for start_s, end_s in muted:
            start, end = (round(time_s * SAMPLE_RATE) - first for time_s in (start_s, end_s))
            samples[start:end] = 0
            history.contents.add("data")
        content, timecode_range = classify_samples(samples)
        if timecode_range:
            samples[timecode_range] = 0
            edges = (timecode_range.start, timecode_range.stop)
            muted.append(Span(*((first + edge) / SAMPLE_RATE for edge in edges)))
        history.contents.add(content)
        inner = Span(
            extent.start_s + CONTEXT_SAMPLES / SAMPLE_RATE,
            extent.end_s - CONTEXT_SAMPLES / SAMPLE_RATE,
        )
        for span in spans.merge_spans(spans.clip_spans(muted, inner)):
            spans.append_merged(history.muted_spans, span)
        return _ChannelWindow(source, history, samples, content)

    def _get_content(self, history: _ChannelHistory) -> ChannelContent:
        content = min(history.contents, key=_PRECEDENCE.index)
        if content == "programme" and history.is_commentary:
            has_main = any(other.is_main_programme for other in self._iter_histories())
            return "commentary" if has_main else content
        return content

    def _iter_histories(self) -> Iterable[_ChannelHistory]:
        return (history for histories in self._histories.values() for history in histories)
