"""The numbers of an .ods file, each of which is saved with the text that it was shown as."""

import io
import re
from collections.abc import Iterator
from itertools import repeat
lazy import zipfile
lazy from xml.etree import ElementTree
lazy from xml.etree.ElementTree import Element

from sixgate.plugins.documents.number_formats import ShownRow

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_MOST_COLUMNS = 16_384
_FIGURES = re.compile(r"[.,]?\d(?:[.,'\u2019\s]?\d)*")
_OTHER_MARKS = str.maketrans(".,", ",.")


class OdsNumbers:
    """The `ShownNumbers` of an .ods file."""

    def __init__(self, data: bytes) -> None:
        self._rows = _all_rows(data)
        self._next: tuple[str, Element] | None = None

    def rows(self, sheet: str) -> Iterator[ShownRow]:
        """The file is read once, so sheets must be asked for in their order."""
        self._next = self._next or next(self._rows)
        while self._next[0] != sheet:
            self._next = next(self._rows)
        while self._next and self._next[0] == sheet:
            row = self._next[1]
            yield from repeat(_shown_row(row), int(row.get(f"{_TABLE}number-rows-repeated", 1)))
            self._next = next(self._rows, None)


def _all_rows(data: bytes) -> Iterator[tuple[str, Element]]:
    """Each row with its sheet's name. A row is emptied when the next is asked for, to save memory."""
    sheet = ""
    with zipfile.ZipFile(io.BytesIO(data)).open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                sheet = element.get(f"{_TABLE}name", "")
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                yield sheet, element
                element.clear()


def _shown_row(row: Element) -> ShownRow:
    shown: ShownRow = []
    column = 0
    for cell in row:
        repeats = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), _MOST_COLUMNS - column)
        if text := _shown(cell):
            shown += [""] * (column - len(shown)) + [text] * repeats
        column += repeats
    return shown


def _shown(cell: Element) -> str:
    kind = cell.get(f"{_OFFICE}value-type")
    if kind not in ("float", "percentage", "currency"):
        return ""
    value = float(cell.attrib[f"{_OFFICE}value"])
    text = " ".join("".join(paragraph.itertext()) for paragraph in cell.findall("{*}p")).strip()
    exact = f"{value * 100:.15g}%" if kind == "percentage" else f"{value:.15g} {cell.get(f'{_OFFICE}currency', '')}"
    figures = _FIGURES.search(text)
    if figures is None or (kind == "percentage" and "%" not in text):
        return exact.strip()
    # The text is in its writer's locale, where 1.299 may be more than a thousand.
    for written in (figures[0], figures[0].translate(_OTHER_MARKS)):
        if _rounds_to(abs(value * 100 if kind == "percentage" else value), written):
            return text.replace(figures[0], written, 1)
    return f"{text} ({exact.strip()})"


def _rounds_to(value: float, figures: str) -> bool:
    """Whether these figures show the value, if a point is their decimal mark."""
    whole, _, decimals = figures.partition(".")
    if decimals and not decimals.isdecimal():
        return False
    shown = float(re.sub(r"\D", "", whole) + f".{decimals}0")
    return abs(shown - value) <= 0.51 / 10.0 ** len(decimals)
