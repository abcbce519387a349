"""Broadcast caption formats, beside a movie and inside it."""

from fractions import Fraction

import av
import pytest
from av.bitstream import BitStreamFilterContext
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.errors import MediaError
from analysis.core.timecode import Timecode
from analysis.decoding.probe import probe_media
from analysis.decoding.subtitles import Cue, broadcast
from analysis.decoding.subtitles.embedded import read_embedded
from analysis.decoding.subtitles.sidecar import read_sidecar
from analysis.decoding.subtitles.timing import to_movie_time
from tests.support.media import get_sample_path, run_ffmpeg
from tests.support.speech import build_scc, build_stl, encode_cea608

PAL, NTSC, NTSC_FILM = Fraction(25), Fraction(30000, 1001), Fraction(24000, 1001)
POP_ON, SHOW, ERASE = "9420 94ae 9470", "942f", "942c"
ROLL_UP = "9425 94ad 9470"
TTML = """<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
    xml:lang="fr-CA" {parameters}>
  <body><div>{paragraphs}</div></body>
</tt>"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,A note
Dialogue: 0,0:00:01.50,0:00:02.00,Default,Anne,0,0,0,,{\i1}Où, donc{\i0}\Nest-il ?
Dialogue: 1,0:00:01.50,0:00:02.00,Default,Anne,0,0,0,,{\blur2}Où, donc\Nest-il ?
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 100 0 100 100{\p0}
"""


def read_saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sidecar(path)


def list_frames(track, master, duration_s=7200):
    cues = to_movie_time(track, master, duration_s)
    return [master.to_frame(cue.start_s) - master.start_frame for cue in cues]


def test_stl_text(tmp_path):
    subtitles = [
        ("10:00:05:00", "10:00:06:00", b"\x0d\x0b\x0bCaf\xc2e \x03 noir\x8a\x8a\x80chaud\x81 !"),
        ("10:00:02:00", "10:00:03:00", b"Timed before the first"),
        ("10:00:07:00", "10:00:08:00", b"A translator's comment", True),
    ]
    track = read_saved(tmp_path / "a.stl", build_stl(subtitles, language="0F"))
    assert (track.language, track.error_message) == ("fr", "")
    assert [cue.text for cue in track.cues] == ["Café noir chaud !", "Timed before the first"]

    cut_short = read_saved(tmp_path / "a.stl", build_stl(subtitles)[:-140])
    assert (len(cut_short.cues), cut_short.error_message) == (1, "the file is cut short")


@settings(derandomize=True, max_examples=60)
@given(
    st.sampled_from([(PAL, ":"), (Fraction(24), ":"), (NTSC_FILM, ":"), (NTSC, ":"), (NTSC, ";")]),
    st.sampled_from(["10:00:00", "09:59:30", "01:00:00", "00:00:00"]),
    st.integers(0, 80_000),
)
def test_an_stl_label_lands_on_the_masters_frame(counting, start, frame_index):
    rate, separator = counting
    master = Timecode.parse(f"{start}{separator}00", rate)
    labels = [
        master.format_frame(master.start_frame + frame_index + offset).replace(";", ":")
        for offset in (0, 10)
    ]
    stl = build_stl([(*labels, b"Now")], master.nominal_rate, start.replace(":", "") + "00")
    assert list_frames(broadcast.parse_stl(stl), master) == [frame_index]


@pytest.mark.parametrize(
    ("master", "stated_start", "expected_frame"),
    [
        (Timecode.parse("10:00:00:00", Fraction(50)), "10000000", 124),
        (Timecode(PAL), "10000000", 62),
        (Timecode(PAL), "00000000", 62),
        (Timecode.parse("01:00:00:00", PAL), "10000000", 62),
    ],
    ids=["double rate", "no timecode", "no stated start", "other timecode"],
)
def test_stl_beside_a_copy_of_the_master(master, stated_start, expected_frame):
    subtitles = [
        ("00:00:00:00", "00:00:00:08", b"Title"),
        ("10:00:02:12", "10:00:03:00", b"One"),
        ("10:00:04:00", "10:00:05:00", b"Two"),
    ]
    track = broadcast.parse_stl(build_stl(subtitles, start=stated_start))
    assert list_frames(track, master)[1] == expected_frame


@pytest.mark.parametrize("separator", [":", ";"])
def test_scc_pop_on_captions_start_when_they_are_shown(tmp_path, separator):
    lines = {
        f"01:10:00{separator}00": f"{POP_ON} {encode_cea608('Drop it.')}",
        f"01:10:01{separator}05": SHOW,
        f"01:10:03{separator}00": ERASE,
    }
    track = read_saved(tmp_path / "a.scc", build_scc(lines).replace("\t", "  "))
    master = Timecode.parse(f"01:00:00{separator}00", NTSC)
    (cue,) = to_movie_time(track, master, 3600)
    assert (master.format_time(cue.start_s), cue.text) == (f"01:10:01{separator}05", "Drop it.")
    assert to_movie_time(track, Timecode(NTSC), 7200) == [cue]


def test_scc_roll_up_rows_are_not_repeated(tmp_path):
    rows = ["GOOD EVENING.", "HERE IS", "THE NEWS."]
    lines = {f"00:00:0{n};00": f"{ROLL_UP} {encode_cea608(row)}" for n, row in enumerate(rows, 1)}
    assert [cue.text for cue in read_saved(tmp_path / "a.scc", build_scc(lines)).cues] == rows


@pytest.mark.parametrize(
    ("parameters", "begin", "end"),
    [
        ("", "2.48s", "00:00:03.000"),
        ("", "10:00:02.480", "10:00:03.000"),
        ('ttp:tickRate="1000"', "2480t", "3000t"),
        ('ttp:timeBase="smpte" ttp:frameRate="25"', "10:00:02:12", "10:00:03:00"),
    ],
)
@pytest.mark.parametrize("suffix", [".ttml", ".xml"])
def test_timed_text(tmp_path, suffix, parameters, begin, end):
    paragraph = f'<p begin="{begin}" end="{end}">Où <span>est</span>-il<br/>&lt;3 ?</p>'
    track = read_saved(
        tmp_path / f"a{suffix}", TTML.format(parameters=parameters, paragraphs=paragraph)
    )
    assert track.language == "fr"
    assert to_movie_time(track, Timecode.parse("10:00:00:00", PAL), 60) == [
        (2.48, 3, "Où est-il <3 ?")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_substation_events(tmp_path, encoding):
    track = read_saved(tmp_path / "a.ass", ASS.replace("\n", "\r\n").encode(encoding))
    assert track.cues == [Cue(1.5, 2, "Où, donc est-il ?")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", "solid cube\n" * 200, "not an EBU STL file"),
        ("a.scc", "A script.", "no line starts with a timecode"),
        ("a.scc", "00:00:01:00\t94zz", "not a valid SCC file"),
        ("a.ttml", TTML[:-9], "not a valid TTML file"),
        ("a.ttml", TTML.format(parameters="", paragraphs="<image/>"), "are pictures"),
        ("a.ttml", TTML.format(parameters="", paragraphs='<p begin="x">A</p>'), "time 'x' is not"),
        ("a.ass", "A script.", r"no \[Events\] section"),
        ("a.sup", "PG", "Blu-ray bitmap subtitles can't be read"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(MediaError, match=cause):
        read_saved(tmp_path / name, content)


def test_other_xml_is_not_subtitles(tmp_path):
    track = read_saved(tmp_path / "a.xml", "<metadata><title>A</title></metadata>")
    assert (track.cues, track.error_message) == ((), "")


def build_caption_triplets(frame_count):
    """Return each frame's caption bytes. They show "Drop it." from frame 30 to 45."""
    loading = f"{POP_ON} {encode_cea608('Drop it.')}".split()
    words = dict(enumerate(loading, 5)) | {30: SHOW, 45: ERASE}
    return [bytes.fromhex(f"fc{words.get(index, '8080')}") for index in range(frame_count)]


def assert_has_caption(path):
    (track,) = read_embedded(path, probe_media(path))
    assert track.name == "Closed captions (CC1)"
    ((start_s, end_s, text),) = track.cues
    assert (start_s, end_s, text) == (pytest.approx(1.2), pytest.approx(1.8), "Drop it.")


@pytest.mark.parametrize(("suffix", "codec"), [("ts", "mpeg2video"), ("mp4", "libx264")])
def test_captions_in_the_video(tmp_path, suffix, codec):
    plain = run_ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:d=2", "-f", "mpeg2video", "-")
    first_slice = b"\0\0\1\1"
    header, *pictures = plain.split(first_slice)
    (tmp_path / "a.m2v").write_bytes(
        header
        + b"".join(
            b"\0\0\1\xb2GA94\x03\x41\xff" + triplet + b"\xff" + first_slice + picture
            for triplet, picture in zip(build_caption_triplets(50), pictures, strict=True)
        )
    )
    path = tmp_path / f"a.{suffix}"
    run_ffmpeg("-i", tmp_path / "a.m2v", "-c:v", codec, "-bf", 2, "-a53cc", 1, path)
    assert_has_caption(path)


def test_captions_in_a_quicktime_track(tmp_path):
    lines = {"00:00:01:00": f"{POP_ON} {encode_cea608('Drop it.')} {SHOW}", "00:00:01:20": ERASE}
    (tmp_path / "a.scc").write_text(build_scc(lines))
    path = tmp_path / "a.mov"
    video = ("-f", "lavfi", "-i", "color=s=64x48:d=2")
    run_ffmpeg(*video, "-i", tmp_path / "a.scc", "-c:s", "copy", path)
    (track,) = read_embedded(path, probe_media(path))
    assert [(cue.start_s, cue.text) for cue in track.cues] == [
        (pytest.approx(1 + 7 / 30, abs=0.02), "Drop it.")
    ]


def test_captions_in_mxf_ancillary_data(tmp_path):
    (tmp_path / "a.scc").write_text(build_scc({"00:00:00:00": "8080"}))
    path = tmp_path / "a.mxf"
    with av.open(tmp_path / "a.scc") as source, av.open(path, "w") as output:
        video = output.add_stream("mpeg2video", 25, width=64, height=48)
        ancillary = output.add_data_stream("smpte_436m_anc")
        wrapper = BitStreamFilterContext("eia608_to_smpte436m=cdp_frame_rate=25", source.streams[0])
        for index, triplet in enumerate(build_caption_triplets(50)):
            output.mux(video.encode(av.VideoFrame(64, 48)))
            for packet in wrapper.filter(av.Packet(triplet)):
                packet.stream, packet.time_base = ancillary, Fraction(1, 25)
                packet.pts = packet.dts = index
                output.mux(packet)
        output.mux(video.encode(None))
    assert_has_caption(path)


def test_both_fields_of_a_broadcast_are_read():
    path = get_sample_path("captions/cea-608.ts")
    english, french = read_embedded(path, probe_media(path))
    assert [cue.text for cue in english.cues][1:3] == [
        "PERIOD, FOLKS.",
        "WE’RE LOSING TIME FROM QUESTION",
    ]
    assert "très courte, chers députés." in [cue.text for cue in french.cues]


@pytest.mark.parametrize(
    ("suffix", "codec", "cause"),
    [
        ("mkv", "dvd_subtitle", "its subtitles are pictures, which can't be read"),
        ("ts", "dvb_teletext", "its format can't be read"),
    ],
)
def test_an_unreadable_track_is_named(tmp_path, suffix, codec, cause):
    path = tmp_path / f"a.{suffix}"
    with av.open(path, "w") as output:
        video = output.add_stream("mpeg2video", 25, width=64, height=48)
        packet = av.Packet(bytes(139))
        packet.stream = output.add_mux_stream(codec)
        packet.pts, packet.time_base = 0, Fraction(1, 25)
        for _ in range(25):
            output.mux(video.encode(av.VideoFrame(64, 48)))
        output.mux([packet, *video.encode(None)])
    (track,) = read_embedded(path, probe_media(path))
    assert (track.name, track.error_message) == (f"Subtitle track 1 ({codec})", cause)
