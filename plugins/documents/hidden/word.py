"""Takes out of a Word file the text that is hidden, too small to read, or of the colour that is behind it."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sixgate.plugins.documents.hidden.colours import BLACK, SMALLEST_POINTS, WHITE, Colour, blends_in, from_hex
from sixgate.plugins.documents.hidden.elements import attribute

_TEXT_PART = re.compile(r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml")
_OFF = ("0", "false", "off")
_BANNER_HEIGHT = 1_800_000  # 5 cm; a smaller picture in a header is a logo, and lies behind no text of the body
_HIGHLIGHTS = {
    "black": "000000", "blue": "0000FF", "cyan": "00FFFF", "green": "00FF00", "magenta": "FF00FF", "red": "FF0000",
    "yellow": "FFFF00", "white": "FFFFFF", "darkBlue": "000080", "darkCyan": "008080", "darkGreen": "008000",
    "darkMagenta": "800080", "darkRed": "800000", "darkYellow": "808000", "darkGray": "808080", "lightGray": "C0C0C0",
}  # fmt: skip


def shown_word(data: bytes) -> bytes:
    """A .docx file without the text that its reader does not see."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    parts = {name: ElementTree.fromstring(archive.read(name)) for name in names if _TEXT_PART.fullmatch(name)}
    styles = ElementTree.fromstring(archive.read("word/styles.xml")) if "word/styles.xml" in names else Element("")
    shows_background = "word/settings.xml" in names and b"displayBackgroundShape" in archive.read("word/settings.xml")
    formatting = _Formatting(styles)
    paper = _paper(parts, shows_background)
    for root in parts.values():
        body = root.find("{*}body")
        for page in _pages(root if body is None else body):
            # Where a floating shape or picture lies is known only once the page is laid out.
            ground = None if any(map(_has_floating_shape, page)) else paper
            for block in page:
                formatting.empty_unseen(block, ground, [])
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as shown:
        for name in names:
            shown.writestr(name, ElementTree.tostring(parts[name]) if name in parts else archive.read(name))
    return result.getvalue()


def _paper(parts: dict[str, Element], shows_background: bool) -> Colour | None:
    for name, root in parts.items():
        sizes = root.iterfind(".//{*}anchor/{*}extent") if "header" in name else ()
        if any(int(size.get("cy", 0)) > _BANNER_HEIGHT for size in sizes):
            return None
    for root in parts.values():
        if (background := root.find("{*}background")) is not None:
            colour = from_hex(attribute(background, "color"))
            return colour if (shows_background or colour == WHITE) and not len(background) else None
    return WHITE


def _pages(blocks: Iterable[Element]) -> Iterator[list[Element]]:
    """Paragraphs and tables, divided where the file notes a page break."""
    page: list[Element] = []
    for block in blocks:
        if block.find(".//{*}lastRenderedPageBreak") is not None:
            yield page
            page = []
        page.append(block)
        if any(attribute(each, "type") == "page" for each in block.iterfind(".//{*}br")):
            yield page
            page = []
    yield page


def _has_floating_shape(block: Element) -> bool:
    return any(block.find(f".//{{*}}{name}") is not None for name in ("anchor", "pict"))


class _Formatting:
    """Resolves formatting through a document's styles."""

    def __init__(self, styles: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in styles.iterfind("{*}style")}
        self._defaults = styles.findall("{*}docDefaults/{*}rPrDefault")
        self._normal = [
            style
            for style in self._styles.values()
            if attribute(style, "type") == "paragraph" and attribute(style, "default") not in (None, *_OFF)
        ]

    def empty_unseen(self, element: Element, ground: Colour | None, inherited: list[Element]) -> None:
        """`ground` is the colour behind the element, and `inherited` has its paragraph's styles, the nearest first."""
        match element.tag.rpartition("}")[2]:
            case "tbl":
                styles = self._with_bases(element.find("{*}tblPr/{*}tblStyle"))
                # A table's style may shade just its first row, or every second one.
                if any(
                    _shaded([shading], ground) != ground for each in styles for shading in each.findall(".//{*}shd")
                ):
                    ground = None
                ground = _shaded(element.findall("{*}tblPr/{*}shd"), ground)
            case "tr":
                ground = _shaded(element.findall("{*}tblPrEx/{*}shd"), ground)
            case "tc":
                ground = _shaded(element.findall("{*}tcPr/{*}shd"), ground)
            case "txbxContent":
                ground = None
            case "p":
                inherited = self._with_bases(element.find("{*}pPr/{*}pStyle")) or self._normal
                ground = _shaded(_found([element, *inherited], "{*}pPr/{*}shd"), ground)
            case "r":
                styles = self._with_bases(element.find("{*}rPr/{*}rStyle"))
                nearest_first = [element, *styles, *inherited, *self._defaults]
                if _value(nearest_first, "vanish", "on") not in (None, *_OFF):
                    # The marks of a field must stay in pairs, and a comment's anchor is often hidden text.
                    element[:] = [*element.findall("{*}fldChar"), *element.findall("{*}commentReference")]
                elif _is_illegible(nearest_first, ground):
                    for text in element.findall("{*}t"):
                        text.text = " " if (text.text or "").isspace() else ""
            case "pPr" | "rPr":
                return
        for child in element:
            self.empty_unseen(child, ground, inherited)

    def _with_bases(self, reference: Element | None) -> list[Element]:
        chain: list[Element] = []
        while reference is not None:
            style = self._styles.get(attribute(reference, "val"))
            if style is None or style in chain:
                break
            chain.append(style)
            reference = style.find("{*}basedOn")
        return chain


def _is_illegible(nearest_first: list[Element], ground: Colour | None) -> bool:
    half_points = _value(nearest_first, "sz") or ""
    if half_points.isdecimal() and int(half_points) < 2 * SMALLEST_POINTS:
        return True
    ink = from_hex(_value(nearest_first, "color"))
    highlight = from_hex(_HIGHLIGHTS.get(_value(nearest_first, "highlight") or ""))
    if highlight:  # the automatic colour turns white on dark shading, but not on a dark highlight
        is_blended = blends_in(ink or BLACK, highlight)
    else:
        is_blended = ink is not None and blends_in(ink, _shaded(_found(nearest_first, "{*}rPr/{*}shd"), ground))
    outlines = ("outline", "shadow", "emboss", "imprint", "textOutline/{*}solidFill", "textFill/{*}gradFill")
    return is_blended and not any(_found(nearest_first, f"{{*}}rPr/{{*}}{name}") for name in outlines)


def _found(nearest_first: list[Element], path: str) -> list[Element]:
    return [found for each in nearest_first for found in each.iterfind(path)]


def _value(nearest_first: list[Element], name: str, if_bare: str | None = None) -> str | None:
    """The value of a run's property, or None if nothing sets it."""
    found = _found(nearest_first, f"{{*}}rPr/{{*}}{name}")
    return attribute(found[0], "val") or if_bare if found else None


def _shaded(shadings: list[Element], ground: Colour | None) -> Colour | None:
    """The colour that the first of these shadings gives."""
    if not shadings:
        return ground
    pattern = attribute(shadings[0], "val")
    if pattern == "solid":
        return from_hex(attribute(shadings[0], "color"))
    if pattern not in (None, "clear", "nil"):
        return None
    return from_hex(attribute(shadings[0], "fill")) or ground
