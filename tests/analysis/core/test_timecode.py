from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.timecode import Timecode

NTSC, NTSC_60, FILM = Fraction(30000, 1001), Fraction(60000, 1001), Fraction(24000, 1001)
TRACKS = [
    *(Timecode(Fraction(rate)) for rate in (FILM, 24, 25, NTSC, 50, 120)),
    Timecode(NTSC, drop_frame=True),
    Timecode(NTSC_60, drop_frame=True),
]
seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("start", "rate", "frames_later", "label"),
    [
        ("10:00:00:00", Fraction(25), 76, "10:00:03:01"),
        ("01:00:00:00", FILM, 86_400, "02:00:00:00"),
        ("00:00:59;29", NTSC, 1, "00:01:00;02"),
        ("00:09:59;29", NTSC, 1, "00:10:00;00"),
        ("00:00:00;00", NTSC, 107_892, "01:00:00;00"),
        ("00:00:59;59", NTSC_60, 1, "00:01:00;04"),
        ("00:00:59:29", NTSC, 1, "00:01:00:00"),
        ("23:59:59:24", Fraction(25), 1, "00:00:00:00"),
    ],
)
def test_labels(start, rate, frames_later, label):
    assert Timecode.parse(start, rate).format_time(float(frames_later / rate)) == label


@pytest.mark.parametrize("text", ["00:01:00;00", "00:00:00:30", "00:60:00:00", "24:00:00:00", "5"])
def test_labels_that_no_frame_has_are_rejected(text):
    with pytest.raises(ValueError, match=text):
        Timecode.parse(text, NTSC)


@seeded
@given(st.sampled_from(TRACKS), st.integers(0, 2_000_000))
def test_a_label_names_one_frame_and_labels_rise(track, frame):
    assert Timecode.parse(track.format_frame(frame), track.rate).start_frame == frame
    if track.nominal_rate < 100:
        assert track.format_frame(frame) < track.format_frame(frame + 1)


@seeded
@given(st.sampled_from(TRACKS), st.integers(0, 2_000_000))
def test_a_time_rounded_to_milliseconds_keeps_its_frame(track, frame):
    assert track.to_frame(round(track.to_seconds(frame), 3)) == frame
