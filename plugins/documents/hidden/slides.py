"""Takes off a slide what its audience does not see."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.shapes.base import BaseShape
from pptx.slide import Slide

from sixgate.plugins.documents.hidden.colours import (
    BLACK,
    LEAST_OPACITY,
    SMALLEST_POINTS,
    WHITE,
    Colour,
    blends_in,
    from_hex,
    lightened,
    theme_colours,
)
from sixgate.plugins.documents.hidden.geometry import Box

_HIDDEN_SHAPES = ".//p:spTree//*[*/p:cNvPr[@hidden='1' or @hidden='true']]"
_PLACEHOLDERS = ".//p:sp[p:nvSpPr/p:nvPr/p:ph]"
_FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
_WHOLE = 100_000  # percentages are in thousandths


class _Layer(NamedTuple):
    """A shape that paints something."""

    box: Box
    colour: Colour | None
    """Known only for an upright rectangle of one opaque colour."""


def remove_hidden(slide: Slide, width: int, height: int) -> None:
    """Remove shapes that are hidden, off the slide or covered, and text that is tiny or of the colour behind it."""
    for element in slide.element.xpath(_HIDDEN_SHAPES):
        element.getparent().remove(element)
    painter = _Painter(slide)
    area = Box(0, 0, width, height)
    layout = slide.slide_layout
    design = [shape for part in (layout.slide_master, layout) for shape in part.shapes if not shape.is_placeholder]
    below = [_Layer(area, painter.background()), *painter.layers(design)]
    moving = set(slide.element.xpath(".//p:timing//p:spTgt/@spid"))
    shapes = list(slide.shapes)
    layers = [list(painter.layers([shape])) for shape in shapes]
    covers = [[] if str(shape.shape_id) in moving else each for shape, each in zip(shapes, layers, strict=True)]
    for number, shape in enumerate(shapes):
        box = _box(shape)
        if box and str(shape.shape_id) not in moving:
            is_covered = any(each.colour and each.box.holds(box) for above in covers[number + 1 :] for each in above)
            if is_covered or not area.overlaps(box):
                shape.element.getparent().remove(shape.element)
                continue
        painter.empty_unseen(shape, _ground(box, below))
        below += layers[number]


def _box(shape: BaseShape) -> Box | None:
    if None in (shape.left, shape.top, shape.width, shape.height) or not (shape.width and shape.height):
        return None
    return Box(shape.left, shape.top, shape.left + shape.width, shape.top + shape.height)


def _ground(box: Box | None, below: Sequence[_Layer]) -> Colour | None:
    """The one colour that is behind all of a box, if there is one."""
    colours = set()
    for layer in reversed(below):
        if box is None or layer.box.overlaps(box):
            colours.add(layer.colour)
            if box and layer.box.holds(box):
                break
    return colours.pop() if len(colours) == 1 else None


class _Painter:
    """Resolves the colours of one slide through its layout, its master and their theme."""

    def __init__(self, slide: Slide) -> None:
        self._layout = slide.slide_layout
        self._master = self._layout.slide_master
        self._parts: list[Element] = [slide.element, self._layout.element, self._master.element]
        self._theme = ElementTree.fromstring(self._master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob)
        self._scheme = theme_colours(self._theme)
        mapping = _first(self._parts, "{*}clrMapOvr/{*}overrideClrMapping", "{*}clrMap")
        self._names = {} if mapping is None else dict(mapping.attrib)

    def background(self) -> Colour | None:
        background = _first(self._parts, "{*}cSld/{*}bg/*")
        if background is None:
            return WHITE
        if _name(background) == "bgPr":
            return self._colour(_fill([background]))
        fills = self._theme.findall(".//{*}bgFillStyleLst/*")
        is_plain = background.get("idx") == "1001" and fills and _name(fills[0]) == "solidFill"
        return self._colour(background) if is_plain else None

    def layers(self, shapes: Sequence[BaseShape]) -> Iterator[_Layer]:
        for shape in shapes:
            element = shape.element
            fill = self._shape_fill(self._lineage(shape))
            box = _box(shape)
            if box and (fill is not None or _name(element) not in ("sp", "cxnSp")):
                is_rectangle = element.xpath("self::p:sp/p:spPr[a:prstGeom/@prst='rect'][not(a:xfrm/@rot)]")
                yield _Layer(box, self._colour(fill) if is_rectangle else None)

    def empty_unseen(self, shape: BaseShape, ground: Colour | None) -> None:
        element = shape.element
        if _name(element) == "sp":
            self._empty_in_shape(self._lineage(shape), ground)
            return
        members = element.findall(".//{*}sp")
        has_paint = element.find(".//{*}pic") is not None or any(
            self._shape_fill([each]) is not None for each in members
        )
        for member in members:
            self._empty_in_shape([member], None if has_paint else ground)
        is_styled = element.find(".//{*}tableStyleId") is not None
        for cell in element.iterfind(".//{*}tc"):
            fill = _fill(cell.findall("{*}tcPr"))
            if fill is None:
                self._empty_runs(cell, [], None if is_styled else ground)
            else:
                self._empty_runs(cell, [], ground if _name(fill) == "noFill" else self._colour(fill))

    def _empty_in_shape(self, lineage: list[Element], ground: Colour | None) -> None:
        fill = self._shape_fill(lineage)
        lists = [found for each in lineage for found in each.iterfind("{*}txBody/{*}lstStyle")]
        font = lineage[0].find("{*}style/{*}fontRef")
        if font is None:
            placeholder = lineage[0].find(".//{*}ph")
            kind = "other" if placeholder is None else placeholder.get("type", "body").lower()
            name = "title" if kind in ("title", "ctrtitle") else "body" if kind in ("body", "subtitle") else "other"
            lists += self._parts[-1].findall(f"{{*}}txStyles/{{*}}{name}Style")
        self._empty_runs(lineage[0], lists, ground if fill is None else self._colour(fill), font)

    def _empty_runs(
        self, holder: Element, lists: list[Element], ground: Colour | None, font: Element | None = None
    ) -> None:
        for paragraph in holder.iterfind("{*}txBody/{*}p"):
            level = 1 + sum(int(each.get("lvl", 0)) for each in paragraph.iterfind("{*}pPr"))
            defaults = [found for each in lists for found in each.iterfind(f"{{*}}lvl{level}pPr/{{*}}defRPr")]
            for run in paragraph.findall("{*}r"):
                has_words = run.findtext("{*}t", "").strip()
                if has_words and self._is_unseen([*run.findall("{*}rPr"), *defaults], ground, font):
                    paragraph.remove(run)

    def _is_unseen(self, nearest_first: list[Element], ground: Colour | None, font: Element | None) -> bool:
        sizes = [int(each.attrib["sz"]) for each in nearest_first if "sz" in each.attrib]
        if sizes and sizes[0] < 100 * SMALLEST_POINTS:
            return True
        if _first(nearest_first, "{*}ln/{*}solidFill", "{*}effectLst/*", "{*}hlinkClick") is not None:
            return False  # an outline, a shadow or a link's own colour shows it
        fill = _fill(nearest_first)
        if fill is not None and (_name(fill) == "noFill" or _share(fill, "alpha", 1) < LEAST_OPACITY):
            return True
        highlight = _first(nearest_first, "{*}highlight")
        ink = self._colour(font if fill is None else fill)
        return blends_in(ink, ground if highlight is None else self._colour(highlight))

    def _lineage(self, shape: BaseShape) -> list[Element]:
        """A shape, and the placeholders of the layout and the master that it takes after."""
        lineage: list[Element] = [shape.element]
        index = shape.placeholder_format.idx if shape.is_placeholder else None
        for base in self._layout.element.xpath(_PLACEHOLDERS):
            if base.ph_idx == index:
                kinds = ("title",) if index == 0 else (_kind(base), "body")
                masters = {_kind(each): each for each in self._master.element.xpath(_PLACEHOLDERS)}
                lineage += [base, *[masters[kind] for kind in kinds if kind in masters][:1]]
        return lineage

    def _shape_fill(self, lineage: list[Element]) -> Element | None:
        """What a shape is filled with, or None if it is clear."""
        fill = _fill([found for each in lineage for found in each.iterfind("{*}spPr")])
        if fill is None:
            fill = _first(lineage, "{*}style/{*}fillRef")
        return None if fill is None or _name(fill) == "noFill" or fill.get("idx") == "0" else fill

    def _colour(self, holder: Element | None) -> Colour | None:
        """The colour inside a fill or a reference to the theme, if it is a single opaque one."""
        if holder is None or len(holder) != 1 or any(_name(each) not in ("lumMod", "lumOff") for each in holder[0]):
            return None
        value = holder[0].get("lastClr") or holder[0].get("val", "")
        named = {"white": WHITE, "black": BLACK, **self._scheme}
        colour = from_hex(value) or named.get(self._names.get(value, value))
        return colour and lightened(colour, _share(holder, "lumMod", 1), _share(holder, "lumOff", 0))


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _kind(placeholder: Element) -> str:
    return placeholder.findall(".//{*}ph")[0].get("type", "body")


def _first(nearest_first: Sequence[Element], *paths: str) -> Element | None:
    return next((found for each in nearest_first for path in paths for found in each.iterfind(path)), None)


def _fill(nearest_first: Sequence[Element]) -> Element | None:
    return next((child for each in nearest_first for child in each if _name(child) in _FILLS), None)


def _share(holder: Element, name: str, default: float) -> float:
    found = holder.find(f"*/{{*}}{name}")
    if found is None:
        return default
    value = found.attrib["val"]
    return float(value[:-1]) / 100 if value.endswith("%") else int(value) / _WHOLE
