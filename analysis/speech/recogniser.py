"""Whisper on one passage: its language, its words and their times in the movie."""

from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import StorageView
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

from analysis.speech import SpokenLine
from analysis.speech.conversion import ensure_converted, locate_model
from analysis.speech.lines import Word, build_lines
from analysis.speech.passages import Passage, get_duration_s
from analysis.speech.runtime import load_whisper, translate_device_errors
from analysis.speech.voice import PADDING_S

_BEAM_SIZE = 1
# Text that compresses better than this is a loop.
_MAX_COMPRESSION_RATIO = 2.4
# A passage that fails two of these three is not speech, but screams, grunts or music.
_MIN_LOG_PROBABILITY = -1.0
_MAX_NO_SPEECH_PROBABILITY = 0.35
_MIN_LANGUAGE_PROBABILITY = 0.5
# Faster than any speech, so that a loop ends early.
_MAX_TOKENS_PER_S = 15
# A passage leaves the movie's main language only at this probability.
_LANGUAGE_SWITCH_PROBABILITY = 0.8
_MIN_SKIPPED_S = 2.0
# Alignment adds the pause before a word to the word, so only its end is reliable.
_MAX_WORD_S = 1.0
_WORD_ANCHOR_S = 0.15
_OPENING_MARKS = frozenset("¿¡«“„「")


class Recogniser:
    """Holds the loaded model, so reuse one instance for many files."""

    def __init__(self, model: str, weights_dir: Path | None = None, device: str = "auto") -> None:
        self._whisper = load_whisper(ensure_converted(locate_model(model, weights_dir)), device)

    def transcribe_passage(self, passage: Passage, main_language: str = "") -> list[SpokenLine]:
        """`main_language` is that of most of the movie's earlier text, if there is any."""
        with translate_device_errors(self._whisper):
            words, language = self._recognise_words(passage, main_language)
        lines = build_lines(words, language)
        # Whisper may end its text at a change of speaker or scene.
        skipped = [each for each in passage[1:] if lines and each.start_s >= words[-1].end_s]
        if get_duration_s(skipped) >= _MIN_SKIPPED_S:
            lines += self.transcribe_passage(skipped, language)
        return lines

    def _recognise_words(self, passage: Passage, main_language: str) -> tuple[list[Word], str]:
        whisper = self._whisper
        samples = np.concatenate([utterance.samples for utterance in passage])
        frame_count = len(samples) // whisper.feature_extractor.hop_length
        padding = whisper.feature_extractor.n_samples - len(samples)
        encoded = whisper.encode(pad_or_trim(whisper.feature_extractor(samples, padding)))
        language, language_probability = self._detect_language(encoded)
        if main_language and language_probability < _LANGUAGE_SWITCH_PROBABILITY:
            language = main_language
        tokenizer = Tokenizer(
            whisper.hf_tokenizer, whisper.model.is_multilingual, "transcribe", language
        )
        tokens, doubt_count = self._generate_tokens(encoded, tokenizer, get_duration_s(passage))
        doubt_count += language_probability < _MIN_LANGUAGE_PROBABILITY
        if not tokens or doubt_count > 1:
            return [], language
        (aligned,) = whisper.find_alignment(tokenizer, [tokens], encoded, frame_count)
        return _to_movie_words(aligned, passage), language

    def _detect_language(self, encoded: StorageView) -> tuple[str, float]:
        if not self._whisper.model.is_multilingual:
            return "en", 1.0
        token, probability = self._whisper.model.detect_language(encoded)[0][0]
        return token.strip("<|>"), probability

    def _generate_tokens(
        self, encoded: StorageView, tokenizer: Tokenizer, duration_s: float
    ) -> tuple[list[int], int]:
        """Return the text's tokens, and how many of two tests suggest that it was not spoken."""
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        # CTranslate2 generates at most half of `max_length` tokens.
        max_length = 2 * (len(prompt) + round(_MAX_TOKENS_PER_S * (duration_s + 1)))
        for no_repeat_ngram_size in (0, 3):
            (result,) = self._whisper.model.generate(
                encoded,
                [prompt],
                beam_size=_BEAM_SIZE,
                max_length=min(max_length, self._whisper.max_length),
                no_repeat_ngram_size=no_repeat_ngram_size,
                suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
                return_scores=True,
                return_no_speech_prob=True,
            )
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            if get_compression_ratio(tokenizer.decode(tokens)) <= _MAX_COMPRESSION_RATIO:
                break
        is_improbable = result.scores[0] < _MIN_LOG_PROBABILITY
        return tokens, is_improbable + (result.no_speech_prob > _MAX_NO_SPEECH_PROBABILITY)


def _to_movie_words(aligned: list[dict[str, Any]], passage: Passage) -> list[Word]:
    """Move each word into its utterance, and attach punctuation to the word that it belongs to."""
    offsets_s = list(accumulate((utterance.duration_s for utterance in passage[:-1]), initial=0.0))
    words: list[Word] = []
    opening = ""
    for item in aligned:
        text, start_s, end_s = item["word"], float(item["start"]), float(item["end"])
        if not any(map(str.isalnum, text)):
            if words and not opening and text.strip() not in _OPENING_MARKS:
                words[-1] = words[-1]._replace(text=words[-1].text + text)
            else:
                opening += text
            continue
        index = bisect_right(offsets_s, max((start_s + end_s) / 2, end_s - _WORD_ANCHOR_S)) - 1
        utterance, shift_s = passage[index], passage[index].start_s - offsets_s[index]
        end_s = min(end_s + shift_s, utterance.end_s)
        start_s = max(start_s + shift_s, end_s - _MAX_WORD_S, utterance.start_s + PADDING_S / 2)
        words.append(Word(min(start_s, end_s), end_s, opening + text, float(item["probability"])))
        opening = ""
    if words and opening:
        words[-1] = words[-1]._replace(text=words[-1].text + opening)
    return words
