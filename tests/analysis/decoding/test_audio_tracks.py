"""Which channels of a master are analysed and played."""

from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import pytest

from analysis.core.selection import describe_streams
from analysis.decoding.audio import AudioChunk, downmix_to_mono
from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from analysis.features.record import Features
from analysis.playback.chunk_encoder import ChunkEncoder
from tests.support import broadcast
from tests.support.broadcast import (
    BANG_S,
    DURATION_S,
    SILENCE,
    TIMES_S,
    make_ac3_bursts,
    make_ambience,
    make_dolby_e_bursts,
    make_ltc,
    make_programme,
    make_tone,
    pack_bursts,
    write_tracks,
)
from tests.support.media import decode_chunk_audio
from tests.support.numbered import probe_features

AMBIENCE, PROGRAMME, TONE, LTC = make_ambience(), make_programme(), make_tone(), make_ltc()
WHOLE = [pytest.approx((0, DURATION_S), abs=0.1)]
LOUD_RMS = 0.03


def find_loud_cells_s(samples):
    """Return the start of each half second of `samples` that is far louder than the ambience."""
    cells = samples.reshape(2 * DURATION_S, -1)
    return (np.flatnonzero(np.sqrt(np.square(cells).mean(axis=1)) > LOUD_RMS) / 2).tolist()


class AnalysedMaster:
    def __init__(self, path, audio_track_numbers=()):
        self.path, self.windows = path, []
        features = probe_features(
            path, sound_tracks=audio_track_numbers, on_window=self.windows.append
        )
        self.features = Features.from_bytes(features.to_bytes())
        self.report = self.features.selection.to_report()
        self.contents = [row["content"] for row in self.report["sound"] for _ in row["channels"]]

    @property
    def analysed_bangs_s(self):
        return find_loud_cells_s(np.concatenate([each.samples for each in self.windows[:3]]))

    @cached_property
    def played(self):
        with closing(ChunkEncoder(self.path, self.features)) as encoder:
            chunks = {number: encoder.encode_chunk(number) for number in (1, 2, 0)}
        return np.concatenate([decode_chunk_audio(chunks[number]) for number in range(3)])

    @property
    def played_bangs_s(self):
        """For the left and the right side."""
        return [find_loud_cells_s(side) for side in self.played.T]


@pytest.mark.parametrize(("name", "is_split"), [("a.mxf", True), ("a.mov", True), ("a.wav", False)])
def test_the_centre_of_5_1_is_analysed_and_played_on_both_sides(tmp_path, name, is_split):
    channels = [AMBIENCE, make_ambience(2), PROGRAMME, SILENCE, SILENCE, SILENCE]
    tracks = [[channel] for channel in channels] if is_split else [channels]
    master = AnalysedMaster(write_tracks(tmp_path / name, tracks))
    assert master.contents == ["programme"] * 3 + ["silence"] * 3
    assert master.analysed_bangs_s == [BANG_S]
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


def test_a_track_with_a_single_event_is_analysed(tmp_path):
    bang = PROGRAMME * (np.abs(TIMES_S - BANG_S - 0.25) < 0.15)
    tracks = [[AMBIENCE, AMBIENCE], [SILENCE, SILENCE], [bang, bang]]
    master = AnalysedMaster(write_tracks(tmp_path / "a.mkv", tracks, codec="flac"))
    assert master.analysed_bangs_s == [BANG_S]
    assert master.features.selection.audio_streams == [0, 2]
    assert describe_streams(master.report) == [
        "Analysed sound tracks 1, 3.",
        "Skipped sound track 2: silent throughout.",
    ]


@pytest.mark.parametrize(
    ("signal", "content", "codec"),
    [
        (TONE, "tone", "pcm_s24le"),
        (make_tone(440) * (TIMES_S % 3 > 0.25), "tone", "aac"),
        (make_tone(997) + make_ambience(3) / 10, "tone", "pcm_s16le"),
        (LTC, "timecode", "pcm_s16le"),
        (make_ltc(Fraction(30000, 1001), 0.05) + make_ambience(3) / 5, "timecode", "pcm_s24le"),
        (make_ltc(24), "timecode", "aac"),
    ],
    ids=["tone", "interrupted-tone", "noisy-tone", "ltc", "noisy-ltc", "compressed-ltc"],
)
@pytest.mark.parametrize("is_split", [False, True])
def test_tone_and_timecode_are_skipped(tmp_path, signal, content, codec, is_split):
    tracks = [[signal], [PROGRAMME]] if is_split else [[signal, PROGRAMME]]
    master = AnalysedMaster(write_tracks(tmp_path / "a.mov", tracks, codec=codec))
    assert master.contents == [content, "programme"]
    assert (master.analysed_bangs_s, master.features.audio_spans) == ([BANG_S], WHOLE)
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


def test_line_up_on_every_track_does_not_make_it_programme(tmp_path):
    line_up = make_tone(end_s=2.01)
    programme = line_up + PROGRAMME * (TIMES_S > 2.5)
    tracks = [[line_up], [line_up], [programme], [programme]]
    master = AnalysedMaster(write_tracks(tmp_path / "a.mxf", tracks))
    assert master.contents == ["tone", "tone", "programme", "programme"]
    assert master.analysed_bangs_s == [0, 0.5, 1, 1.5, BANG_S]
    assert master.features.audio_spans == WHOLE


def test_tone_on_an_unused_track_is_not_analysed_before_the_programme_starts(tmp_path):
    master = AnalysedMaster(
        write_tracks(tmp_path / "a.mov", [[TONE], [PROGRAMME * (TIMES_S > 2.5)]])
    )
    assert master.features.audio_spans == [pytest.approx((2, DURATION_S), abs=0.1)]
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


@pytest.mark.parametrize(
    ("signal", "content"), [(SILENCE, "silence"), (TONE, "tone"), (LTC, "timecode")]
)
def test_a_file_without_programme_has_no_analysed_audio(tmp_path, signal, content):
    master = AnalysedMaster(write_tracks(tmp_path / "a.wav", [[signal]]))
    assert (master.contents, master.features.audio_spans) == ([content], [])
    assert (master.features.error_message, master.features.duration_s) == (
        None,
        pytest.approx(6, 0.01),
    )
    assert not master.played.any()


@pytest.mark.parametrize(
    "signal",
    [
        0.3 * np.sin(2 * np.pi * (900 * TIMES_S + 40 * np.sin(4 * TIMES_S))),
        TONE + PROGRAMME * (np.abs(TIMES_S - 2) < 0.02) * 10,
        make_ambience() / 5,
        make_tone(220) / 6,
    ],
    ids=["siren", "click-under-tone", "faint", "hum"],
)
def test_what_resembles_a_test_signal_is_programme(tmp_path, signal):
    assert AnalysedMaster(write_tracks(tmp_path / "a.wav", [[signal]])).contents == ["programme"]


@pytest.mark.parametrize(
    ("name", "codec", "layout", "options"),
    [
        ("a.mxf", "pcm_s24le", "pair", {}),
        ("a.mxf", "pcm_s16le", "mono tracks", {}),
        ("a.mov", "pcm_s24be", "mono tracks", {"bits": 24}),
        ("a.mov", "pcm_f32le", "channels 3 and 4", {"codec": "eac3"}),
        ("a.mkv", "flac", "channels 3 and 4", {"bits": 20}),
        ("a.wav", "pcm_s24le", "pair", {"channel_count": 1}),
        ("a.ts", "s302m", "pair", {}),
    ],
)
def test_ac3_bursts_are_decoded(tmp_path, name, codec, layout, options):
    bursts = make_ac3_bursts(PROGRAMME, **options)
    tracks = {
        "pair": [bursts],
        "mono tracks": [[SILENCE], *([channel] for channel in bursts)],
        "channels 3 and 4": [[AMBIENCE, AMBIENCE, *bursts]],
    }[layout]
    master = AnalysedMaster(write_tracks(tmp_path / name, tracks, "-strict", -2, codec=codec))
    assert master.report["sound"][-1]["burst_codec"] == options.get("codec", "ac3")
    assert (master.features.error_message, master.features.audio_spans) == (None, WHOLE)
    assert master.analysed_bangs_s == [BANG_S]
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


@pytest.mark.parametrize("bits", [16, 20, 24])
def test_dolby_e_is_decoded(tmp_path, bits):
    tracks = [[channel] for channel in make_dolby_e_bursts(bits)]
    master = AnalysedMaster(write_tracks(tmp_path / "a.mov", tracks))
    assert describe_streams(master.report) == ["Analysed sound tracks 1, 2, decoded as dolby_e."]
    assert (master.features.error_message, master.analysed_bangs_s) == (None, [BANG_S])
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


def test_audio_that_changes_to_bursts_midway(tmp_path):
    channels = [np.where(TIMES_S < 2.51, AMBIENCE, each) for each in make_ac3_bursts(PROGRAMME)]
    master = AnalysedMaster(write_tracks(tmp_path / "a.mov", [channels]))
    assert (master.analysed_bangs_s, master.features.audio_spans) == ([BANG_S], WHOLE)
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]


@pytest.mark.parametrize(
    ("data_type", "is_partial"), [(broadcast.DOLBY_E_TYPE, True), (broadcast.KLV_TYPE, False)]
)
def test_bursts_that_hold_no_decodable_audio_are_skipped(tmp_path, data_type, is_partial):
    payloads = np.random.default_rng(0).integers(0, 1 << 20, (150, 3000)).tolist()
    bursts = pack_bursts(payloads, data_type, 1920, bits=20)
    path = write_tracks(tmp_path / "a.mov", [bursts, [PROGRAMME]])
    master, alone = AnalysedMaster(path), AnalysedMaster(path, audio_track_numbers=[1])
    assert master.contents == ["data", "data", "programme"]
    assert master.analysed_bangs_s == [BANG_S]
    assert master.played_bangs_s == [[BANG_S], [BANG_S]]
    assert (
        "SMPTE 337 data in sound track 1" in (master.features.error_message or "")
    ) == is_partial
    assert (alone.contents, alone.features.audio_spans) == (["data", "data", "unselected"], [])
    assert not alone.played.any()


@pytest.mark.parametrize(
    ("main", "contents", "bangs_s"),
    [(AMBIENCE, ["programme", "commentary"], []), (SILENCE, ["silence", "programme"], [BANG_S])],
)
def test_commentary_is_analysed_only_without_other_programme(tmp_path, main, contents, bangs_s):
    path = write_tracks(tmp_path / "a.mkv", [[main], [PROGRAMME]], "-disposition:a:1", "comment")
    master = AnalysedMaster(path)
    assert (master.contents, master.analysed_bangs_s) == (contents, bangs_s)


def test_ordinary_stereo_is_the_plain_downmix_of_both_channels(tmp_path):
    line_up = make_tone(end_s=2)
    path = write_tracks(tmp_path / "a.wav", [[line_up + PROGRAMME * (TIMES_S > 2), AMBIENCE]])
    samples = np.concatenate(
        [p.samples for p in Decoder(path, probe_media(path)) if isinstance(p, AudioChunk)]
    )
    window = AnalysedMaster(path).windows[1]
    assert np.array_equal(
        window.samples, downmix_to_mono(samples[window.start :][: len(window.samples)])
    )


def test_features_without_a_selection_play_their_streams(tmp_path):
    master = AnalysedMaster(write_tracks(tmp_path / "a.mov", [[AMBIENCE], [PROGRAMME]]))
    master.features = Features.from_bytes(replace(master.features, selection=None).to_bytes())
    assert master.played_bangs_s == [[], [BANG_S]]
