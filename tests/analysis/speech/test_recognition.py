"""Voice activity detection and the smallest Whisper, on synthetic speech."""

import numpy as np
import pytest

from analysis.core.errors import WeightsError
from analysis.decoding.windows import AudioWindow
from analysis.speech.passages import read_passages
from analysis.speech.recogniser import Recogniser
from analysis.speech.voice import MAX_UTTERANCE_S, iter_utterances
from tests.support.speech import synthesise_speech, write_speech

# The second crosses the end of the detector's first block.
SENTENCES = {3: "Please open the window.", 119: "The children are playing in the garden."}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_speech(tmp_path_factory.mktemp("speech") / "a.wav", 125, SENTENCES)


def test_lines_have_their_text_language_and_time_in_the_movie(recording, caplog):
    (passage,) = read_passages(recording)
    assert len(passage) == len(SENTENCES)
    recogniser = Recogniser("tiny", device="cuda:63")
    assert "Transcribing on the CPU, since CUDA fails" in caplog.text
    lines = recogniser.transcribe_passage(passage)
    assert [(line.text, line.language) for line in lines] == [(s, "en") for s in SENTENCES.values()]
    assert [line.start_s for line in lines] == pytest.approx(list(SENTENCES), abs=0.4)


def test_reading_resumes_after_a_time(recording):
    ((utterance,),) = read_passages(recording, start_s=100.3)
    assert utterance.start_s == pytest.approx(119, abs=0.4)
    assert list(read_passages(recording, start_s=utterance.end_s)) == []


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(WeightsError, match="openai/whisper-base must hold"):
        Recogniser("base", tmp_path)
    with pytest.raises(WeightsError, match=r"lacks config\.json"):
        Recogniser(str(tmp_path))


def test_unbroken_speech_is_cut_to_fit_the_model():
    samples = np.tile(synthesise_speech("and then another one and then")[2400:-2400], 25)
    utterances = list(iter_utterances([AudioWindow(0, samples)]))
    assert len(utterances) > 1
    assert max(each.duration_s for each in utterances) <= MAX_UTTERANCE_S
    assert sum(len(each.samples) for each in utterances) == pytest.approx(len(samples), rel=0.01)
