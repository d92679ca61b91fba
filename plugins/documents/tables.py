"""Spreadsheets and CSV as Markdown tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
lazy import zipfile

lazy import python_calamine as calamine
lazy from python_calamine import CalamineSheet

from sixgate.gateway import Unreadable
from sixgate.plugins.documents.document import Document, Source, not_read
from sixgate.plugins.documents.number_formats import NumberFormats, ShownNumbers, XlsNumbers, XlsxNumbers
from sixgate.plugins.documents.ods_numbers import OdsNumbers
from sixgate.plugins.documents.xlsb_numbers import XlsbNumbers
lazy from sixgate.plugins.documents.hidden.cells import hidden_cells
lazy from sixgate.plugins.documents.xls_parts import kinds_in_xls

_DELIMITERS = "\t;,|"  # the first wins a tie, since a file with semicolons may have decimal commas
_DECLARED_DELIMITER = re.compile(r'"?sep=([\t;,|])"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 50
_UNFORMATTED = "some number formats were not read, so 15% may come as 0.15"
# By how the names of the archive's members start.
_UNREAD_PARTS = {
    "pictures": re.compile(r"(?:xl/media|Pictures)/."),
    "charts": re.compile(r"xl/charts/.|Object \d+/."),
    "comments": re.compile(r"xl/comments."),
}


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """A table without its empty rows and columns. A title above the header becomes a paragraph."""
    cleaned = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows)
    filled = [row for row in cleaned if any(row)]
    header = next((number for number, row in enumerate(filled[:5]) if sum(map(bool, row)) > 1), 0)
    if header and not all(row[0] for row in filled[:header]):
        header = 0  # a cell further right heads its column
    titles = ["".join(row) + "\n" for row in filled[:header]]
    body = filled[header:]
    used = {column for row in body for column, cell in enumerate(row) if cell}
    lines = ["| " + " | ".join(cell for column, cell in enumerate(row) if column in used) + " |" for row in body]
    if lines:
        lines.insert(1, "|" + " --- |" * len(used))
    return "\n".join(titles + lines)


def csv_text(text: str) -> str:
    """Values that are separated by commas, semicolons, tabs or bars."""
    declared = _DECLARED_DELIMITER.match(text)
    body = text[declared.end() :] if declared else text
    try:
        delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda each: _evenness(body, each))
        return table_text(_rows(body, delimiter))
    except csv.Error:
        return text  # a stray quote would swallow the rows after it, so the model gets them as they were written


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _evenness(text: str, delimiter: str) -> int:
    """How many of the first rows it splits into the same number of cells. `csv.Sniffer` is misled by a title row."""
    sample = islice(_rows(text[:100_000], delimiter, strict=False), _SAMPLE_ROWS)
    return max(Counter(len(row) for row in sample if len(row) > 1).values(), default=0)


def read_workbook(source: Source) -> Document:
    """Every sheet of an Excel or OpenDocument workbook, under its name."""
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.data))
    except calamine.PasswordError as error:
        raise Unreadable("it needs a password") from error
    numbers = _numbers_of(source.data)
    formats = NumberFormats(source, numbers)
    is_xlsx = isinstance(numbers, XlsxNumbers)  # links are read from these alone
    hiding = {} if source.invisible_text else hidden_cells(source.data)
    parts: list[str] = []
    remarks = []
    for about in workbook.sheets_metadata:
        if sum(map(len, parts)) > source.limit:
            break
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            remarks.append(f"the sheet {about.name} holds a chart or macros and was not read")
            continue
        if about.visible != calamine.SheetVisibleEnum.Visible and not source.hidden_parts:
            remarks.append(f"the sheet {about.name} is hidden and was not read")
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False, load_hyperlinks=is_xlsx)
        rows = [[cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
        is_formatted = formats.apply(about.name, rows)
        if is_xlsx:
            _add_links(sheet, rows)
        cells = hiding.get(about.name)
        if cells and source.hidden_parts:
            if cells.blank_invisible(rows):
                remarks.append(f"the invisible cells of the sheet {about.name} were not read")
            cells.mark(rows)
        elif cells and cells.blank(rows):
            remarks.append(f"the hidden cells of the sheet {about.name} were not read")
        if table := table_text(rows):
            hidden = "" if about.visible == calamine.SheetVisibleEnum.Visible else " (hidden)"
            # In the heading, since that goes with each passage of a sheet that is searched.
            warning = "" if is_formatted else f" ({_UNFORMATTED})"
            parts.append(f"# {about.name}{hidden}{warning}\n\n{table}")
            if warning and _UNFORMATTED not in remarks:
                remarks.append(_UNFORMATTED)
    return Document("\n\n".join(parts), remarks=(*remarks, *not_read(_unread_kinds(source))))


def _unread_kinds(source: Source) -> list[str]:
    """What a workbook has besides its cells."""
    found = _kinds_in_archive(source.data) if source.data.startswith(b"PK") else kinds_in_xls(source.data)
    return [kind for kind in _UNREAD_PARTS if kind in found and (kind != "comments" or source.hidden_parts)]


def _kinds_in_archive(data: bytes) -> set[str]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    kinds = {kind for kind, start in _UNREAD_PARTS.items() if any(map(start.match, names))}
    if "content.xml" in names and b"<office:annotation" in archive.read("content.xml"):
        kinds.add("comments")
    return kinds


def _numbers_of(data: bytes) -> ShownNumbers:
    if not data.startswith(b"PK"):
        return XlsNumbers(data)
    names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    if "content.xml" in names:
        return OdsNumbers(data)
    return XlsbNumbers(data) if "xl/workbook.bin" in names else XlsxNumbers(data)


def _add_links(sheet: CalamineSheet, rows: list[list[str]]) -> None:
    for link in sheet.hyperlinks:
        row, column = link.range[0]
        if link.target and row < len(rows) and column < len(rows[row]):
            rows[row][column] = f"[{rows[row][column]}]({link.target})"


def cell_text(value: object) -> str:
    """A value as a spreadsheet shows it, which is to 15 digits."""
    if value is None:
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)
