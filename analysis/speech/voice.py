"""Voice activity detection on a stream of audio, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from faster_whisper.vad import get_vad_model

from analysis.core import spans
from analysis.core.spans import Span
from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.windows import AudioWindow

MAX_UTTERANCE_S = 28
PADDING_S = 0.4

_BLOCK_SAMPLES = 120 * SAMPLE_RATE
# Speech that ends this close to the end of a block may continue in the next.
_OPEN_END_SAMPLES = SAMPLE_RATE
_FRAME_SAMPLES = 512
_FRAME_S = _FRAME_SAMPLES / SAMPLE_RATE
# After long music, Silero's recurrent state misses speech. Resetting it this often finds half as
# much again of the speech under music, for the same false alarms.
_RESET_SAMPLES = 4 * SAMPLE_RATE
# A run of frames over `_EDGE_PROBABILITY` is speech if it peaks at `_SURE_PROBABILITY`, or at
# `_LIKELY_PROBABILITY` within `_DIALOGUE_GAP_S` of such a run.
_EDGE_PROBABILITY, _LIKELY_PROBABILITY, _SURE_PROBABILITY = 0.2, 0.35, 0.7
_DIALOGUE_GAP_S = 3.0
_MAX_DIP_S, _MIN_RUN_S = 0.3, 0.15


class Utterance(NamedTuple):
    """Continuous speech, with up to `PADDING_S` on each side."""

    start_s: float
    samples: np.ndarray

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


def iter_utterances(windows: Iterable[AudioWindow]) -> Iterator[Utterance]:
    """Yield the speech in `windows`, which are in time order and may have gaps."""
    start = end = 0
    pending: list[np.ndarray] = []
    for window in windows:
        if window.start != end:
            yield from _find_utterances(start, pending)
            start, pending = window.start, []
        pending.append(window.samples)
        end = window.start + len(window.samples)
        if end - start >= _BLOCK_SAMPLES:
            utterances, next_start = _find_utterances(start, pending), end - _OPEN_END_SAMPLES
            if utterances and utterances[-1].end_s * SAMPLE_RATE > next_start:
                next_start = round(utterances.pop().start_s * SAMPLE_RATE)
            yield from utterances
            start, pending = next_start, [np.concatenate(pending)[next_start - start :]]
    yield from _find_utterances(start, pending)


def _find_utterances(start: int, blocks: list[np.ndarray]) -> list[Utterance]:
    """`blocks` are consecutive, from the sample index `start`."""
    if not blocks or not (samples := np.concatenate(blocks)).any():
        return []
    probabilities = _measure_probabilities(samples)
    padded = (Span(max(0, a - PADDING_S), b + PADDING_S) for a, b in _find_runs(probabilities))
    edges = (
        (round(start_s * SAMPLE_RATE), round(end_s * SAMPLE_RATE))
        for span in spans.merge_spans(padded)
        for start_s, end_s in _split_span(span, probabilities)
    )
    # Copies, since a view would keep the whole block in memory.
    return [Utterance((start + a) / SAMPLE_RATE, samples[a:b].copy()) for a, b in edges]


def _measure_probabilities(samples: np.ndarray) -> np.ndarray:
    """Return the probability of speech in each frame."""
    padded = np.pad(samples, (0, -len(samples) % _RESET_SAMPLES))
    rows = [get_vad_model()(row).ravel() for row in padded.reshape(-1, _RESET_SAMPLES)]
    return np.concatenate(rows)[: len(samples) // _FRAME_SAMPLES]


def _find_runs(probabilities: np.ndarray) -> list[Span]:
    indices = np.flatnonzero(probabilities >= _EDGE_PROBABILITY).tolist()
    frames = (Span(index * _FRAME_S, (index + 1) * _FRAME_S) for index in indices)
    peaks = {
        run: probabilities[round(run.start_s / _FRAME_S) : round(run.end_s / _FRAME_S)].max()
        for run in spans.merge_spans(frames, _MAX_DIP_S)
        if run.duration_s >= _MIN_RUN_S
    }
    dialogue = [
        Span(run.start_s - _DIALOGUE_GAP_S, run.end_s + _DIALOGUE_GAP_S)
        for run, peak in peaks.items()
        if peak >= _SURE_PROBABILITY
    ]
    return [
        run
        for run, peak in peaks.items()
        if peak >= _LIKELY_PROBABILITY and spans.clip_spans(dialogue, run)
    ]


def _split_span(span: Span, probabilities: np.ndarray) -> Iterator[Span]:
    """Cut `span` into parts of up to `MAX_UTTERANCE_S`, where speech is least likely."""
    start_s, end_s = span.start_s, min(span.end_s, len(probabilities) * _FRAME_S)
    while end_s - start_s > MAX_UTTERANCE_S:
        first, last = (int((start_s + part * MAX_UTTERANCE_S) / _FRAME_S) for part in (0.5, 1))
        cut_s = (first + int(probabilities[first:last].argmin())) * _FRAME_S
        yield Span(start_s, cut_s)
        start_s = cut_s
    yield Span(start_s, end_s)
