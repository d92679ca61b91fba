"""Numbers as a spreadsheet shows them. The faster library that reads the values knows no formats."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

lazy import xlrd  # type: ignore[import-untyped]
lazy from openpyxl import load_workbook  # type: ignore[import-untyped]
lazy from xlfmt import format_value  # type: ignore[import-untyped]

from sixgate.plugins.documents.document import Source

_MOST_CELLS = 300_000  # more would use up the parser's time
_PLAIN = ("General", "@")

type ShownRow = list[str]
"""The text of each formatted number in a row, from column A. It is empty for any other cell."""


class ShownNumbers(Protocol):
    """Reads the formatted numbers of one kind of workbook. Dates are left out: their ISO form cannot be misread."""

    def rows(self, sheet: str) -> Iterator[ShownRow]:
        """A sheet's rows, from row 1."""


class NumberFormats:
    """Gives one workbook's numbers their formats."""

    def __init__(self, source: Source, numbers: ShownNumbers) -> None:
        self._limit = source.limit
        self._numbers = numbers
        self._cells_left = _MOST_CELLS

    def apply(self, sheet: str, rows: list[list[str]]) -> bool:
        """Rewrite the formatted numbers among a sheet's cells, which start at A1. Returns whether all were read."""
        try:
            return self._apply(sheet, rows)
        except Exception:  # the values are still worth having if a stricter reader refuses the file
            return False

    def _apply(self, sheet: str, rows: list[list[str]]) -> bool:
        characters = 0
        for row, shown in zip(rows, self._numbers.rows(sheet), strict=False):
            if characters > self._limit:
                break
            if self._cells_left <= 0:
                return False
            self._cells_left -= len(shown)
            for column, text in enumerate(shown[: len(row)]):
                row[column] = text or row[column]
            characters += sum(len("".join(text.split())) for text in row)
        return True


def formatted(value: float, code: str) -> str:
    """A number in one of Excel's formats. Empty if the format adds nothing, hides the number or is not understood."""
    if code not in _PLAIN:
        with suppress(ValueError):
            return str(format_value(value, code)).strip()
    return ""


class XlsxNumbers:
    """The `ShownNumbers` of an .xlsx or .xlsm file."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._workbook = None

    def rows(self, sheet: str) -> Iterator[ShownRow]:
        workbook = self._workbook or load_workbook(io.BytesIO(self._data), read_only=True, data_only=True)
        self._workbook = workbook
        cells = workbook[sheet]
        cells.reset_dimensions()  # some programs save a wrong size
        for row in cells.iter_rows():
            yield [
                formatted(cell.value, cell.number_format) if type(cell.value) in (int, float) else "" for cell in row
            ]


class XlsNumbers:
    """The `ShownNumbers` of an .xls file."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._workbook = None

    def rows(self, sheet: str) -> Iterator[ShownRow]:
        # Without a `logfile`, it prints its warnings.
        workbook = self._workbook or xlrd.open_workbook(
            file_contents=self._data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        self._workbook = workbook
        codes = [workbook.format_map[style.format_key].format_str or "General" for style in workbook.xf_list]
        for row in workbook.sheet_by_name(sheet).get_rows():
            yield [
                formatted(cell.value, codes[cell.xf_index]) if cell.ctype == xlrd.XL_CELL_NUMBER else "" for cell in row
            ]
        workbook.unload_sheet(sheet)
