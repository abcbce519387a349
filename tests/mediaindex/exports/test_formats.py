"""Each export format, read back with an independent parser."""

import json
import sys
from fractions import Fraction

import opentimelineio as otio
import pytest
import webvtt
from timecode import Timecode as Reference

from analysis.core.timecode import Timecode
from mediaindex.core.errors import SetupError
from mediaindex.exports.formats import export_search
from mediaindex.exports.registry import FORMATS
from mediaindex.models import Movie, User
from mediaindex.review import decisions
from mediaindex.search import Query, Search, Unit, execution
from tests.support.exports import (
    SHOTS,
    parse_avid_markers,
    parse_csv_rows,
    parse_edl_events,
    parse_otio_clips,
    run_export,
)
from tests.support.movies import add_movie

NTSC = Fraction(1000, 1001)
RATES = {"23.976": 24 * NTSC, "25": 25, "29.97": 30 * NTSC, "50": 50, "59.94": 60 * NTSC}
# Expected values are computed by hand: the frame index at t seconds is floor(t * rate).
# At 23.976, frame 48 begins 2 ms after 2 s, which is within a container's rounding.
MASTERS = [
    ("25", "10:00:00:00", ["10:00:02:00", "10:00:04:00", "10:00:06:00", "10:00:08:00"]),
    ("23.976", "00:59:58:00", ["01:00:00:00", "01:00:01:23", "01:00:03:23", "01:00:05:23"]),
    ("29.97", "00:00:57;00", ["00:00:58;29", "00:01:01;01", "00:01:03;01", "00:01:05;01"]),
    ("29.97", "00:09:57;00", ["00:09:58;29", "00:10:00;29", "00:10:02;29", "00:10:04;29"]),
    ("29.97", "00:00:57:00", ["00:00:58:29", "00:01:00:29", "00:01:02:29", "00:01:04:29"]),
    ("50", "10:00:00:30", ["10:00:02:30", "10:00:04:30", "10:00:06:30", "10:00:08:30"]),
    ("59.94", "00:00:57;00", ["00:00:58;59", "00:01:01;03", "00:01:03;03", "00:01:05;03"]),
    ("25", "23:59:57:00", ["23:59:59:00", "00:00:01:00", "00:00:03:00", "00:00:05:00"]),
    ("29.97", "23:59:57;00", ["23:59:58;29", "00:00:00;29", "00:00:02;29", "00:00:04;29"]),
]


@pytest.mark.parametrize(("rate", "start", "expected"), MASTERS)
def test_timecodes_are_exact_in_every_format(version, rate, start, expected):
    timecode = Timecode.parse(start, Fraction(RATES[rate]))
    movie = add_movie("a.mxf", version, SHOTS, timecode)

    def to_frame_number(label):
        return Reference(rate, label, force_non_drop_frame=";" not in start).frame_number

    frames_per_day = to_frame_number(f"23:59:59{start[8]}00") + timecode.nominal_rate
    counts = [to_frame_number(label) for label in expected]
    lengths = [(counts[1] - counts[0]) % frames_per_day, counts[3] - counts[2]]

    edl = run_export("edl", film=movie.id)
    assert f"FCM: {'DROP' if ';' in start else 'NON-DROP'} FRAME" in edl
    one, two = parse_edl_events(edl)
    assert [one.source_in, one.source_out, two.source_in, two.source_out] == expected
    assert (one.record_in, one.record_out) == (f"01:00:00{start[8]}00", two.record_in)
    assert [
        to_frame_number(e.record_out) - to_frame_number(e.record_in) for e in (one, two)
    ] == lengths
    assert (one.clip_name, one.channels.video) == ("a.mxf", True)

    for table in (parse_csv_rows(run_export("csv")), json.loads(run_export("json"))["hits"]):
        assert [row[f"timecode_{end}"] for row in table[::-1] for end in ("in", "out")] == expected

    assert [(m[1], int(m[5])) for m in parse_avid_markers(run_export("avid"))] == list(
        zip(expected[::2], lengths, strict=True)
    )
    ranges = [clip["source_range"] for clip in parse_otio_clips(run_export("otio"))]
    assert [r["start_time"]["value"] % frames_per_day for r in ranges] == counts[::2]
    assert [r["duration"]["value"] for r in ranges] == lengths
    assert ranges[0]["start_time"]["rate"] == pytest.approx(float(RATES[rate]))

    cues = webvtt.from_string(run_export("vtt"))
    cue_times_s = [int(t[6:8]) + int(t[9:]) / 1000 for cue in cues for t in (cue.start, cue.end)]
    since_start = [(count - to_frame_number(start)) % frames_per_day for count in counts]
    assert [round(time_s * RATES[rate]) for time_s in cue_times_s] == since_start


@pytest.mark.parametrize(("rate", "start", "expected"), [MASTERS[0], MASTERS[1], MASTERS[2]])
def test_opentimelineio_conforms_the_edl_to_the_same_cut_as_the_otio(
    version, rate, start, expected
):
    add_movie("a b.mxf", version, SHOTS, Timecode.parse(start, Fraction(RATES[rate])))
    from_edl = otio.adapters.read_from_string(
        run_export("edl"), "cmx_3600", rate=float(RATES[rate])
    )
    from_otio = otio.adapters.read_from_string(run_export("otio"), "otio_json")
    assert [c.source_range for c in from_edl.find_clips()] == [
        c.source_range for c in from_otio.find_clips()
    ]
    assert from_otio.find_clips()[0].media_reference.target_url == "file:///films/a%20b.mxf"


@pytest.mark.slow
def test_every_hit_is_exported_and_an_edl_stops_at_999(version, monkeypatch):
    monkeypatch.setattr(execution, "BATCH_SIZE", 300)
    long = add_movie("a.mxf", version, [{}] * 1100)
    short = add_movie("b/a.mxf", version, SHOTS, error_message="cut short")

    assert len(parse_csv_rows(run_export("csv", chosen_unit=Unit.SHOT))) == 1104
    assert len(json.loads(run_export("json", chosen_unit=Unit.SHOT))["hits"]) == 1104
    files = run_export("edl", chosen_unit=Unit.SHOT)
    assert files.pop("INCOMPLETE.txt") == "1 film was read only in part.\n"
    assert {name: len(parse_edl_events(text)) for name, text in files.items()} == {
        f"a-{long.id}-part1.edl": 999,
        f"a-{long.id}-part2.edl": 101,
        f"a-{short.id}.edl": 4,
    }
    assert parse_edl_events(files[f"a-{long.id}-part2.edl"])[0].source_in == "10:33:18:00"
    assert [m[1] for m in parse_avid_markers(run_export("avid", 2, chosen_unit=Unit.SHOT))] == [
        "10:00:02:00",
        "10:00:06:00",
    ]


def test_decisions_are_exported_and_rejected_scenes_are_not(version):
    movie = add_movie("a.mxf", version, SHOTS)
    rita = User.objects.create_user("rita")
    decisions.save_decision(movie.scenes.get(start_s=6), 1, rita, verdict="rejected")
    decisions.save_decision(
        movie.scenes.get(start_s=2), 1, rita, verdict="confirmed", start_s=2.52, severity="strong"
    )
    ((name, timecode, track, colour, comment, length),) = parse_avid_markers(run_export("avid"))
    assert (name, timecode, track, colour, length) == ("rita", "10:00:02:13", "V1", "red", "37")
    assert comment.startswith("Violent (strong); violence 0.700; model suggests: fights")


@pytest.mark.parametrize("text", ["=1+1", " @SUM(A1)", "-2;=3", "+é\t\r\n002  --> <b>&\u2028x"])
def test_user_text_is_escaped_in_every_format(version, text):
    movie = add_movie("a\udcff.mxf", version, SHOTS[:2])
    Movie.objects.update(title=text, collection=text)
    rita = User.objects.create_user("rita")
    decisions.save_decision(movie.scenes.get(), 1, rita, verdict="confirmed", note=text)

    (row,) = parse_csv_rows(run_export("csv"))
    assert [row[column][0] for column in ("title", "collection", "note")] == ["'"] * 3
    assert json.loads(run_export("json"))["hits"][0]["title"] == text
    assert (
        len(parse_edl_events(run_export("edl"))) == len(parse_otio_clips(run_export("otio"))) == 1
    )
    assert [len(marker) for marker in parse_avid_markers(run_export("avid"))] == [6]
    (cue,) = webvtt.from_string(run_export("vtt"))
    assert "<b>" not in cue.raw_text


def test_otio_export_fails_before_streaming_if_the_library_is_missing(version, monkeypatch):
    for name in ("a.mxf", "b.mxf"):
        add_movie(name, version, SHOTS)
    monkeypatch.setitem(sys.modules, "opentimelineio", None)
    with pytest.raises(SetupError, match="OpenTimelineIO is not installed"):
        export_search(Search(Query()), "otio")


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "schedule-xlsx"])
@pytest.mark.parametrize("violence", [0.1, 0.9])
def test_coverage_gaps_are_reported_with_or_without_hits(version, name, violence):
    movie = add_movie(
        "a.mxf", version, [{"violence": violence, "screams": None}], error_message="cut"
    )
    assert "Not analysed for screams." in run_export(name, film=movie.id)
    assert "1 film was read only in part." in run_export(name)
