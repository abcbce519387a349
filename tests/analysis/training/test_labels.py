"""Parsing of label files."""

import io
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.core.timecode import Timecode
from analysis.training.labels import LabelError, discovery
from analysis.training.labels.times import MovieTimebase, PalSeconds, TimeParser

PAL = MovieTimebase(Timecode(Fraction(25), 10 * 3600 * 25), 7200)
NTSC = Fraction(30000, 1001)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def parse_labels(text, name="spans.csv"):
    return discovery.read_document(io.BytesIO(text.encode()), Path(name)).labels


def parse_rows(text, name="spans.csv"):
    return [
        (m.movie, m.concept, m.present, m.times and PAL.to_span(*m.times), m.tag)
        for m in parse_labels(text, name)
        if not m.is_background
    ]


def test_a_corpus_table_labels_whole_files():
    text = "file,group,present,absent,note\na.mp4,g,violence;fights,fire,\nb.mp4,h,,Car chase,x\n"
    assert [(m.movie, m.concept, m.present, m.times, m.group) for m in parse_labels(text)] == [
        ("a.mp4", "violence", True, None, "g"),
        ("a.mp4", "fights", True, None, "g"),
        ("a.mp4", "fire", False, None, "g"),
        ("b.mp4", "carchase", False, None, "h"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,concept,present\na,62.48,1250,violence,no\n",
        "May\n\nFilm;Start (s);End;Class;Label\r\na;62,48;1.250;Violence;FALSE\r\n;;;;\r\n",
        "file\tin\tout\tlabel\na\t10:01:02:12\t10:20:50:00\tnon-violent\n",
        'file,start,end,concept\na,01:02.48,"0:20:50,000",no_violence\n',
        'file,start_s,end_s,concept,present\na,62.48,"1,250",violent,0\n',
        "file;start;end;concept\na;6,248E+01;\uff11\uff12\uff15\uff10;no violence\0\n",
    ],
)
def test_spans_read_the_same_however_they_are_written(text):
    assert parse_rows(text) == [("a", "violence", False, (62.48, 1250), "")]


def test_every_bad_row_is_reported_with_its_line():
    rows = ["a,1,2,violnce,yes", "a,1,,fire,yes", ",1,2,fire,yes", "a,x,2,fire,yes", "a,1,2,fire,"]
    with pytest.raises(LabelError) as raised:
        parse_labels("file,start,end,concept,present\na,1,2,fire,yes\n\n" + "\n".join(rows))
    causes = ["'violnce' is not", "a start and an end", "no file", "'x' is not a time", "yes or no"]
    for line, (error_message, cause) in enumerate(
        zip(raised.value.messages, causes, strict=True), 4
    ):
        assert error_message.startswith(f"spans.csv, line {line}: ")
        assert cause in error_message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file;start;end;concept\na;1,250;2000;fire", "may be 1.250 or 1250"),
        ("file,concept,seen\na,fire,yes\nb,fire,no", "head it 'present'"),
        ("file,concept,start_frame,end_frame\na,fire,1,2", "use the headings"),
        ("file,present,absent\na,fire,fire", "both present and absent"),
        ("file,start,end\na,1,2", "needs a column 'concept'"),
        ("file,concept\n", "holds no labels"),
    ],
)
def test_ambiguous_tables_are_rejected(text, cause):
    with pytest.raises(LabelError, match=cause):
        parse_labels(text)


def test_mediaeval_video_labels_are_exhaustive_and_count_frames_inclusively():
    text, name = "25 49 distant attack\r\n\r\n100\t100\r\n", "Saving_Ryan_fights.txt"
    assert parse_rows(text, name) == [
        ("Saving_Ryan", "fights", True, (1, 2), "distant attack"),
        ("Saving_Ryan", "fights", True, (4, 4.04), ""),
    ]
    (only,) = parse_labels("", "Leon_violence.txt")
    assert (only.concept, only.present, only.is_background) == ("violence", False, True)


def test_mediaeval_audio_labels_are_not_exhaustive():
    text, name = "1.5 2.25 cannon_fire\n3 9 (nothing)\n10.0 10.0 gunshot\n", "Leon_gunshots.txt"
    assert parse_rows(text, name) == [
        ("Leon", "gunshots", True, (1.5, 2.25), "cannon_fire"),
        ("Leon", "gunshots", False, (3, 9), ""),
        ("Leon", "gunshots", True, (10, 10.04), "gunshot"),
    ]
    assert not any(mark.is_background for mark in parse_labels(text, name))
    with pytest.raises(LabelError, match=r"line 2: it ends before it starts"):
        parse_labels("1 2\n9 3\n", name)


@pytest.mark.parametrize(
    ("rate", "start_s"), [(25, 96), (50, 96), (24, 100), (NTSC * 4 / 5, 100.1), (NTSC, 100.1)]
)
def test_pal_times_are_mapped_to_the_copy(rate, start_s):
    clock, times = MovieTimebase(Timecode(Fraction(rate)), None), (PalSeconds(96), PalSeconds(97))
    assert clock.to_span(*times).start_s == start_s
    assert clock.to_span(*times, maps_pal=False).start_s == 96


def test_a_span_must_lie_in_its_movie():
    for times, cause in (
        (("09:59:59:00", "10:00:01:00"), "starts before the film"),
        ((7000, 7300), "ends at 7300 s"),
        ((5, 5), "must end after"),
        (("10:00:00:00", "10:00:00:25"), "no frame is labelled"),
    ):
        with pytest.raises(ValueError, match=cause):
            PAL.to_span(*times)


@seeded
@given(
    st.sampled_from([(Fraction(25), False), (NTSC, True), (NTSC, False), (NTSC * 2, True)]),
    st.integers(0, 24 * 3600 * 25 - 1),
    st.integers(0, 200_000),
)
def test_a_timecode_names_its_frame_even_past_midnight(rate, start_frame, frame):
    track = Timecode(rate[0], start_frame, rate[1])
    labels = [track.format_frame(start_frame + n).replace(";", ":") for n in (frame, frame + 1)]
    span = MovieTimebase(track, None).to_span(*map(TimeParser(labels).parse, labels))
    assert span.start_s == pytest.approx(float(frame / track.rate), abs=1e-3)


@seeded
@given(st.text('0123456789.,:; \t\n"-e()nofireyes', max_size=60))
def test_any_text_gives_labels_or_a_clear_error(text):
    for name, top in (("a.csv", "file,start,end,concept\na,"), ("a_fire.txt", "")):
        try:
            found = parse_labels(top + text, name)
        except LabelError as error:
            found = [
                error_message for error_message in error.messages if error_message.startswith(name)
            ]
        assert found


def test_directories_name_classes_and_groups(tmp_path):
    for name in ("train/Violence+Fights/match 1/a.mp4", "train/NonViolence/b.wav", "no_fire/c.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (document,) = discovery.find_documents(tmp_path)
    assert [(Path(m.movie).name, m.concept, m.present, m.group) for m in document.labels] == [
        ("c.jpg", "fire", False, ""),
        ("b.wav", "violence", False, ""),
        ("a.mp4", "violence", True, "match 1"),
        ("a.mp4", "fights", True, "match 1"),
    ]
    (tmp_path / "train/d.mp4").touch()
    with pytest.raises(LabelError, match="train: no labels"):
        discovery.find_documents(tmp_path)
