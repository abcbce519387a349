"""Aligning the audio of several sources in windows of one length, from the movie's start."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from analysis.core.selection import AudioSource
from analysis.decoding.audio import SAMPLE_RATE, AudioChunk
from analysis.decoding.classify import CONTEXT_FRAMES, FRAME_SAMPLES

WINDOW_SAMPLES = 2 * SAMPLE_RATE
CONTEXT_SAMPLES = CONTEXT_FRAMES * FRAME_SAMPLES

# Timestamps jitter. A chunk with a smaller gap or overlap is treated as contiguous.
_JITTER_SAMPLES = SAMPLE_RATE // 25
# A burst is recognised and decoded only once the next one begins.
_LOOKAHEAD_SAMPLES = CONTEXT_SAMPLES + SAMPLE_RATE // 2
# How far one source may fall behind the others before it is taken to have stopped.
_MAX_LAG_SAMPLES = SAMPLE_RATE * 30


class AudioWindow(NamedTuple):
    start: int
    """In samples."""
    samples: np.ndarray

    @property
    def time_s(self) -> float:
        return self.start / SAMPLE_RATE


class AlignedWindow(NamedTuple):
    start: int
    blocks: dict[AudioSource, np.ndarray]
    """By source, for those with samples here: the window plus `CONTEXT_SAMPLES` on each side."""


class WindowAligner:
    """Takes chunks of each source, and yields every window that had audio once it is complete."""

    def __init__(self, expected_sources: Iterable[AudioSource]) -> None:
        self._buffers = defaultdict(
            _SourceBuffer, {each: _SourceBuffer() for each in expected_sources}
        )
        self._start = 0

    def add(self, audio: AudioChunk) -> Iterator[AlignedWindow]:
        self._buffers[audio.source].add(audio)
        ends = [buffer.end for buffer in self._buffers.values()]
        while self._start + WINDOW_SAMPLES + _LOOKAHEAD_SAMPLES <= max(
            min(ends), max(ends) - _MAX_LAG_SAMPLES
        ):
            yield from self._pop_window()

    def flush(self) -> Iterator[AlignedWindow]:
        while any(buffer.end > self._start for buffer in self._buffers.values()):
            yield from self._pop_window()

    def _pop_window(self) -> Iterator[AlignedWindow]:
        start, self._start = self._start, self._start + WINDOW_SAMPLES
        taken = ((source, buffer.pop_block(start)) for source, buffer in self._buffers.items())
        if blocks := {source: block for source, block in taken if block is not None}:
            yield AlignedWindow(start, blocks)


class _SourceBuffer:
    """The chunks of one source that later windows need, each with its first sample's index."""

    def __init__(self) -> None:
        self._chunks: deque[tuple[int, np.ndarray]] = deque()
        self.end = 0

    def add(self, audio: AudioChunk) -> None:
        start = round(audio.time_s * SAMPLE_RATE)
        if self._chunks and abs(start - self.end) <= _JITTER_SAMPLES:
            start = self.end
        self._chunks.append((start, audio.samples))
        self.end = start + len(audio.samples)

    def pop_block(self, start: int) -> np.ndarray | None:
        """Return the window at `start` with its context, zero in gaps; None if it is all gap."""
        first, end = start - CONTEXT_SAMPLES, start + WINDOW_SAMPLES + CONTEXT_SAMPLES
        while self._chunks and self._chunks[0][0] + len(self._chunks[0][1]) <= first:
            self._chunks.popleft()
        chunks = list(takewhile(lambda chunk: chunk[0] < end, self._chunks))
        channel_counts = [
            samples.shape[1]
            for chunk_start, samples in chunks
            if max(chunk_start, start) < min(chunk_start + len(samples), start + WINDOW_SAMPLES)
        ]
        if not channel_counts:
            return None
        block = np.zeros((end - first, max(channel_counts)), np.float32)
        for chunk_start, samples in chunks:
            used = samples[max(0, first - chunk_start) : end - chunk_start, : block.shape[1]]
            block[max(0, chunk_start - first) :][: len(used), : used.shape[1]] = used
        return block
