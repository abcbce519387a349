"""Timecode rates and durations that are stated only in a file's header."""

import struct
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.timecode import Timecode
from analysis.decoding.probe import probe_media
from analysis.sources.headers import asf, mxf, quicktime, wave
from tests.support.media import open_temporary_file, run_ffmpeg
from tests.support.numbered import probe_features

NOISE = ("-f", "lavfi", "-i", "anoisesrc=d=6:r=48000:seed=1")
NTSC, NTSC_FILM = Fraction(30000, 1001), Fraction(24000, 1001)
AUDIO_NAMES = ["a.wav", "rf64.wav", "a.w64", "a.aiff", "a.caf", "a.au", "a.mp3", "a.wv", "a.wma"]
VIDEO_NAMES = ["a.avi", "a.wmv"]


def get_video_input(rate, duration_s=0.2):
    return ("-f", "lavfi", "-i", f"testsrc2=s=64x48:r={rate}:d={duration_s}")


@pytest.mark.parametrize(
    ("track_rate", "label", "video_rate", "expected"),
    [
        (25, "10:00:00:12", 50, "10:00:00:24"),
        (25, "00:00:00:12", 50, "00:00:00:24"),
        (NTSC, "00:01:00;02", 2 * NTSC, "00:01:00;04"),
        (50, "10:00:00:40", 25, "10:00:00:20"),
        (50, "10:00:00:12", 50, "10:00:00:12"),
    ],
)
def test_a_quicktime_timecode_track_has_its_own_rate(
    tmp_path, track_rate, label, video_rate, expected
):
    run_ffmpeg(*get_video_input(track_rate), "-timecode", label, tmp_path / "track.mov")
    inputs = (*get_video_input(video_rate), "-i", tmp_path / "track.mov")
    options = ("-map", "0:v", "-map", "1:d", "-c:d", "copy", "-map_metadata", -1)
    run_ffmpeg(*inputs, *options, tmp_path / "a.mov")
    data = bytearray((tmp_path / "a.mov").read_bytes())
    data[data.rindex(b"tmcd") + 19] = ";" in label  # ffmpeg doesn't copy the drop-frame flag
    (tmp_path / "a.mov").write_bytes(data)
    timecode = probe_media(tmp_path / "a.mov").timecode
    assert (timecode.format_time(0), timecode.rate) == (expected, video_rate)


def test_an_mxf_timecode_track_has_its_own_rate(tmp_path):
    path = tmp_path / "a.mxf"
    run_ffmpeg(*get_video_input(50), "-timecode", "10:00:00:12", path)
    assert probe_media(path).timecode.format_time(0) == "10:00:00:12"
    data = path.read_bytes()
    for tag, value_format, old, new in ((0x1501, "Q", 1_800_012, 900_012), (0x1502, "H", 50, 25)):
        size = struct.calcsize(value_format)
        data = data.replace(*(struct.pack(f">HH{value_format}", tag, size, v) for v in (old, new)))
    path.write_bytes(data)
    assert probe_media(path).timecode.format_time(0) == "10:00:00:24"


@pytest.mark.parametrize(("rate", "label"), [(NTSC, "10:00:00;29"), (NTSC_FILM, "01:00:00:23")])
def test_audio_only_mxf_counts_at_its_own_rate(tmp_path, rate, label):
    options = ("-f", "mxf_opatom", "-mxf_audio_edit_rate", rate, "-timecode", label)
    run_ffmpeg(*NOISE, "-t", 1, *options, tmp_path / "a.mxf")
    assert probe_media(tmp_path / "a.mxf").timecode == Timecode.parse(label, rate)


def build_ixml(rate, flag, extra=""):
    speed = f"<TIMECODE_RATE>{rate}</TIMECODE_RATE><TIMECODE_FLAG>{flag}</TIMECODE_FLAG>{extra}"
    return f"<BWFXML><SPEED>{speed}</SPEED></BWFXML>".encode()


LOW_WORD = "<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>172800000</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>"


@pytest.mark.parametrize(
    ("ixml", "description", "sample_count", "rate", "label"),
    [
        (build_ixml("24000/1001", "NDF"), "", 172_972_800, NTSC_FILM, "01:00:00:00"),
        (build_ixml("30000/1001", "DF"), "", 172_799_827, NTSC, "01:00:00;00"),
        (build_ixml("30/1", "NDF"), "", 0, 30, "00:00:00:00"),
        (build_ixml("24/1", "NDF", LOW_WORD), "", None, 24, "01:00:00:00"),
        (b"", "sSPEED=023.976-ND", 172_972_800, NTSC_FILM, "01:00:00:00"),
        (build_ixml("0/0", "DF"), "", 172_800_000, 25, "01:00:00:00"),
    ],
    ids=["23.976", "drop-frame", "midnight", "no-bext", "bext-speed", "invalid-rate"],
)
def test_broadcast_wav_counts_at_its_own_rate(
    tmp_path, ixml, description, sample_count, rate, label
):
    path = tmp_path / "a.wav"
    tags = (
        "-metadata",
        f"time_reference={sample_count}",
        "-metadata",
        f"description={description}",
    )
    run_ffmpeg(*NOISE, "-t", 1, *(() if sample_count is None else ("-write_bext", 1, *tags)), path)
    with path.open("ab") as file:
        file.write(b"iXML" + struct.pack("<I", len(ixml)) + ixml)
    info = probe_media(path)
    assert (info.has_timecode, info.timecode) == (True, Timecode.parse(label, Fraction(rate)))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Six seconds in each format, from one run of ffmpeg."""
    directory = tmp_path_factory.mktemp("recordings")
    outputs = [("-map", 0, directory / name) for name in AUDIO_NAMES if name != "rf64.wav"]
    outputs += [("-map", 0, "-rf64", "always", directory / "rf64.wav")]
    outputs += [("-map", 0, "-map", 1, directory / name) for name in VIDEO_NAMES]
    run_ffmpeg(*NOISE, *get_video_input(25, 6), *(part for output in outputs for part in output))
    return directory


@pytest.mark.parametrize("name", AUDIO_NAMES + VIDEO_NAMES)
def test_a_file_shorter_than_its_header_states_is_partial(recordings, tmp_path, name):
    assert probe_features(recordings / name).error_message is None
    data = (recordings / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) // 2])
    features = probe_features(tmp_path / name)
    assert "cut short" in features.error_message
    assert features.duration_s == pytest.approx(6, abs=0.15)
    assert 2 < features.audio_spans[-1].end_s < 3.6


@pytest.mark.parametrize("data_size", [0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0, 96_000])
def test_a_wav_whose_size_was_never_finalised_is_read_whole(recordings, tmp_path, data_size):
    data = bytearray((recordings / "a.wav").read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, data_size)
    (tmp_path / "a.wav").write_bytes(data)
    features = probe_features(tmp_path / "a.wav")
    assert (features.error_message, features.duration_s) == (None, pytest.approx(6, abs=0.01))


@settings(derandomize=True)
@given(
    st.sampled_from([(25, 50), (24, 48), (NTSC, 2 * NTSC), (30, 120)]),
    st.integers(0, 2_000_000),
    st.booleans(),
)
def test_a_multiple_of_the_rate_multiplies_the_frame_count(rates, start_frame, is_drop_frame):
    rate, video_rate = map(Fraction, rates)
    track = Timecode(rate, start_frame, is_drop_frame and rate == NTSC)
    converted = track.convert_rate(video_rate)
    assert converted.start_frame == start_frame * video_rate / rate
    assert converted.convert_rate(rate) == track


FRAGMENTS = [
    *(
        b"RIFF\0\0\0\0WAVE",
        b"data",
        b"iXML",
        b"ds64",
        b"<TIMECODE_RATE>1/9<",
        b"\0\0\0\1",
        bytes(4),
    ),
    *(b"\0\0\1\0" + name for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")),
    bytes.fromhex("060e2b34020501010d0102010102040000"),
    bytes.fromhex("060e2b34025301010d0101010101140006150200020019"),
    bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"),
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=20), max_size=12))
def test_malformed_headers_state_nothing_or_a_number(fragments):
    with open_temporary_file(b"".join(fragments)) as file:
        values = [
            wave.read_data_size(file),
            wave.read_timestamp(file),
            quicktime.read_timecode_rate(file),
            mxf.read_timecode_rate(file, "00:00:00:00"),
            asf.read_duration_s(file),
        ]
        timecode = wave.read_timecode_format(file)
    assert all(isinstance(value, int | float | Fraction | None) for value in values)
    assert timecode is None or timecode.rate > 0
