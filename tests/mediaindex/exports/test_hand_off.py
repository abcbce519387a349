"""The scheduler's sheet, EBUCore and PBCore."""

import io
from xml.etree import ElementTree as ET

import openpyxl
import pytest
import xmlschema

from mediaindex.cuts import editing
from mediaindex.models import Movie
from tests.support.compliance import get_reviewer, review_movie, sign_off_as_proposed
from tests.support.exports import parse_csv_rows, run_export
from tests.support.media import get_sample_path
from tests.support.movies import add_movie

SHOTS = [{"violence": 0.9, "fights": 0.8}, {}, {"violence": 0.7, "fire": 0.9}]
HOSTILE = '=1+1 <b>&"\uffff'


@pytest.fixture
def movie(version, ratings):
    movie = add_movie("a cleared.mxf", version, SHOTS)
    details = {"Genre": HOSTILE, "Rating": "4 stars"}
    Movie.objects.update(identifier="P-1", year=1968, details=details)
    edits = {"severity": "strong", "concepts": ["blood"], "note": "Two\nlines\x01"}, "mild"
    return sign_off_as_proposed(review_movie(movie, *edits))


def test_the_sheet_clears_only_what_is_signed_off_with_a_rating(
    admin_client, movie, version, ratings
):
    editing.save_cut(editing.Cut(movie, [range(50)], ratings["12"]), 0, get_reviewer())
    reopened = sign_off_as_proposed(review_movie(add_movie("b", version, SHOTS), "mild", "mild"))
    review_movie(reopened, "strong")
    review_movie(add_movie("c", version, SHOTS), "mild")
    sign_off_as_proposed(add_movie("d", version, [{}]), rating=None)
    add_movie("e", version, [{"violence": None}])

    rows = parse_csv_rows(run_export("schedule-csv"))
    columns = ("status", "rating", "earliest_slot", "violent_minutes", "signed_by")
    assert [[row[name] for name in columns] for row in rows] == [
        ["cleared", "16", "22:00", "0.07", "rita"],
        ["reopened", "", "", "0.07", ""],
        ["not signed off", "", "", "", ""],
        ["signed off, not rated", "", "", "0.0", "rita"],
        ["not signed off", "", "", "", ""],
    ]
    expected = {
        "advisory": "Contains strong violence, with blood",
        "cut_rating": "12",
        "cut_earliest_slot": "20:00",
        "cut_advisory": "Contains mild violence",
        "cut_running_time": "00:00:04",
        "not_analysed": "The file has no sound.",
        "Genre": f"'{HOSTILE}",
        "Rating (imported)": "4 stars",
    }
    assert expected.items() <= rows[0].items()

    data = admin_client.get("/export/schedule-xlsx/?rating=16").getvalue()
    header, cells = openpyxl.load_workbook(io.BytesIO(data)).active.iter_rows()
    row = {name.value: cell for name, cell in zip(header, cells, strict=True)}
    assert list(row) == list(rows[0])
    assert (row["Genre"].data_type, row["Genre"].value[:-1]) == ("s", HOSTILE[:-1])
    assert (row["violent_minutes"].value, row["signed_at"].is_date) == (0.07, True)


def test_a_search_for_content_selects_its_films(movie, version):
    add_movie("b.mxf", version, [{}])
    assert len(parse_csv_rows(run_export("schedule-csv", min_violence=0.5))) == 1
    assert sorted(name.partition("/")[2] for name in run_export("kodi")) == [
        "a cleared.edl",
        "b.edl",
    ]


def test_the_xml_has_timed_parts_and_keeps_suggestions_apart(movie):
    core = ET.fromstring(run_export("ebucore", film=movie.id))[0]
    rating = core.find("{*}audienceRating")
    assert (rating[0].text, rating.get("reason")) == ("16", "Contains strong violence, with blood")
    assert [
        (
            part.findtext(".//{*}timecode"),
            part.findtext(".//{*}editUnitNumber"),
            subject.get("typeLabel"),
        )
        for part in core.iterfind("{*}part")
        for subject in part.iterfind("{*}subject")
    ] == [
        ("10:00:00:00", "50", "Confirmed by a reviewer"),
        ("10:00:04:00", "50", "Suggested by the model"),
    ]
    root = ET.fromstring(run_export("pbcore", film=movie.id))
    assert root.findtext("{*}pbcoreAudienceRating") == "16"
    assert root.findall("{*}pbcorePart")[1].get("endTime") == "10:00:06:00"

    review_movie(movie, "mild")
    assert (
        ET.fromstring(run_export("pbcore", film=movie.id)).find("{*}pbcoreAudienceRating") is None
    )
    assert 'notRated="true"' in run_export("ebucore", film=movie.id)


@pytest.mark.slow
def test_the_xml_is_valid(movie, version):
    schemas = get_sample_path("schemas").resolve()
    add_movie("b.mxf", version, SHOTS)

    def map_to_local_file(uri):
        return str(schemas / uri.rpartition("/")[2]) if uri.startswith("http") else uri

    for name, file_name in (("ebucore", "ebucore.xsd"), ("pbcore", "pbcore-2.1.xsd")):
        path = schemas / file_name
        schema = xmlschema.XMLSchema(path, uri_mapper=map_to_local_file, allow="local")
        documents = run_export(name)
        assert len(documents) == 2
        for text in documents.values():
            schema.validate(text)
