import io
from pathlib import Path

import pytest

from mediaindex.libraries.metadata_import import parsing
from mediaindex.models import Description, Library, Location
from tests.support.imports import add_movie_and_apply_metadata, get_metadata, import_csv
from tests.support.movies import add_movie


def test_a_row_is_applied_before_or_after_indexing(version):
    early = add_movie_and_apply_metadata("Été.mxf", version)
    report = import_csv(
        "Inventaire\nFichier;Titre;ID;Série;Année;Réalisateur\n"
        "e\u0301te\u0301.MXF;L’Été;007;Saisons;1998;Agnès\nhiver;L’Hiver;008;Saisons;;\n"
    )
    assert (report.described, report.waiting, report.errors) == (1, 1, [])
    assert get_metadata(early) == ("L’Été", "007", "Saisons", 1998, {"Réalisateur": "Agnès"})
    assert get_metadata(add_movie_and_apply_metadata("hiver.mov", version)) == (
        "L’Hiver",
        "008",
        "Saisons",
        None,
        {},
    )


def test_a_later_import_merges_fields_and_can_match_by_identifier(version):
    movie = add_movie_and_apply_metadata("a.mxf", version)
    import_csv("file,id,title,Rating\na.mxf,X-1,First,12\nb.mxf,X-2,Second,15")
    import_csv("identifier,year,title\nX-1,2001,\nx-2,2002,")
    import_csv("file,Owner\nb.mxf,Us")
    assert get_metadata(movie) == ("First", "X-1", "", 2001, {"Rating": "12"})
    assert get_metadata(add_movie_and_apply_metadata("b.mxf", version))[3:] == (
        2002,
        {"Rating": "15", "Owner": "Us"},
    )


@pytest.mark.parametrize(
    ("path", "is_match"),
    [
        ("/films/news/a.mxf", True),
        ("./news/a.mxf", True),
        (r"M:\News\A.MXF", True),
        (r"\\nas\archive\news\a.mxf", True),
        ("file:///Volumes/archive/news/a.mxf", True),
        ("sport/a.mxf", False),
        ("/films/old/news/a.mxf", False),
        ("a.mov", False),
    ],
)
def test_paths_from_another_host_match_by_suffix(version, path, is_match):
    add_movie("news/a.mxf", version, [{}])
    Location.objects.update(library=Library.objects.create(name="A", path=Path("/films")))
    assert import_csv(f"path,title\n{path},Found").described == is_match


def test_an_ambiguous_name_is_not_applied(version):
    one, two = (
        add_movie_and_apply_metadata(f"{directory}/master.mxf", version)
        for directory in ("one", "two")
    )
    report = import_csv("file,title\nmaster.mxf,Which?\ntwo/master.mxf,Two\nlater.mxf,Later")
    assert report.errors == [(2, "master.mxf fits 2 files; give its folder too")]
    assert [get_metadata(movie)[0] for movie in (one, two)] == ["master", "Two"]
    later = [
        add_movie_and_apply_metadata(f"{directory}/later.mxf", version)
        for directory in ("one", "two")
    ]
    assert [get_metadata(movie)[0] for movie in later] == ["Later", "later"]


def test_invalid_rows_are_reported_and_a_dry_run_changes_nothing(version):
    text = "file,title,year\na,One,\na,Other,\n,Nameless,\nb,Two,98\nc,Three,n/a\nc,Three,n/a"
    assert [line for line, _ in import_csv(text, dry_run=True).errors] == [3, 4, 5]
    assert not Description.objects.exists()
    import_csv(text)
    assert dict(Description.objects.values_list("key", "values__details")) == {
        "b": {"year": "98"},
        "c": {},
    }


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ("1998-02-01", "1998-02-01"),
        ("1998-02-01 20:15:00", "1998-02-01"),
        ("19980201", "1998-02-01"),
        ("01.02.1998", "1998-02-01"),
        ("1 Feb 1998", "1998-02-01"),
        ("February 1, 1998", "1998-02-01"),
        ("35827", "1998-02-01"),
        ("01/02/1998|25/02/1998", "1998-02-01"),
        ("02/01/1998|02/25/1998", "1998-02-01"),
        ("01/02/1998", "01/02/1998"),
        ("février 1998", "février 1998"),
        ("Feb 1998", "Feb 1998"),
    ],
)
def test_a_date_gives_its_year_and_ambiguous_dates_stay_unparsed(dates, expected):
    rows = "".join(f'{index},"{date}"\n' for index, date in enumerate(dates.split("|")))
    sheet = parsing.read_sheet(io.BytesIO(f"file,Air date\n{rows}".encode()))
    assert sheet.rows["0"].values == {"year": 1998, "details": {"Air date": expected}}
