"""Dialogue queries and word lists in a search."""

import csv
from importlib import import_module

import pytest
from django.apps import apps
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.decoding.subtitles import Cue, SubtitleTrack
from analysis.speech import SpokenLine
from mediaindex.catalogue import dialogue
from mediaindex.dialogue import matching, transcripts
from mediaindex.dialogue.summary import DialogueSummary
from mediaindex.models import Line, WordList
from mediaindex.search import dialogue_filters
from tests.support.movies import add_movie
from tests.support.search import build_search, search_starts, search_titles

LINES = {
    "en": ["You bastards!", "My robot hand.", "Hands off the robotics.", "He was killed."],
    "fr": ["Elles sont tuées.", "Un robot."],
    "de": ["Die Häuser brennen."],
    "": ["Running late, or not."],
}


def add_speaking_movie(name, version, texts, language="en", shots=None):
    """Each text is in a shot of its own, and starts 0.5 s into it."""
    movie = add_movie(name, version, shots or [{}] * len(texts))
    cues = [Cue(2 * index + 0.5, 2 * index + 1.5, text) for index, text in enumerate(texts)]
    dialogue.store_embedded(movie, [SubtitleTrack(language, cues)])
    return movie


def find_texts(query):
    return sorted(Line.objects.filter(matching.match_query(query)).values_list("text", flat=True))


def test_query_syntax(version):
    for language, texts in LINES.items():
        add_speaking_movie(f"{language}a.mxf", version, texts, language)
    expected_texts = {
        "bastard": ["You bastards!"],
        '"bastard"': [],
        "kills": ["He was killed."],
        "killer": [],  # its German stem is "kill"
        "tuer": ["Elles sont tuées."],
        "tuees": ["Elles sont tuées."],
        "haus": ["Die Häuser brennen."],
        "run": ["Running late, or not."],
        '"robot hand"': ["My robot hand."],
        '"hand robot"': [],
        'my "robot hand': ["My robot hand."],
        '"rob* hand"': ["My robot hand."],
        "bast*": ["You bastards!"],
        "e*": ["Elles sont tuées."],
        "bastard OR killed": ["He was killed.", "You bastards!"],
        'robot "off the" OR un': ["Hands off the robotics.", "Un robot."],
        "late or": ["Running late, or not."],
        "OR": ["Running late, or not."],
        "*": [],
    }
    assert {query: find_texts(query) for query in expected_texts} == expected_texts


@settings(derandomize=True, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.text("aé東 \"'’\u02bc\\*&|!():<->~%OR", max_size=12))
def test_no_query_is_a_syntax_error(db, query):
    assert find_texts(query) == []


@pytest.mark.parametrize("limits", [{}, {"_MAX_LOOKED_UP": 0}, {"_MAX_HASHED": 0}])
def test_each_plan_gives_the_same_hits(version, threats, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(dialogue_filters, name, value)
    shots = [{"violence": 0.2}, {}, {"violence": 0.4}]
    add_speaking_movie("a.mxf", version, ["Bastard.", "Hello.", "Bastards."], shots=shots)
    assert search_starts(dialogue="bastard") == [4.5, 0.5]
    assert search_starts(none="threats", unit="shot") == [2]
    add_speaking_movie(
        "b.mxf", version, ["Hello.", "Hello.", "Knave."], shots=[{"violence": 0.9}, {}] * 2
    )
    assert search_starts(dialogue="knave", unit="segment") == [4]
    assert search_titles(dialogue="knave") == ["b"]
    assert search_starts(dialogue="bastard", unit="segment") == []


def test_a_hit_and_its_exports_have_the_lines_time(version, admin_client):
    movie = add_movie("a.mxf", version, [{}, {}])
    transcripts.append_lines(movie, "whisper", [SpokenLine(1.52, 2.4, "Robot hand", "en")], 0, None)

    def download(name):
        response = admin_client.get(f"/export/{name}/?dialogue=robots")
        return b"".join(response.streaming_content).decode("utf-8-sig")

    (hit,) = admin_client.get("/api/search/?dialogue=robots").json()["results"]
    assert (hit["start_s"], hit["end_s"], hit["timecode_in"]) == (1.52, 2.4, "10:00:01:13")
    assert (hit["dialogue"][0]["transcribed"], hit["dialogue"][0]["language"]) == (True, "en")
    (row,) = csv.DictReader(download("csv").splitlines())
    assert (row["timecode_in"], row["dialogue"]) == ("10:00:01:13", "Robot hand [transcribed]")
    assert "10:00:01:13 10:00:02:10" in download("edl")
    assert "00:00:01.520 --> 00:00:02.400" in download("vtt")
    page = admin_client.get("/?dialogue=robots").text
    assert "?t=1.520" in page
    assert "Transcribed automatically." in page


def test_a_word_list_is_searched_like_a_concept(version, threats):
    texts = ["I am killing you.", "You kill me.", "Bastards!", "I pricked it."]
    shots = [{"fire": 0.6}, {"fire": 0.9}, {}, {}]
    add_speaking_movie("rude.mxf", version, texts, shots=shots)
    add_speaking_movie("polite.mxf", version, ["Hello."])
    add_speaking_movie("french.mxf", version, ["Bastard."], "fr")
    add_movie("mute.mxf", version, [{}])

    assert search_starts(concept="threats") == [0.5, 4.5]
    assert search_starts(concept="threats,fire") == [0.5]
    assert search_starts(concept="threats", dialogue="am") == [0.5]
    assert search_starts(any="threats,fire") == [2, 0.5, 4.5]
    assert search_starts(concept="fire", none="threats") == [2]
    assert search_titles(none="threats") == ["polite"]
    assert search_titles(not_analysed="threats") == ["french", "mute"]
    search = build_search(concept="threats")
    assert search.coverage.not_analysed == {"threats": 2}
    assert [hit.violence for hit in search.get_page().hits] == [0.01, 0.01]

    threats.terms = "hello"
    threats.save()
    assert search_titles(concept="threats") == ["polite"]


def test_the_default_lists(version):
    WordList.objects.all().delete()
    import_module("mediaindex.migrations.0013_default_word_lists").add_default_word_lists(
        apps, None
    )
    texts = ["I’ll kill you!", "You bastards.", "He cocked his head.", "Time to kill. Dickens."]
    summary = DialogueSummary(add_speaking_movie("a.mxf", version, texts))
    assert {each.name: [line.text for line in lines] for each, lines in summary.marks} == {
        "threats": texts[:1],
        "strong-language": texts[1:2],
    }
    for word_list in WordList.objects.all():
        word_list.full_clean()


def test_an_unreadable_track_is_not_a_lack_of_subtitles(version):
    movie = add_movie("a.mxf", version, [{}])
    track = SubtitleTrack(name="Subtitle track 1 (dvb_teletext)", error_message="it is teletext")
    dialogue.store_embedded(movie, [track])
    coverage = build_search(dialogue="x").coverage
    assert (coverage.no_subtitles, coverage.unreadable_subtitles) == (0, 1)
    notice = "Subtitle track 1 (dvb_teletext) could not be read: it is teletext."
    assert notice in DialogueSummary(movie).notices
