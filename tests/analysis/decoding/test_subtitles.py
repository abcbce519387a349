import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.errors import MediaError
from analysis.decoding.probe import probe_media
from analysis.decoding.subtitles import MAX_CUES, Cue, sidecar
from analysis.decoding.subtitles.embedded import read_embedded
from analysis.decoding.subtitles.sidecar import read_sidecar
from analysis.decoding.subtitles.subrip import parse_subtitles
from tests.support.media import run_ffmpeg

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Où est le café,</i>
chérie ?

2
00:00:03,000 --> 00:00:04,000
{\\an8}Très près : à côté de l’église, déjà fermée.
"""
VTT = """WEBVTT - a title

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 line:0 align:start
<v Anne>Où est <00:01.500>le <00:02.000>café,
chérie&nbsp;?

NOTE not spoken

second cue
00:00:03.000 --> 00:00:04.000
<c.loud>Très près : à côté de l’église, déjà fermée.</c>
"""
CUES = [
    Cue(1, 2.5, "Où est le café, chérie ?"),
    Cue(3, 4, "Très près : à côté de l’église, déjà fermée."),
]


@pytest.mark.parametrize(
    "saved",
    [
        SRT.encode(),
        SRT.encode("utf-8-sig"),
        SRT.encode("utf-16"),
        SRT.encode("cp1252"),
        SRT.replace("\n", "\r\n").encode(),
        SRT.replace("\n", "\r").encode(),
        SRT.replace("\n", "\r\r\n").encode(),
        SRT.replace("\n", " \n\n").encode(),
        SRT.replace(",000", ".000").replace(",500", ".5").replace("00:00:", "0:00:").encode(),
        ("My film\n\n" + SRT.replace("\n\n2\n", "\n")).encode(),
        SRT.replace("\n\n2\n", "\n2\n").encode(),
        VTT.encode(),
        VTT.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_a_sidecar_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a.srt").write_bytes(saved)
    assert read_sidecar(tmp_path / "a.srt").cues == CUES


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"Just a script, with no times.", "no subtitle in the file has times"),
        (bytes(range(256)) * 9, "not text"),
        (b"-->" * (MAX_CUES + 1), "limit of 100,000 subtitles"),
        (b" " * (sidecar.MAX_BYTES + 1), "limit of 16 MB"),
    ],
    ids=["no times", "binary", "many", "large"],
)
def test_a_bad_sidecar_is_rejected_with_its_cause(tmp_path, saved, cause):
    (tmp_path / "a.srt").write_bytes(saved)
    with pytest.raises(MediaError, match=cause):
        read_sidecar(tmp_path / "a.srt")


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 48 * 3600_000), st.from_regex(r"\A[a-zé]+( [a-z0-9]+)?\Z"))),
    st.sampled_from([("", ","), ("WEBVTT\n\n", ".")]),
)
def test_cues_round_trip(lines, style):
    header, point = style

    def format_time(ms):
        return (
            f"{ms // 3600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        )

    blocks = (
        f"{n}\n{format_time(t)} --> {format_time(t + 9)}\n{say}\n\n"
        for n, (t, say) in enumerate(lines)
    )
    assert parse_subtitles(header + "".join(blocks)) == [
        (t / 1000, (t + 9) / 1000, say) for t, say in lines
    ]


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mkv", "srt"), ("mkv", "ass"), ("mkv", "webvtt"), ("mp4", "mov_text")]
)
def test_embedded_tracks_are_timed_from_the_first_frame(tmp_path, suffix, codec):
    (tmp_path / "a.srt").write_text(SRT)
    movie = tmp_path / f"a.{suffix}"
    late = ("-output_ts_offset", 7) if suffix == "mkv" else ()
    run_ffmpeg(
        *("-f", "lavfi", "-i", "color=s=64x36:d=5", "-i", tmp_path / "a.srt", "-c:s", codec),
        *("-metadata:s:s:0", "language=fra", *late, movie),
    )
    (track,) = read_embedded(movie, probe_media(movie))
    assert (track.language, track.cues) == ("fr", CUES)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Człowiek z żelaza śpi, a pociąg już odjechał.", "iso8859-2"),
        ("Człowiek z żelaza śpi, a pociąg już odjechał.", "cp1250"),
        ("Příliš žluťoučký kůň, šťastný muž.", "iso8859-2"),
        ("Où est le café ? Déjà fermé, hélas.", "mac-roman"),
        *((text, "cp1252") for text in ("Café", "¿Qué?", "Déjà vu", "Blåbær", "Naïve", "£5")),
        ("Привет", "cp1251"),
    ],
)
def test_a_legacy_encoding_is_detected(tmp_path, text, encoding):
    (tmp_path / "a.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n", encoding)
    assert read_sidecar(tmp_path / "a.srt").cues == [Cue(1, 2, text)]


@pytest.mark.parametrize(
    ("timing", "start_s", "end_s"),
    [
        ("00:00:03 --> 00:00:04", 3, 4),
        ("00:00:03 --> 00:00:04,5", 3, 4.5),
        ("0:0:3-->0:0:4", 3, 4),
        ("00:03 --> 00:04", 3, 4),
        ("00:00:03:250 -> 00:00:04:500", 3.25, 4.5),
        ("00:00:03,000 --> 00:00:04,000  X1:40 X2:600 Y1:20 Y2:50", 3, 4),
        ("00:00:03,000 --> 00:0", 3, 3),
    ],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_each_cue_has_its_own_time(header, timing, start_s, end_s):
    text = f"{header}1\n00:00:01.000 --> 00:00:02.000\nOne\n\n2\n{timing}\nTwo\n"
    assert parse_subtitles(text) == [(1, 2, "One"), (start_s, end_s, "Two")]


@pytest.mark.parametrize(
    "line",
    [
        "From 00:10:00,000 to 00:11:00,000",
        "00:10:00.000 00:11:00.000",
        "Cut 00:10:00.000 --> 00:11:00.000",
        "00:10:00.000 --> 00:11:00.000 is missing",
        "10:00 --> 11:00",
        "1984",
    ],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_times_and_numbers_in_a_cues_text_stay_text(header, line):
    text = f"{header}1\n00:00:01.000 --> 00:00:02.000\n{line}\n\n2\n00:03.000 --> 00:04.000\n{line}"
    assert parse_subtitles(text) == [(1, 2, line), (3, 4, line)]


@pytest.mark.parametrize(
    "note",
    [
        "NOTE retimed from 00:00:05.000 to 00:00:06.000\nby Anne",
        "NOTE 00:00:05.000 --> 00:00:06.000\ncut",
        "NOTE\n00:00:05.000 --> 00:00:06.000\ncut",
    ],
)
def test_a_webvtt_note_is_never_a_cue(note):
    cue = "00:01.000 --> 00:02.000\nNOTE this"
    assert (
        parse_subtitles(f"WEBVTT\n\n{note}\n\n{cue}\n\n{note}\n\n{cue}")
        == [(1, 2, "NOTE this")] * 2
    )


def test_an_unreadable_start_time_is_reported():
    with pytest.raises(MediaError, match="the start time in '00:0O:03,000 -->"):
        parse_subtitles(SRT.replace("00:00:03", "00:0O:03"))


def test_a_tag_in_the_name_gives_the_encoding(tmp_path):
    path = tmp_path / "a.srt"
    path.write_text("1\n00:00:01,000 --> 00:00:02,000\nDěkuji\n", "cp1250")
    assert read_sidecar(path, ".cs.windows-1250").cues == [Cue(1, 2, "Děkuji")]
    with pytest.raises(MediaError, match="line 3 is not valid utf-8"):
        read_sidecar(path, ".utf-8")


@pytest.mark.parametrize(
    ("tags", "language", "is_forced"),
    [
        ("", "", False),
        (".pt-br.forced", "pt", True),
        ("_ger", "de", False),
        (" (english).sdh", "en", False),
    ],
)
def test_tags_give_the_language(tmp_path, tags, language, is_forced):
    (tmp_path / "a.srt").write_text(SRT)
    track = read_sidecar(tmp_path / "a.srt", tags)
    assert (track.language, track.is_forced) == (language, is_forced)


def test_the_language_of_an_untagged_file_is_detected(tmp_path):
    (tmp_path / "a.srt").write_text("\n".join([SRT] * 4))
    assert read_sidecar(tmp_path / "a.srt").language == "fr"
