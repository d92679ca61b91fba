"""Which of an Excel workbook's cell styles keep a cell's contents from being seen."""

import re
from typing import NamedTuple
lazy from xml.etree import ElementTree
lazy from xml.etree.ElementTree import Element
lazy from zipfile import ZipFile

lazy from openpyxl.styles.colors import COLOR_INDEX  # type: ignore[import-untyped]

from sixgate.plugins.documents.hidden.colours import (
    BLACK,
    SMALLEST_POINTS,
    WHITE,
    Colour,
    blends_in,
    from_hex,
    lightened,
    theme_colours,
)

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_FORMAT_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|yellow|color ?\d+)\]", re.IGNORECASE)


class CellStyle(NamedTuple):
    """How a cell is drawn."""

    ink: Colour | None
    ground: Colour | None
    points: float
    number_format: str

    def hides(self, *, is_number: bool) -> bool:
        """Whether nothing can be read in the cell."""
        sections = self.number_format.replace('""', "").replace(" ", "").split(";")
        # The first three sections of a format are for numbers, and the fourth is for text.
        is_blank = len(sections) > 1 and not any(sections[:3]) if is_number else sections[3:] == [""]
        if is_blank:
            return True
        has_own_colour = _FORMAT_COLOUR.search(self.number_format)
        return self.points < SMALLEST_POINTS or (not has_own_colour and blends_in(self.ink, self.ground))


class XlsxStyles:
    """The styles of an .xlsx file's cells, and of the runs of text within them."""

    def __init__(self, archive: ZipFile) -> None:
        styles = _part(archive, "xl/styles.xml")
        scheme = {"lt1": WHITE, "dk1": BLACK} | theme_colours(_part(archive, "xl/theme/theme1.xml"))
        self._theme = {str(number): scheme.get(name) for number, name in enumerate(_THEME_ORDER)}
        palette = [each.get("rgb") for each in styles.iterfind("{*}colors/{*}indexedColors/*")] or COLOR_INDEX
        self._palette = {str(number): from_hex(each) for number, each in enumerate(palette[:64])}
        formats = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        fonts = {str(number): font for number, font in enumerate(styles.iterfind("{*}fonts/*"))}
        fills = {str(number): fill for number, fill in enumerate(styles.iterfind("{*}fills/*"))}
        self.cells: dict[str, CellStyle] = {}
        """By the number that a cell gives as its style."""
        for number, each in enumerate(styles.iterfind("{*}cellXfs/*")):
            style = CellStyle(BLACK, WHITE, 11, formats.get(each.get("numFmtId"), ""))
            style = self._filled(style, fills.get(each.get("fillId", "0")))
            self.cells[str(number)] = self.in_font(style, fonts.get(each.get("fontId", "0")))

    def in_font(self, style: CellStyle, font: Element | None) -> CellStyle:
        """A style with the colour and size of a font, or of a run's properties."""
        if font is None:
            return style
        colour = font.find("{*}color")
        size = font.find("{*}sz")
        points = style.points if size is None else float(size.get("val", style.points))
        return style._replace(ink=BLACK if colour is None else self._colour(colour), points=points)

    def _filled(self, style: CellStyle, fill: Element | None) -> CellStyle:
        if fill is None or not len(fill):
            return style
        pattern = fill[0].get("patternType", "none") if fill[0].tag.endswith("patternFill") else "gradient"
        if pattern == "none":
            return style
        if pattern != "solid":
            return style._replace(ground=None)
        colour = fill[0].find("{*}fgColor")
        return style._replace(ground=BLACK if colour is None else self._colour(colour))

    def _colour(self, element: Element) -> Colour | None:
        colour = (
            self._theme.get(element.get("theme", ""))
            or from_hex(element.get("rgb"))
            or self._palette.get(element.get("indexed", ""))
        )
        tint = float(element.get("tint", 0))
        return colour and lightened(colour, 1 - abs(tint), max(tint, 0))


def formatted_strings(archive: ZipFile) -> dict[str, Element]:
    """The shared strings of an .xlsx file whose parts have fonts of their own, by number."""
    strings = {}
    if "xl/sharedStrings.xml" in archive.namelist():
        with archive.open("xl/sharedStrings.xml") as content:
            items = (element for _, element in ElementTree.iterparse(content) if element.tag.endswith("}si"))
            for number, item in enumerate(items):
                if item.find("{*}r") is None:
                    item.clear()
                else:
                    strings[str(number)] = item
    return strings


def _part(archive: ZipFile, name: str) -> Element:
    return ElementTree.fromstring(archive.read(name)) if name in archive.namelist() else Element("")
