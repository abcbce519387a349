"""A file's speech, packed into inputs of Whisper's fixed length."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.composition import create_decoder
from analysis.decoding.probe import probe_media
from analysis.decoding.windows import AudioWindow
from analysis.sources.source import SourceLike
from analysis.speech.voice import Utterance, iter_utterances

MAX_PASSAGE_S = 30

type Passage = list[Utterance]
"""Consecutive utterances that last at most `MAX_PASSAGE_S` without the pauses between them."""


def read_passages(
    source: SourceLike,
    audio_track_numbers: Sequence[int] = (),
    start_s: float = 0.0,
    report_position: Callable[[float], None] = lambda time_s: None,
) -> Iterator[Passage]:
    """Yield the speech from `start_s` on, in the mix of channels that indexing analyses."""
    info = probe_media(source, audio_track_numbers)
    decoder = create_decoder(
        source, info, decodes_video=False, heartbeat=lambda: report_position(start_s)
    )
    first_sample = round(start_s * SAMPLE_RATE)

    def iter_windows() -> Iterator[AudioWindow]:
        for window in decoder.iter_windowed():
            if isinstance(window, AudioWindow):
                report_position(window.time_s)
                skipped_count = max(0, first_sample - window.start)
                if skipped_count < len(window.samples):
                    yield AudioWindow(window.start + skipped_count, window.samples[skipped_count:])

    return pack_utterances(iter_utterances(iter_windows()))


def pack_utterances(utterances: Iterable[Utterance]) -> Iterator[Passage]:
    """Whisper's encoder costs the same for any input, so each is filled with speech."""
    passage: Passage = []
    for utterance in utterances:
        if get_duration_s(passage) + utterance.duration_s > MAX_PASSAGE_S:
            yield passage
            passage = []
        passage.append(utterance)
    if passage:
        yield passage


def get_duration_s(passage: Passage) -> float:
    return sum(utterance.duration_s for utterance in passage)
