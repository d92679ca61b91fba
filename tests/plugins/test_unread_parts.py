"""Whoever sends a document is told of the parts of it that were not read."""

import io
import zipfile

import openpyxl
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
