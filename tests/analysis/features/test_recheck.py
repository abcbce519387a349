"""Which features of the earlier decoder are kept, and which movies are indexed again."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from analysis.core.selection import describe_streams
from analysis.core.series import Series
from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from analysis.playback import recheck
from analysis.playback.recheck import verify_features
from tests.support.broadcast import (
    SILENCE,
    make_ac3_bursts,
    make_ambience,
    make_ltc,
    make_programme,
    make_tone,
    write_tracks,
)
from tests.support.media import run_ffmpeg
from tests.support.numbered import MPEG2, build_legacy_features, write_numbered

AMBIENCE, PROGRAMME = make_ambience(), make_programme()


def verify_file(path, features, audio_track_numbers=()):
    return verify_features(path, features, audio_track_numbers, lambda: None)


@pytest.mark.parametrize(
    ("tracks", "chosen_streams", "is_kept"),
    [
        ([[AMBIENCE, PROGRAMME]], [0], True),
        ([[PROGRAMME], [SILENCE], [make_tone()], [make_ltc()]], [0, 1], True),
        ([[AMBIENCE], [AMBIENCE], [PROGRAMME]], [0, 1], False),
        ([[PROGRAMME, make_ltc()]], [0], False),
        ([[make_tone()], [make_tone()], [PROGRAMME]], [0, 1], False),
        ([make_ac3_bursts(PROGRAMME)], [0], False),
        ([[SILENCE]], [0], False),
    ],
    ids=["stereo", "unused-tracks", "centre", "ltc", "tone", "bursts", "silence"],
)
def test_features_are_kept_only_if_they_are_of_the_programme(
    tmp_path, tracks, chosen_streams, is_kept
):
    path = write_tracks(tmp_path / "a.mov", tracks)
    assert bool(verify_file(path, build_legacy_features(path, chosen_streams))) == is_kept


def test_named_tracks_stay_as_they_are(tmp_path):
    path = write_tracks(tmp_path / "a.mov", [[AMBIENCE], [PROGRAMME]])
    assert verify_file(path, build_legacy_features(path, [0]), [1]).audio_streams == [0]


def test_a_long_movie_is_verified_from_excerpts(tmp_path, monkeypatch):
    monkeypatch.setattr(recheck, "_classify_whole_audio", lambda *args: None)
    ordinary = np.tile(AMBIENCE, 15)
    path = write_tracks(tmp_path / "a.wav", [[ordinary]], "-ar", 16_000)
    selection = verify_file(path, build_legacy_features(path, [0]))
    assert describe_streams(selection.to_report()) == ["Analysed sound track 1."]

    # Timecode between the evenly spaced excerpts is found by its steady stored loudness.
    ordinary[11 * 48_000 : 15 * 48_000] = make_ltc()[: 4 * 48_000]
    path = write_tracks(tmp_path / "b.wav", [[ordinary]], "-ar", 16_000)
    levels_db = 10 * np.log10(np.square(ordinary).reshape(-1, 24_000).mean(axis=1))
    loudness_db = Series(np.arange(len(levels_db)) / 2 + 0.25, levels_db)
    assert (
        verify_file(path, replace(build_legacy_features(path, [0]), loudness_db=loudness_db))
        is None
    )


def test_a_wrong_timecode_or_duration_is_found(tmp_path):
    path = write_numbered(tmp_path / "a.mov", 50, "-an", "-timecode", "10:00:00:12")
    features = build_legacy_features(path, [])
    assert describe_streams(verify_file(path, features).to_report()) == [
        "Analysed picture track 1."
    ]
    info = replace(features.info, timecode=Timecode(Fraction(25), 900_006))
    assert verify_file(path, replace(features, info=info)) is None
    assert verify_file(path, replace(features, duration_s=1.0)) is None


def test_a_transport_stream_that_was_read_in_part_is_found(tmp_path):
    path = write_numbered(tmp_path / "a.ts", 50, *MPEG2)
    features = build_legacy_features(path, [1])
    assert verify_file(path, features).audio_streams == [1]
    with path.open("ab") as file:
        file.write(
            run_ffmpeg("-i", path, "-c", "copy", "-mpegts_start_pid", 512, "-f", "mpegts", "-")
        )
    assert verify_file(path, replace(features, audio_spans=[Span(0, 2)])) is None
