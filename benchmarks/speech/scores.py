"""Word error rate, and the agreement of line starts with subtitles."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import jiwer
from transformers.models.whisper.english_normalizer import BasicTextNormalizer

from analysis.decoding.subtitles import Cue
from analysis.speech import SpokenLine

MAX_START_ERROR_S = 1.0

_normalise_text = BasicTextNormalizer()


class StartAgreement(NamedTuple):
    """Whether each line starts within `MAX_START_ERROR_S` of the subtitle with its first word."""

    same_first_word: list[bool]
    """The lines whose first word is also that subtitle's first."""
    all_matched: list[bool]
    """Also those that begin midway through a subtitle, which can't start with it."""


def split_words(text: str) -> list[str]:
    """Lower case, without punctuation or bracketed remarks. "Don't" stays one word."""
    return _normalise_text(re.sub(r"(?<=\w)['’](?=\w)", "", text)).split()


def measure_error_rate(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    expected, actual = (
        [" ".join(split_words(text)) for text in texts] for texts in (references, hypotheses)
    )
    return jiwer.wer(expected, actual)


def compare_starts(cues: Sequence[Cue], lines: Sequence[SpokenLine]) -> StartAgreement:
    """Pair lines and subtitles by aligning their words, without regard to time."""
    expected, actual = (
        [(word, rank, item) for item in items for rank, word in enumerate(split_words(item.text))]
        for items in (cues, lines)
    )
    reference, hypothesis = (" ".join(word for word, _, _ in words) for words in (expected, actual))
    agreement, seen_lines = StartAgreement([], []), set()
    for chunk in jiwer.process_words(reference, hypothesis).alignments[0]:
        if chunk.type != "equal":
            continue
        for (_, cue_rank, cue), (_, line_rank, line) in zip(
            expected[chunk.ref_start_idx : chunk.ref_end_idx],
            actual[chunk.hyp_start_idx : chunk.hyp_end_idx],
            strict=True,
        ):
            if line not in seen_lines:
                seen_lines.add(line)
                is_close = abs(line.start_s - cue.start_s) <= MAX_START_ERROR_S
                agreement.all_matched.append(is_close)
                if cue_rank == line_rank == 0:
                    agreement.same_first_word.append(is_close)
    return agreement
