"""Whoever sends a document is told of the parts of it that were not read."""

import io
import struct
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.chart import BarChart
from openpyxl.comments import Comment

from tests.documents import saved, zipped
from tests.plugins.test_formats import read
from tests.plugins.test_hidden_parts import word


def workbook():
    book = openpyxl.Workbook()
    book.active["A1"] = "Price"
    return book


def test_a_workbook_of_cells_alone_has_no_remark():
    assert read(saved(workbook())).remarks == ()


def test_a_workbooks_charts_and_comments_are_named():
    book = workbook()
    book.active["A1"].comment = Comment("Without tax", "Ann")
    book.active.add_chart(BarChart())
    assert read(saved(book)).remarks == ("its charts and comments were not read",)


def test_a_word_files_charts_and_diagrams_are_named():
    archive = zipfile.ZipFile(io.BytesIO(word("")))
    members = {name: archive.read(name) for name in archive.namelist()}
    members |= {"word/charts/chart1.xml": "<chart/>", "word/diagrams/data1.xml": "<data/>"}
    assert read(zipped(members)).remarks == ("its charts and diagrams were not read",)


def record(kind, body):
    return struct.pack("<HH", kind, len(body)) + body


def drawn_object(kind):
    return record(0x5D, struct.pack("<HHHHH12x4x", 0x15, 18, kind, 1, 0))


def xls_with(records):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Prices")
    sheet.write(0, 0, "Price")
    sheet._Worksheet__bmp_rec = records  # xlwt writes no comments or charts, but puts these among the sheet's records
    return saved(book)


NOTE = record(0x1C, struct.pack("<HHHHHB", 0, 0, 0, 1, 3, 0) + b"Ann\0")


@pytest.mark.parametrize(
    ("records", "remarks"),
    [
        (b"", ()),
        (drawn_object(0x14), ()),  # a filter's arrow
        (drawn_object(0x19) + NOTE, ("its comments were not read",)),
        (drawn_object(5) + drawn_object(8), ("its pictures and charts were not read",)),
    ],
    ids=["cells", "filter", "comment", "chart and picture"],
)
def test_what_an_xls_file_has_besides_cells_is_named(records, remarks):
    document = read(xls_with(records), "a.xls")
    assert "Price" in document.text
    assert document.remarks == remarks
