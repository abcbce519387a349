"""Spreadsheet rows that match no file, several files, or the same movie as another row."""

import hashlib
from pathlib import Path

import pytest

from mediaindex.libraries.metadata_import import matching
from mediaindex.models import Description, Job, Location, Movie
from tests.support.imports import add_movie_and_apply_metadata, get_metadata, import_csv
from tests.support.movies import add_movie


def queue_file(name, size_bytes=1000):
    location = Location.objects.create(
        path=Path("/films", name), size_bytes=size_bytes, modified_ns=0
    )
    Job.objects.create(location=location)
    return location


def list_errors():
    return [row.error_message for row in matching.get_pending_rows()]


def test_pending_rows_are_reported(version):
    add_movie_and_apply_metadata("a.mp4", version)
    queue_file("b.mp4")
    report = import_csv("file,title\na.mp4,A\nb.mp4,B\nTypo.mp4,C")
    assert [(row.line, row.label, status) for row, status in report.waiting_rows] == [
        (4, "Typo.mp4", "unmatched"),
        (3, "b.mp4", "queued"),
    ]
    assert [row.label for row in matching.get_pending_rows()] == ["b.mp4", "Typo.mp4"]


@pytest.mark.parametrize("is_indexed_first", [True, False])
@pytest.mark.parametrize("key", ["a", "a.mp4", "news/a"])
def test_a_row_that_conflicts_with_a_more_specific_one_is_reported(version, key, is_indexed_first):
    movie = add_movie_and_apply_metadata("news/a.mp4", version) if is_indexed_first else None
    ((line, message),) = import_csv(f"file,title\nnews/a.mp4,X\n{key},Y").errors
    assert (line, "news/a.mp4 on line 2, which has another title" in message) == (3, True)
    assert get_metadata(movie or add_movie_and_apply_metadata("news/a.mp4", version))[0] == "X"


def test_rows_for_one_movie_are_merged_unless_they_conflict(version):
    checksum = hashlib.sha256(b"/films/a.mp4").hexdigest()
    header = "file,sha256,title,year\n"
    import_csv(f"{header}a.mp4,,X,\n,{checksum},Y,")
    movie = add_movie_and_apply_metadata("a.mp4", version)
    assert get_metadata(movie)[0] == "X"
    assert list_errors() == [
        "Not applied to /films/a.mp4: the row a.mp4 gave that film another title."
    ]

    assert [line for line, _ in import_csv(f"{header}a.mp4,,V,\n,{checksum},W,").errors] == [2, 3]
    assert import_csv(f"{header}a.mp4,,Z,\n,{checksum},,1999").errors == []
    assert get_metadata(movie)[:4] == ("Z", "", "", 1999)


def test_the_latest_import_of_each_field_wins(version):
    import_csv("file,title,series\nnews/a.mp4,Old,Kept")
    import_csv("file,title\na,Corrected")
    import_csv("file,year\nnews/a.mp4,1999")
    assert get_metadata(add_movie_and_apply_metadata("news/a.mp4", version))[:4] == (
        "Corrected",
        "",
        "Kept",
        1999,
    )


def test_an_older_row_for_a_copy_does_not_undo_a_correction(version):
    movie = add_movie_and_apply_metadata("a.mp4", version)
    import_csv("file,title,year\ncopy.mp4,Old,1999")
    import_csv("file,title\na.mp4,Corrected")
    movie.refresh_from_db()
    matching.apply_metadata(movie, queue_file("copy.mp4"))
    assert get_metadata(movie)[:4] == ("Corrected", "", "", 1999)


def test_repeating_an_import_adds_no_rows(version):
    for _ in range(2):
        import_csv("file,title,Rating\na.mp4,A,12")
    assert Description.objects.count() == 1


def test_a_pending_row_that_matches_two_files_is_not_applied(version):
    import_csv("file,title\nété.mxf,Which?")
    movies = [add_movie(name, version, [{}]) for name in ("one/Été.mxf", "two/e\u0301te\u0301.MXF")]
    for movie in movies:
        matching.apply_metadata(movie, movie.locations.get())
    assert not Movie.objects.filter(title="Which?").exists()
    (error,) = list_errors()
    assert "it also fits /films/one/Été.mxf" in error


def test_a_pending_row_that_matches_two_copies_is_applied_to_their_movie(version):
    import_csv("file,title\na.mxf,Both")
    copy = queue_file("two/a.mxf")
    movie = add_movie_and_apply_metadata("one/a.mxf", version)
    assert get_metadata(movie)[0] == "a"
    Location.objects.filter(id=copy.id).update(movie=movie)
    matching.apply_metadata(movie, copy)
    assert (get_metadata(movie)[0], list_errors()) == ("Both", [])


def test_a_later_file_that_matches_an_applied_row_is_reported(version):
    import_csv("file,title\na.mxf,First")
    movies = [
        add_movie_and_apply_metadata(f"{directory}/a.mxf", version) for directory in ("one", "two")
    ]
    assert [get_metadata(movie)[0] for movie in movies] == ["First", "a"]
    assert list_errors()[0].startswith("Not applied to /films/two/a.mxf")
