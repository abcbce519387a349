import csv
import io
import tracemalloc
import zipfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from analysis.core import tables, workbooks
from analysis.core.tables import TableError

COLUMNS = {"file": ["file", "file name"], "title": ["title", "titre"]}
CLEAN = 'file,title,Note\na.mxf,"L’été, enfin",x\nb.mxf,Über; alles,\n'
ROWS = [
    {"file": "a.mxf", "title": "L’été, enfin", "Note": "x"},
    {"file": "b.mxf", "title": "Über; alles"},
]


def read_rows(data, **options):
    return tables.read_table(io.BytesIO(data), COLUMNS, ["file"], **options).rows


def create_workbook(*sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


def save_workbook(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        'sep=;\nFile Name;TITRE;Note\na.mxf;L’été, enfin;x\nb.mxf;"Über; alles"\n',
        "All\n\n file \ttitle\tNote\t\na.mxf\t L’été, enfin\tx\t\n\t\t\t\nb.mxf\tÜber; alles\t\t\n",
        "File, as of 2026,,\n" + CLEAN + "file,title,Note\n,,\n",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(text, encoding):
    assert [row.cells for row in read_rows(text.encode(encoding))] == ROWS


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text('ab é,;"\n\t|', max_size=12).map(str.strip), min_size=1, max_size=5),
    st.sampled_from(tables.SEPARATORS),
)
def test_any_cell_survives_any_separator(titles, separator):
    text = io.StringIO()
    rows = [("file", "title"), *((f"{number}.mxf", title) for number, title in enumerate(titles))]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert [row.cells.get("title", "") for row in read_rows(text.getvalue().encode())] == titles


def test_rows_know_the_line_that_they_begin_on():
    assert [row.line for row in read_rows(b'List\n\nfile,title\na,"two\nlines"\n\nb,c\n')] == [4, 7]


def test_another_encoding_can_be_named():
    assert (
        read_rows("file,title\na,Война".encode("cp1251"), encoding="cp1251")[0].cells["title"]
        == "Война"
    )


def test_a_workbook_gives_what_it_shows():
    book = create_workbook(
        [["Read me"]],
        [
            ["Catalogue"],
            [],
            [None, "File", "Title", "Shown"],
            [None, 12, 1984.0, date(2024, 2, 1)],
        ],
    )
    book.worksheets[-1]["B4"].number_format = "00000"
    assert read_rows(save_workbook(book)) == [
        (4, {"file": "00012", "title": "1984", "Shown": "2024-02-01"})
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no header with one of the columns 'file'"),
        (b"name,title\na,b\n", "no header"),
        (b"file,title\na,b\nc,Hello, world\n", "line 3 has more cells"),
        (b'file,title\na,"b\nc,d\n', "line 2 has a quote that is never closed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"PK\x03\x04 cut short", "damaged"),
        (
            save_workbook(create_workbook([["file"], ["a"]], [["file"], ["b"]])),
            "save one at a time",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_its_cause(data, cause):
    with pytest.raises(TableError, match=cause):
        read_rows(data)


def test_a_workbook_that_unpacks_too_far_is_not_opened(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(10**6 + 1))
    with pytest.raises(TableError, match="unpacks to over 1 MB"):
        read_rows(file.getvalue())


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Człowiek z żelaza", "cp1250"),
        ("Les Misérables", "mac-roman"),
        ("Les Misérables", "cp1252"),
        ("Ostře sledované vlaky", "cp1250"),
        ("Война и мир", "cp1251"),
        ("東京物語", "cp932"),
    ],
)
def test_a_legacy_encoding_is_detected_and_reported_as_a_guess(title, encoding):
    data = f"File,Titre,Year\r\na.mxf,{title},1981\r\n".encode(encoding)
    table = tables.read_table(io.BytesIO(data), COLUMNS, ["file"])
    assert table.rows[0].cells["title"] == title
    assert table.layout == (
        (encoding, True),
        [("File", "file"), ("Titre", "title"), ("Year", None)],
    )


def test_a_wrong_encoding_name_is_reported():
    with pytest.raises(TableError, match="line 2 is not valid utf-8"):
        read_rows("file\né".encode("cp1252"), encoding="utf-8")
    with pytest.raises(TableError, match="'base64' is not a known text encoding"):
        read_rows(b"file\na", encoding="base64")


def test_blank_cells_take_no_memory():
    header = ",".join(["file", *map(str, range(499))])
    tracemalloc.start()
    rows = read_rows((header + "\na" * 2000).encode())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows) == 2000
    assert peak_bytes < 2000 * 2000  # a dense row takes 13 kB


def build_workbook(rows_xml, compression):
    """Return a workbook whose sheet has a header followed by `rows_xml`."""
    source, file = (
        zipfile.ZipFile(io.BytesIO(save_workbook(create_workbook([["file"]])))),
        io.BytesIO(),
    )
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name in source.namelist():
            end = b"</row></sheetData>"
            archive.writestr(
                name, source.read(name).replace(end, b"</row>%s</sheetData>" % rows_xml)
            )
    return file.getvalue()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (
            lambda: build_workbook(b"<row>%s</row>" % (b"<c/>" * 10**6), zipfile.ZIP_DEFLATED),
            "over 100 times its size",
        ),
        (
            lambda: build_workbook(b"<row>%s</row>" % (b"<c/>" * 10**5), zipfile.ZIP_STORED),
            "a row has more than 16,384 cells",
        ),
        (lambda: b"file\na" + b"," * 10**6, "line 2 has more than 1,000,000 characters"),
        (lambda: b"file\na" + (b',"\n"' + b"," * 10**5) * 11, "line 2 has more than 1,000,000"),
        (lambda: b"file" + b"\n" * (2**20 + 1), "more than 1,048,576 rows"),
        (lambda: b"file," + b"x" * 201 + b"\na,b", "heading has more than 200"),
        (lambda: b"file" + b",x" * 500, "more than 500 columns"),
    ],
)
def test_input_past_a_limit_is_rejected(build, cause):
    with pytest.raises(TableError, match=cause):
        read_rows(build())
