"""Reading, correcting and exporting lines, and editing word lists."""

import pytest
import webvtt

from analysis.decoding.subtitles import Cue, SubtitleTrack
from analysis.decoding.subtitles.subrip import parse_subtitles
from analysis.speech import SpokenLine
from mediaindex.catalogue import dialogue, movies
from mediaindex.dialogue import transcripts
from mediaindex.models import Line, LineCorrection, User
from mediaindex.purging import erasure
from mediaindex.purging.targets import PurgeTarget
from tests.support.movies import add_movie, build_features, score_movie
from tests.support.search import search_starts

CUES = [Cue(0.5, 1.5, "You custard."), Cue(2.25, 3, "1 < 2 & so on")]


@pytest.fixture
def movie(version, threats):
    movie = add_movie("a.mxf", version, [{}, {}])
    dialogue.store_embedded(movie, [SubtitleTrack("en", CUES)])
    return movie


def correct_line(client, previous_text, text):
    line = Line.objects.earliest("start_s")
    body = {"text": text, "previous_text": previous_text}
    return client.post(f"/api/lines/{line.id}/correct/", body, "application/json")


def test_a_correction_is_searched_marked_and_reported(movie, admin_client):
    assert "Threats:</strong> none found" in admin_client.get(f"/films/{movie.id}/report/").text
    line = correct_line(admin_client, "You custard.", " You\nbastard. ").json()
    assert (line["text"], line["correction"]["reviewer"]) == ("You bastard.", "admin")
    assert (search_starts(dialogue="custard"), search_starts(concept="threats")) == ([], [0.5])
    (marked,) = admin_client.get(f"/api/movies/{movie.id}/dialogue/").json()["marks"]
    assert (marked["name"], marked["lines"]) == ("threats", [line])
    report = admin_client.get(f"/films/{movie.id}/report/").text
    assert all(text in report for text in ("10:00:00:12", "You bastard.", "Corrected by admin"))

    stale = correct_line(admin_client, "You custard.", "You mustard.")
    assert (stale.status_code, "You bastard." in stale.json()["detail"]) == (409, True)
    assert correct_line(admin_client, "You bastard.", "You custard.").json()["correction"] is None
    assert (
        admin_client.get(f"/api/movies/{movie.id}/dialogue/").json()["unmatched_corrections"] == []
    )


def test_a_correction_outlives_its_line(movie, version, admin_client):
    correct_line(admin_client, "You custard.", "You bastard.")
    movies.replace_decoded_data(movie, build_features(2), 1)
    score_movie(movie, version, [{}, {}])
    assert search_starts(dialogue="bastard") == [0.5]
    dialogue.store_embedded(movie, [SubtitleTrack("en", [Cue(0.6, 1.5, "You custard.")])])
    assert search_starts(dialogue="bastard") == [0.6]

    dialogue.store_embedded(movie, [SubtitleTrack("en", [Cue(0.5, 1.5, "New text.")])])
    summary = admin_client.get(f"/api/movies/{movie.id}/dialogue/").json()
    assert [each["text"] for each in summary["unmatched_corrections"]] == ["You bastard."]
    erasure.purge_target(PurgeTarget.from_movie(movie), "admin")
    assert not LineCorrection.objects.exists()


def test_exports_hold_the_corrected_lines(version, admin_client):
    movie = add_movie("a.mxf", version, [{}, {}])
    lines = [SpokenLine(*cue, "en") for cue in CUES]
    transcript = transcripts.append_lines(movie, "openai/whisper-small", lines, 0, None)
    srt = admin_client.get(f"/api/subtitles/{transcript.id}/export/srt/")
    assert 'filename="a.en.transcript.srt"' in srt["Content-Disposition"]
    assert parse_subtitles(srt.getvalue().decode()) == CUES

    correct_line(admin_client, "You custard.", "")
    vtt = admin_client.get(f"/api/subtitles/{transcript.id}/export/vtt/").getvalue().decode()
    assert "NOTE Transcribed automatically by openai/whisper-small" in vtt
    assert "1 &lt; 2 &amp; so on" in vtt
    assert [(cue.start, cue.text) for cue in webvtt.from_string(vtt)] == [
        ("00:00:02.250", "1 < 2 & so on")
    ]


def test_a_viewer_can_only_read(movie, threats, client):
    client.force_login(User.objects.create_user("viewer"))
    lines = client.get(f"/api/subtitles/{movie.subtitles.get().id}/lines/?dialogue=custards").json()
    assert [line["text"] for line in lines] == ["You custard."]
    assert correct_line(client, "You custard.", "No.").status_code == 403
    assert client.delete(f"/api/word-lists/{threats.id}/").status_code == 403
    movie.locations.all().delete()
    assert client.get(f"/api/subtitles/{lines[0]['subtitles']}/lines/").status_code == 404


def test_an_admin_edits_word_lists(movie, admin_client):
    fields = {
        "name": "puddings",
        "label": "Puddings",
        "language": "",
        "terms": "trifle\r\ncustards",
    }
    for invalid, cause in (({"name": "fire"}, "already a concept"), ({"terms": "*"}, "not a word")):
        response = admin_client.post("/api/word-lists/", fields | invalid, "application/json")
        assert (response.status_code, cause in response.text) == (400, True)
    assert admin_client.post("/admin/mediaindex/wordlist/add/", fields).status_code == 302
    assert search_starts(concept="puddings") == [0.5]
