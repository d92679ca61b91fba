"""The rows and columns that a sheet hides, which the library that reads its values does not tell."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sixgate.plugins.documents.hidden import attribute
from sixgate.plugins.documents.xlsb_numbers import XlsbNumbers

if TYPE_CHECKING:
    from zipfile import ZipFile


@dataclass
class HiddenCells:
    """One sheet's hidden rows and columns, counted from 0."""

    rows: list[range] = field(default_factory=list)
    columns: list[range] = field(default_factory=list)

    def blank(self, cells: list[list[str]]) -> bool:
        """Empty them in a sheet's cells, which start at A1. Returns whether any of them held something."""
        rows = {number for span in self.rows for number in span[: len(cells)]}
        columns = {number for span in self.columns for number in span[: max(map(len, cells), default=0)]}
        held_something = False
        for number, row in enumerate(cells):
            for column, text in enumerate(row):
                if text and (number in rows or column in columns):
                    row[column] = ""
                    held_something = True
        return held_something


def hidden_cells(data: bytes) -> dict[str, HiddenCells]:
    """By the name of each sheet of a workbook."""
    import zipfile

    if not data.startswith(b"PK"):
        return dict(_in_xls(data))
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        return dict(_in_ods(archive))
    if "xl/workbook.bin" in archive.namelist():
        return {sheet: HiddenCells(rows, columns) for sheet, rows, columns in XlsbNumbers(data).hidden()}
    return dict(_in_xlsx(archive))


def _in_xlsx(archive: ZipFile) -> Iterator[tuple[str, HiddenCells]]:
    from xml.etree import ElementTree

    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {each.get("Id"): each.attrib["Target"] for each in relations}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        target = targets.get(attribute(sheet, "id"))
        if not target:
            continue
        hidden = HiddenCells()
        row = 0
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as content:
            for _, element in ElementTree.iterparse(content):
                if element.tag.endswith("}row"):
                    row = int(element.get("r", row + 1))
                    if element.get("hidden") in ("1", "true"):
                        hidden.rows.append(range(row - 1, row))
                    element.clear()
                elif element.tag.endswith("}col") and element.get("hidden") in ("1", "true"):
                    hidden.columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
        yield sheet.attrib["name"], hidden


def _in_ods(archive: ZipFile) -> Iterator[tuple[str, HiddenCells]]:
    from xml.etree import ElementTree

    hidden = HiddenCells()
    passed = {"row": 0, "column": 0}
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            name = element.tag.rpartition("}")[2]
            if name == "table":
                yield attribute(element, "name") or "", hidden
                hidden = HiddenCells()
                passed = {"row": 0, "column": 0}
            elif name in ("table-row", "table-column"):
                kind = name.removeprefix("table-")
                first = passed[kind]
                passed[kind] += int(attribute(element, f"number-{kind}s-repeated") or 1)
                if attribute(element, "visibility") in ("collapse", "filter"):
                    (hidden.rows if kind == "row" else hidden.columns).append(range(first, passed[kind]))
                element.clear()


def _in_xls(data: bytes) -> Iterator[tuple[str, HiddenCells]]:
    import xlrd  # type: ignore[import-untyped]

    for sheet in xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO()).sheets():
        rows = [range(number, number + 1) for number, row in sheet.rowinfo_map.items() if row.hidden]
        columns = [range(number, number + 1) for number, column in sheet.colinfo_map.items() if column.hidden]
        yield sheet.name, HiddenCells(rows, columns)
