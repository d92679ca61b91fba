"""The rows, columns and cells that a sheet hides, which the library that reads its values does not tell."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries  # type: ignore[import-untyped]
lazy import xlrd  # type: ignore[import-untyped]

from sixgate.plugins.documents.hidden.cell_styles import CellStyle, XlsxStyles, formatted_strings
from sixgate.plugins.documents.hidden.colours import BLACK, WHITE, Colour, from_bytes
from sixgate.plugins.documents.hidden.elements import attribute
from sixgate.plugins.documents.hidden.opendocument import OpenDocumentStyles
from sixgate.plugins.documents.xlsb_numbers import XlsbNumbers

_MOST_ROWS = 2**20
_MOST_COLUMNS = 2**14
_CHUNK_BYTES = 2**20
# A sheet's XML can hide something by itself only if it matches one of these. Apart, they are searched much faster.
_SIGNS_OF_HIDING = (
    re.compile(rb"""hidden\s*=\s*(["'])(?!0\1|false\1)[^<]*?\1"""),
    re.compile(rb"""ht(?<=\sht)\s*=\s*(["'])(?![1-9][\d.]*\1)[^<]*?\1"""),  # a height below 1
    re.compile(rb"""width\s*=\s*(["'])(?![1-9][\d.]*\1)[^<]*?\1"""),
    re.compile(rb"rPr"),  # a font for a part of a cell
    re.compile(rb"<!DOCTYPE"),  # it may declare attributes and entities
    re.compile(rb"\0"),  # UTF-16, in which the others do not match
)


@dataclass
class HiddenCells:
    """What one sheet hides. Rows and columns are counted from 0."""

    rows: list[range] = field(default_factory=list)
    columns: list[range] = field(default_factory=list)
    cells: dict[tuple[int, int], str] = field(default_factory=dict)
    """By row and column, what can be read of each cell whose style hides some or all of it."""

    def blank(self, cells: list[list[str]]) -> bool:
        """Empty them in a sheet's cells, which start at A1. Returns whether any of them held something."""
        rows = {number for span in self.rows for number in span[: len(cells)]}
        columns = {number for span in self.columns for number in span[: max(map(len, cells), default=0)]}
        held_something = False
        for number, row in enumerate(cells):
            for column, text in enumerate(row):
                shown = "" if number in rows or column in columns else self.cells.get((number, column), text)
                if text and shown != text:
                    row[column] = shown
                    held_something = True
        return held_something

    def blank_invisible(self, cells: list[list[str]]) -> bool:
        """As `blank`, but only for words that their style hides. A figure is labelled, since totals may count it."""
        shown = dict(self.cells)
        for row, column in self.cells:
            text = cells[row][column] if row < len(cells) and column < len(cells[row]) else ""
            if text and not any(map(str.isalpha, text)):
                cells[row][column] = f"{text} (hidden)"
                del shown[row, column]
        return HiddenCells(cells=shown).blank(cells)

    def mark(self, cells: list[list[str]]) -> None:
        """Label the first filled cell of each hidden row and column."""
        width = max(map(len, cells), default=0)
        for column in {number for span in self.columns for number in span[:width]}:
            first = next((row for row in cells if column < len(row) and row[column]), None)
            if first:
                first[column] += " (hidden column)"
        for number in {number for span in self.rows for number in span[: len(cells)]}:
            filled = [column for column, text in enumerate(cells[number]) if text]
            if filled:
                cells[number][filled[0]] += " (hidden row)"

    def keep(self, areas: list[str]) -> None:
        """Leave the cells in areas such as `A1:C9` alone, since a rule or a table's style gives them other colours."""
        for area in areas if self.cells else ():
            left, top, right, bottom = range_boundaries(area)
            rows = range((top or 1) - 1, bottom or _MOST_ROWS)
            columns = range((left or 1) - 1, right or _MOST_COLUMNS)
            self.cells = {at: text for at, text in self.cells.items() if at[0] not in rows or at[1] not in columns}


def hidden_cells(data: bytes) -> dict[str, HiddenCells]:
    """By the name of each sheet of a workbook."""
    if not data.startswith(b"PK"):
        return dict(_in_xls(data))
    archive = ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        return dict(_in_ods(archive))
    if "xl/workbook.bin" in archive.namelist():
        return {
            sheet: HiddenCells(rows, columns, dict.fromkeys(cells, ""))
            for sheet, rows, columns, cells in XlsbNumbers(data).hidden()
        }
    return dict(_in_xlsx(archive))


def _in_xlsx(archive: ZipFile) -> Iterator[tuple[str, HiddenCells]]:
    targets = _related(archive, "xl/workbook.xml")
    sheets = _XlsxSheets(archive)
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        if path := targets.get(attribute(sheet, "id")):
            yield sheet.attrib["name"], sheets.hidden(path)


def _related(archive: ZipFile, part: str) -> dict[str | None, str]:
    """The paths of the parts that one refers to, by id."""
    folder, name = posixpath.split(part)
    relations = ElementTree.fromstring(archive.read(f"{folder}/_rels/{name}.rels"))
    return {
        each.get("Id"): posixpath.normpath(posixpath.join(folder, each.attrib["Target"])).lstrip("/")
        for each in relations
    }


class _XlsxSheets:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._styles = XlsxStyles(archive)
        self._strings = formatted_strings(archive)
        cells = self._styles.cells.items()
        self._hiding = {name for name, style in cells if style.hides(is_number=True) or style.hides(is_number=False)}

    def hidden(self, path: str) -> HiddenCells:
        hidden = HiddenCells()
        if not (self._hiding or self._strings or self._has_signs_of_hiding(path)):
            return hidden
        recoloured: list[str] = []
        row = 0
        with self._archive.open(path) as content:
            for _, element in ElementTree.iterparse(content):
                match element.tag.rpartition("}")[2]:
                    case "row":
                        row = int(element.get("r", row + 1))
                        if element.get("hidden") in ("1", "true") or float(element.get("ht", 15)) < 1:
                            hidden.rows.append(range(row - 1, row))
                        hidden.cells |= {(row - 1, column): text for column, text in self._unseen(element)}
                        element.clear()
                    case "col" if element.get("hidden") in ("1", "true") or float(element.get("width", 8)) < 0.1:
                        hidden.columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
                    case "conditionalFormatting":
                        recoloured += (element.get("sqref") or element.findtext("{*}sqref", "")).split()
                    case "tablePart":
                        table = self._archive.read(_related(self._archive, path)[attribute(element, "id")])
                        recoloured.append(ElementTree.fromstring(table).attrib["ref"])
                    case "picture":  # behind the whole sheet
                        recoloured.append("A:XFD")
        hidden.keep(recoloured)
        return hidden

    def _has_signs_of_hiding(self, path: str) -> bool:
        """A search of the bytes, which takes a fraction of the time that parsing them does."""
        last_tag = b""
        with self._archive.open(path) as content:
            while chunk := content.read(_CHUNK_BYTES):
                text = last_tag + chunk
                if any(sign.search(text) for sign in _SIGNS_OF_HIDING):
                    return True
                last_tag = text[max(text.rfind(b"<"), 0) :]  # the chunk may have ended within it
        return False

    def _unseen(self, row: Element) -> Iterator[tuple[int, str]]:
        """The column of each cell that is not all seen, and what is."""
        for position, cell in enumerate(row):
            name = cell.get("s", "0")
            kind = cell.get("t", "n")
            string = cell if kind == "inlineStr" else None
            if kind == "s" and self._strings:
                string = self._strings.get(cell.findtext("{*}v", ""))
            runs = [] if string is None else [each for each in string.iter() if each.tag.rpartition("}")[2] == "r"]
            if not (len(cell) and name in self._styles.cells and (runs or name in self._hiding)):
                continue
            style = self._styles.cells[name]
            column = coordinate_to_tuple(cell.attrib["r"])[1] - 1 if "r" in cell.attrib else position
            seen = [run for run in runs if not self._styles.in_font(style, run.find("{*}rPr")).hides(is_number=False)]
            if len(seen) < len(runs) or (not runs and style.hides(is_number=kind == "n")):
                yield column, "".join(run.findtext("{*}t", "") for run in seen)


def _in_ods(archive: ZipFile) -> Iterator[tuple[str, HiddenCells]]:
    common = [ElementTree.fromstring(archive.read(name)) for name in archive.namelist() if name == "styles.xml"]
    styles = OpenDocumentStyles(*common)
    hidden = HiddenCells()
    passed = {"row": 0, "column": 0}
    column_styles: list[str | None] = []
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            name = element.tag.rpartition("}")[2]
            if name == "automatic-styles":
                styles = OpenDocumentStyles(element, *common)
            elif name == "table":
                yield attribute(element, "name") or "", hidden
                hidden = HiddenCells()
                passed = {"row": 0, "column": 0}
                column_styles = []
            elif name in ("table-row", "table-column"):
                kind = name.removeprefix("table-")
                span = range(passed[kind], passed[kind] + int(attribute(element, f"number-{kind}s-repeated") or 1))
                passed[kind] = span.stop
                if attribute(element, "visibility") in ("collapse", "filter"):
                    (hidden.rows if kind == "row" else hidden.columns).append(span)
                if kind == "column":
                    column_styles += [attribute(element, "default-cell-style-name")] * len(span[:_MOST_COLUMNS])
                for column, text in _unseen_in_ods(element, styles, column_styles):
                    hidden.cells |= {(row, column): text for row in span}
                element.clear()


def _unseen_in_ods(
    row: Element, styles: OpenDocumentStyles, column_styles: list[str | None]
) -> Iterator[tuple[int, str]]:
    columns = range(0)
    for cell in row:
        columns = range(columns.stop, columns.stop + int(attribute(cell, "number-columns-repeated") or 1))
        for column in columns[:_MOST_COLUMNS] if len(cell) else ():
            default = column_styles[column] if column < len(column_styles) else None
            shown = styles.shown_in_cell(cell, attribute(cell, "style-name") or default)
            if shown is not None:
                yield column, shown


def _in_xls(data: bytes) -> Iterator[tuple[str, HiddenCells]]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())

    def colour(index: int) -> Colour | None:
        parts = book.colour_map.get(index)
        return from_bytes(*parts) if parts else None

    styles = []
    for each in book.xf_list:
        font = book.font_list[each.font_index]
        ground = {0: WHITE, 1: colour(each.background.pattern_colour_index)}.get(each.background.fill_pattern)
        code = book.format_map[each.format_key].format_str if each.format_key in book.format_map else ""
        styles.append(CellStyle(colour(font.colour_index) or BLACK, ground, font.height / 20, code or ""))
    hiding = {is_number: [style.hides(is_number=is_number) for style in styles] for is_number in (True, False)}
    for sheet in book.sheets():
        rows = [range(number, number + 1) for number, row in sheet.rowinfo_map.items() if row.hidden]
        columns = [range(number, number + 1) for number, column in sheet.colinfo_map.items() if column.hidden]
        cells = {
            (number, column): ""
            for number, row in enumerate(sheet.get_rows())
            for column, cell in enumerate(row)
            if hiding[cell.ctype != xlrd.XL_CELL_TEXT][cell.xf_index]
            and (number, column) not in sheet.rich_text_runlist_map
        }
        yield sheet.name, HiddenCells(rows, columns, cells)
