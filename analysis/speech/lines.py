"""Grouping timed words into lines like a subtitle's, and rejecting lines that were not spoken."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from analysis.speech import SpokenLine

MAX_LINE_CHARACTERS = 84
"""Two rows of a subtitle."""

_MAX_PAUSE_S = 1.0
_MIN_LINE_S = 0.3
_MIN_MEAN_PROBABILITY = 0.3
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|St|[A-HJ-Z])\.$")
_SENTENCE_END = re.compile(r"[.?!…。？！؟।]\W*$")  # noqa: RUF001
_CLAUSE_END = re.compile(r"[,;:，、،]$")  # noqa: RUF001


class Word(NamedTuple):
    start_s: float
    end_s: float
    text: str
    """With its punctuation, and with a leading space in languages that have spaces."""
    probability: float


def build_lines(words: Sequence[Word], language: str) -> list[SpokenLine]:
    groups = (group for sentence in _split_sentences(words) for group in _wrap_sentence(sentence))
    return [
        SpokenLine(
            round(group[0].start_s, 3),
            round(max(group[-1].end_s, group[0].start_s + _MIN_LINE_S), 3),
            _join_words(group),
            language,
        )
        for group in groups
        if fmean(word.probability for word in group) >= _MIN_MEAN_PROBABILITY
    ]


def _split_sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for index, (previous, word) in enumerate(pairwise(words), 1):
        is_end = _SENTENCE_END.search(previous.text) and not _ABBREVIATION.search(previous.text)
        if is_end or word.start_s - previous.end_s > _MAX_PAUSE_S:
            yield words[first:index]
            first = index
    if words:
        yield words[first:]


def _wrap_sentence(words: Sequence[Word]) -> list[Sequence[Word]]:
    """Split a long sentence near its middle, preferring the end of a clause and then a pause."""
    if len(words) == 1 or len(_join_words(words)) <= MAX_LINE_CHARACTERS:
        return [words]

    def rate_break(index: int) -> float:
        previous = words[index - 1]
        imbalance = abs(2 * index / len(words) - 1)
        pause_s = words[index].start_s - previous.end_s
        return bool(_CLAUSE_END.search(previous.text)) + pause_s - 1.5 * imbalance

    index = max(range(1, len(words)), key=rate_break)
    return _wrap_sentence(words[:index]) + _wrap_sentence(words[index:])


def _join_words(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()
