"""Text and dialogue search from the command line, with real encoders."""

import pytest

from tests.support.media import run_ffmpeg
from tests.support.speech import write_speech


def test_descriptions_and_dialogue_with_no_server_running(installation):
    media = installation.directory / "films"
    media.mkdir()
    subtitle_path = installation.directory / "inside.srt"
    subtitle_path.write_text("1\n00:00:00,500 --> 00:00:01,500\nCall the fire brigade!\n")
    for colour, subtitles in (("red", ("-i", subtitle_path)), ("blue", ())):
        run_ffmpeg(
            "-f", "lavfi", "-i", f"color={colour}:s=160x90:d=2", *subtitles, media / f"{colour}.mkv"
        )
    write_speech(media / "radio.wav", 5, {2: "Please open the window."})
    installation.run_checked("ingest", media, "--wait", MEDIAINDEX_SPEECH_MODEL="tiny")
    (hit,) = installation.run_json("search", "--dialogue", "windows")
    assert (hit["title"], hit["dialogue"][0]["transcribed"]) == ("radio", True)
    assert hit["start_s"] == pytest.approx(2, abs=0.4)

    hits = installation.run_json("search", "a plain blue background")
    assert [(hit["title"], hit["unit"]) for hit in hits] == [("blue", "shot"), ("red", "shot")]

    (media / "blue.en.srt").write_text(subtitle_path.read_text().replace("fire", "sea"))
    assert installation.run("ingest", media, "--wait").returncode == 0
    hits = installation.run_json("search", "--dialogue", "BRIGADE")
    assert {hit["title"]: hit["dialogue"][0]["text"] for hit in hits} == {
        "red": "Call the fire brigade!",
        "blue": "Call the sea brigade!",
    }
