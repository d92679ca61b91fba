"""The formats of an .xlsb file's numbers, from the few records of [MS-XLSB] that hold them.

The maintained libraries for this format give only the values.
"""

import io
import posixpath
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import IO
lazy from xml.etree import ElementTree
lazy from zipfile import ZipFile

lazy from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format  # type: ignore[import-untyped]

from sixgate.plugins.documents.hidden.cell_styles import CellStyle
from sixgate.plugins.documents.hidden.colours import WHITE, Colour, from_bytes
from sixgate.plugins.documents.number_formats import ShownRow, formatted

# The records' types.
_ROW = 0
_PACKED_NUMBER = 2
_NUMBER = 5
_FORMULA_NUMBER = 9
_VALUES = range(2, 12)
_TEXTS = (6, 7, 8)
_FONT = 43
_FORMAT = 44
_FILL = 45
_STYLE = 47
_COLUMNS = 60
_SHEET = 156
_CELL_STYLES_BEGIN = 617
_RECOLOURING = (461, 661)  # a conditional format, and a table

_MOST_COLUMNS = 16_384


class XlsbNumbers:
    """The `ShownNumbers` of an .xlsb file."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def rows(self, sheet: str) -> Iterator[ShownRow]:
        row: ShownRow = []
        row_number = 0
        for kind, record in _records(self._archive.open(self._paths[sheet])):
            if kind == _ROW:
                while row_number < int.from_bytes(record[:4], "little"):  # empty rows have no record
                    yield row
                    row = []
                    row_number += 1
            elif kind in (_PACKED_NUMBER, _NUMBER, _FORMULA_NUMBER):
                column = min(int.from_bytes(record[:4], "little"), _MOST_COLUMNS)
                code = self._codes[int.from_bytes(record[4:7], "little")]
                value = _unpacked(record[8:12]) if kind == _PACKED_NUMBER else struct.unpack_from("<d", record, 8)[0]
                row += [""] * (column + 1 - len(row))
                row[column] = formatted(value, code)
        yield row

    def hidden(self) -> Iterator[tuple[str, list[range], list[range], list[tuple[int, int]]]]:
        """Each sheet's name, with the rows, the columns and the single cells that it hides."""
        for sheet, path in self._paths.items():
            rows = []
            columns = []
            cells = []
            row = 0
            is_recoloured = False
            for kind, record in _records(self._archive.open(path)) if path in self._archive.namelist() else ():
                first = int.from_bytes(record[:4], "little")
                if kind == _ROW:
                    row = first
                    if int.from_bytes(record[11:12]) & 0x10:  # fDyZero
                        rows.append(range(row, row + 1))
                elif kind in _VALUES:
                    if (int.from_bytes(record[4:7], "little"), kind not in _TEXTS) in self._hiding:
                        cells.append((row, first))
                elif kind in _RECOLOURING:
                    is_recoloured = True
                elif kind == _COLUMNS and int.from_bytes(record[16:17]) & 1:  # fHidden
                    columns.append(range(first, int.from_bytes(record[4:8], "little") + 1))
            yield sheet, rows, columns, [] if is_recoloured else cells

    @cached_property
    def _archive(self) -> ZipFile:
        return ZipFile(io.BytesIO(self._data))

    @cached_property
    def _paths(self) -> dict[str, str]:
        """Where each sheet lies in the archive, by its name."""
        relations = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.bin.rels"))
        targets = {each.attrib["Id"]: each.attrib["Target"] for each in relations}
        paths = {}
        for kind, record in _records(self._archive.open("xl/workbook.bin")):
            if kind == _SHEET:
                fields = io.BytesIO(record[8:])
                target = targets.get(_text(fields), "")
                paths[_text(fields)] = posixpath.join("xl", target).lstrip("/")
        return paths

    @cached_property
    def _codes(self) -> list[str]:
        """The number format of each cell style. A date's counts as `General`, which leaves the date alone."""
        return ["General" if is_date_format(each.number_format) else each.number_format for each in self._styles]

    @cached_property
    def _hiding(self) -> set[tuple[int, bool]]:
        """The number of each style that hides a cell, and whether it does so for numbers or for text."""
        return {
            (number, is_number)
            for number, style in enumerate(self._styles)
            for is_number in (True, False)
            if style.hides(is_number=is_number)
        }

    @cached_property
    def _styles(self) -> list[CellStyle]:
        formats = dict(BUILTIN_FORMATS)
        fonts: dict[int, tuple[Colour | None, float]] = {}
        grounds: dict[int, Colour | None] = {}
        styles: list[CellStyle] = []
        has_styles = "xl/styles.bin" in self._archive.namelist()
        for kind, record in _records(self._archive.open("xl/styles.bin")) if has_styles else ():
            if kind == _FORMAT:
                formats[int.from_bytes(record[:2], "little")] = _text(io.BytesIO(record[2:]))
            elif kind == _FONT:
                fonts[len(fonts)] = (_colour(record[12:20]), int.from_bytes(record[:2], "little") / 20)
            elif kind == _FILL:
                grounds[len(grounds)] = {0: WHITE, 1: _colour(record[4:12])}.get(int.from_bytes(record[:4], "little"))
            elif kind == _CELL_STYLES_BEGIN:
                styles.clear()  # those so far were the named styles
            elif kind == _STYLE:
                code, font, fill = (int.from_bytes(record[start : start + 2], "little") for start in (2, 4, 6))
                ink, points = fonts.get(font, (None, 11))
                styles.append(CellStyle(ink, grounds.get(fill), points, formats.get(code, "General")))
        return styles


def _colour(fields: bytes) -> Colour | None:
    """A BrtColor. Its lowest bit says whether it carries its red, green and blue, and a tint would change those."""
    is_plain = len(fields) == 8 and fields[0] & 1 and not any(fields[2:4])
    return from_bytes(*fields[4:7]) if is_plain else None


def _records(part: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each record's type and contents."""
    with part:
        while (kind := _varint(part)) is not None:
            yield kind, part.read(_varint(part) or 0)


def _varint(part: IO[bytes]) -> int | None:
    """Seven bits to a byte, the lowest first. None at the end of the part."""
    number = 0
    for shift in range(0, 28, 7):
        byte = part.read(1)
        if not byte:
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def _text(fields: IO[bytes]) -> str:
    length = int.from_bytes(fields.read(4), "little", signed=True)
    return fields.read(2 * max(length, 0)).decode("utf-16-le")


def _unpacked(packed: bytes) -> float:
    """An RkNumber: 30 bits of an integer or of a double's start, and two flags."""
    bits = int.from_bytes(packed, "little", signed=True)
    is_integer = bits & 2
    is_in_hundredths = bits & 1
    value: float = bits >> 2 if is_integer else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
    return value / 100 if is_in_hundredths else value
