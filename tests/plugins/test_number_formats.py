"""Every kind of workbook gives its numbers as they are shown. test_documents.py has those of .xlsx."""

import struct

import pytest
import xlwt

from sixgate.plugins.documents.document import Source
from sixgate.plugins.documents.formats import read_any
from sixgate.plugins.memory.knowledge.passages import passages_of
from tests.documents import saved, zipped

CELLS = [
    (0.15, "0%", "15%"),
    (1234, "00000", "01234"),
    (-1299.5, "[$€-407]#,##0.00", "-€1,299.50"),
    (0.125, "General", "0.125"),
    (46082, "d/m/yy", "2026-03-01"),
]
SHOWN = [shown for _, _, shown in CELLS]


def read(data):
    return read_any(Source(data, "", 100_000))


def first_rows(data):
    """The first row of each sheet."""
    lines = read(data).text.splitlines()
    return [lines[number + 2].strip("| ").split(" | ") for number, line in enumerate(lines) if line.startswith("# ")]


def xls(rows=1):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Prices")
    for column, (value, code, _) in enumerate(CELLS, 1):
        style = xlwt.easyxf(num_format_str=code)
        for row in range(rows):
            sheet.write(2 + row, column, value, style)
    return saved(workbook)


def ods(*sheets):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    empty = f'<table:table-row table:number-rows-repeated="2">{gap}</table:table-row>'
    rows = [f"{empty}<table:table-row>{gap}{cells}</table:table-row>{empty}" for cells in sheets]
    tables = "".join(f'<table:table table:name="S{number}">{each}</table:table>' for number, each in enumerate(rows))
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


def ods_cell(kind, value, text):
    attributes = f'office:value-type="{kind}" office:value="{value}"'
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def xlsb(row_flags=0, hidden_column=0, ink="000000"):
    def record(kind, data=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def listing(begin, records):
        return record(begin, struct.pack("<I", len(records))) + b"".join(records) + record(begin + 1)

    formats = [record(44, struct.pack("<H", 164 + number) + text(code)) for number, (_, code, _) in enumerate(CELLS)]
    styles = [record(47, struct.pack("<HH12x", 0, 164 + number)) for number in range(len(CELLS))]
    font = listing(611, [record(43, struct.pack("<H10xB3x", 220, 5) + bytes.fromhex(f"{ink}ff00") + text("Arial"))])
    fill = listing(603, [record(45, bytes(68))])
    cells = [record(5, struct.pack("<IId", number + 1, number, value)) for number, (value, _, _) in enumerate(CELLS)]
    cells[0] = record(2, struct.pack("<IIi", 1, 0, 15 << 2 | 3))  # 15 hundredths, packed
    columns = record(60, struct.pack("<II8xH", hidden_column, hidden_column, 1))
    rows = columns + record(145) + record(0, struct.pack("<I7xB13x", 2, row_flags)) + b"".join(cells) + record(146)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relations = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'.format
    return zipped(
        {
            "_rels/.rels": relations(f"{kind}/officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(156, bytes(8) + text("rId1") + text("Prices")) + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": relations(f"{kind}/worksheet", "worksheets/sheet1.bin"),
            "xl/styles.bin": listing(615, formats) + font + fill + listing(626, styles[-1:]) + listing(617, styles),
            "xl/worksheets/sheet1.bin": record(129) + record(148, struct.pack("<4I", 2, 2, 1, 5)) + rows + record(130),
        }
    )


@pytest.mark.parametrize("workbook", [xls, xlsb])
def test_excels_binary_files_give_numbers_as_they_are_shown(workbook):
    assert first_rows(workbook()) == [SHOWN]


@pytest.mark.parametrize(
    ("kind", "value", "text", "shown"),
    [
        ("percentage", 0.15, "15%", "15%"),
        ("percentage", 0.125, "12,50 %", "12.50 %"),
        ("percentage", 0.15, "", "15%"),
        ("currency", -1299.5, "-1.299,50 €", "-1,299.50 €"),
        ("float", 1234, "01234", "01234"),
        ("float", 1299, "1.299", "1,299"),
        ("float", 1.299, "1,299", "1.299"),
        ("float", 1299, "###", "1299"),
        ("float", 123456789012345, "1.23E+14", "1.23E+14 (123456789012345)"),
    ],
)
def test_an_ods_number_comes_as_it_is_shown_with_a_decimal_point(kind, value, text, shown):
    assert first_rows(ods(ods_cell(kind, value, text))) == [[shown]]


def test_each_sheet_of_an_ods_file_has_its_own_formats():
    sheets = ods(ods_cell("percentage", 0.15, "15%"), "", ods_cell("currency", 2, "$2.00"))
    assert first_rows(sheets) == [["15%"], ["$2.00"]]


def test_each_passage_of_a_sheet_says_so_if_formats_were_not_read(monkeypatch):
    monkeypatch.setattr("sixgate.plugins.documents.number_formats._MOST_CELLS", 10)
    passages = passages_of(read(xls(rows=100)))
    assert len(passages) > 1
    assert all("15% may come as 0.15" in passage.text for passage in passages)


def test_an_xlsb_files_hidden_rows_and_columns_can_be_left_out():
    def shown(**hiding):
        return read_any(Source(xlsb(**hiding), "a.xlsb", 10_000, hidden_parts=False)).text

    assert ("15%" in shown(), "15%" in shown(hidden_column=1), shown(row_flags=0x10)) == (True, False, "")
    assert shown(ink="ffffff") == ""
