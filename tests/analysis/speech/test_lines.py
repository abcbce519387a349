import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.decoding.audio import SAMPLE_RATE
from analysis.speech.lines import MAX_LINE_CHARACTERS, Word, build_lines
from analysis.speech.passages import MAX_PASSAGE_S, get_duration_s, pack_utterances
from analysis.speech.voice import MAX_UTTERANCE_S, Utterance


def time_words(text, start_s=0.0, probability=0.9):
    return [
        Word(start_s + index / 4, start_s + (index + 1) / 4, f" {word}", probability)
        for index, word in enumerate(text.split())
    ]


def test_lines_end_at_sentences_and_pauses():
    words = time_words("Mr. Smith? It is I. Come") + time_words("in", 5) + time_words("uh", 9, 0.1)
    assert [line[:3] for line in build_lines(words, "en")] == [
        (0, 0.5, "Mr. Smith?"),
        (0.5, 1.25, "It is I."),
        (1.25, 1.55, "Come"),
        (5, 5.3, "in"),
    ]


def test_a_long_sentence_is_split_at_a_clause():
    first, second = "When the night is over and the sun is up,", "we will " + "go " * 14 + "home."
    lines = build_lines(time_words(f"{first} {second}"), "en")
    assert [line.text for line in lines] == [first, second]


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.from_regex(r"\A[a-z]{1,12}[,.]?\Z"), max_size=80))
def test_lines_keep_every_word_in_order(words):
    lines = build_lines(time_words(" ".join(words)), "en")
    assert " ".join(line.text for line in lines).split() == words
    assert all(len(line.text) <= MAX_LINE_CHARACTERS for line in lines)


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.integers(1, MAX_UTTERANCE_S), max_size=12))
def test_passages_hold_every_utterance_and_fit_the_model(durations_s):
    utterances = [
        Utterance(60 * index, np.zeros(duration_s * SAMPLE_RATE, bool))
        for index, duration_s in enumerate(durations_s)
    ]
    passages = list(pack_utterances(utterances))
    assert [each.start_s for passage in passages for each in passage] == [
        each.start_s for each in utterances
    ]
    assert all(0 < get_duration_s(passage) <= MAX_PASSAGE_S for passage in passages)
