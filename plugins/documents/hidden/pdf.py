"""The text of a PDF's page without the words that leave no mark on it.

Drawing a page is slow, so its objects are looked through first for text that might be unseen. Only if there is any is
the page drawn, and the picture then decides.
"""

import ctypes
import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, cast

from PIL import Image
from pypdfium2 import PdfMatrix, PdfPage, PdfTextPage, raw  # type: ignore[import-untyped]

from sixgate.plugins.documents.hidden.colours import (
    LEAST_DIFFERENCE,
    SMALLEST_POINTS,
    WHITE,
    Colour,
    blends_in,
    from_bytes,
)
from sixgate.plugins.documents.hidden.geometry import Box

_PIXELS = 1600  # on the longer side
_THINNEST_COVER = 3  # points; anything thinner is a rule or an underline
_MOST_COMPARISONS = 200_000  # of texts with shapes; past that, drawing the page is quicker
_FIRST_UNSPACED = 0x2E80  # from here on, as in Chinese, each character counts as a word
_PAINTLESS_ANNOTATIONS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)

type _Handle = ctypes._Pointer[ctypes.Structure]


class _Mark(NamedTuple):
    """A text, a filled shape or a picture."""

    address: int
    kind: int
    box: Box
    colour: Colour | None = None
    """None if it is not opaque, or not filled."""
    is_doubtful: bool = False
    """Whether a text is clipped, very small, or in a layer that may be off."""
    is_rectangle: bool = False


class _Letter(NamedTuple):
    position: int
    text: _Mark
    box: Box


def shown_text(page: PdfPage) -> str:
    """What a reader sees of a page's text. The invisible text that OCR lays over a scan counts as seen."""
    text = page.get_textpage()
    count = raw.FPDFPage_CountObjects(page)
    marks = list(_marks([raw.FPDFPage_GetObject(page, number) for number in range(count)], None))
    suspects = _suspects([*marks, *_annotations(page)], Box(*page.get_bbox()))
    if not suspects:
        return str(text.get_text_range())
    picture = _Picture(page, has_images=any(mark.kind == raw.FPDF_PAGEOBJ_IMAGE for mark in marks))
    unseen = {
        each.position
        for word in _words(text, suspects)
        if _is_small(text, word[0]) or picture.lacks(word)
        for each in word
    }
    runs = groupby(range(text.count_chars()), unseen.__contains__)
    kept = [list(run) for is_unseen, run in runs if not is_unseen]
    shown = "".join(text.get_text_range(run[0], len(run)) for run in kept)
    return "\n".join(filter(None, (" ".join(line.split()) for line in shown.splitlines()))) if unseen else shown


def _marks(objects: list[_Handle], matrix: PdfMatrix | None, *, is_layered: bool = False) -> Iterator[_Mark]:
    """In the order of drawing. `matrix` leads from the objects' coordinates to the page's."""
    edges = [ctypes.c_float() for _ in range(4)]
    parts = [ctypes.c_uint() for _ in range(4)]
    fill_mode = ctypes.c_int()
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            own = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(each, own)
            inner = [raw.FPDFFormObj_GetObject(each, number) for number in range(raw.FPDFFormObj_CountObjects(each))]
            placed = PdfMatrix.from_raw(own).multiply(matrix or PdfMatrix())
            is_veiled = is_layered or _is_in_layer(each) or bool(raw.FPDFPageObj_HasTransparency(each))
            yield from _marks(inner, placed, is_layered=is_veiled)
            continue
        if kind == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPath_GetDrawMode(each, fill_mode, ctypes.c_int())
        raw.FPDFPageObj_GetBounds(each, *edges)
        box = Box(*[edge.value for edge in edges])
        box = Box(*matrix.on_rect(*box)) if matrix else box
        has_colour = raw.FPDFPageObj_GetFillColor(each, *parts) and parts[3].value > 127
        colour = from_bytes(parts[0].value, parts[1].value, parts[2].value) if has_colour else None
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            is_filled = raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_FILL
            address = ctypes.addressof(each.contents)
            is_doubtful = is_layered or _is_in_layer(each) or _is_clipped(each) or _is_in_small_font(each, box, matrix)
            yield _Mark(address, kind, box, colour if is_filled else None, is_doubtful)
        elif min(box.x1 - box.x0, box.y1 - box.y0) >= _THINNEST_COVER:
            if kind != raw.FPDF_PAGEOBJ_PATH:
                yield _Mark(0, kind, box)
            elif fill_mode.value or raw.FPDFPath_CountSegments(each) == 2:  # a thick line covers too
                yield _Mark(0, kind, box, colour, is_rectangle=raw.FPDFPath_CountSegments(each) in (4, 5))


def _is_in_layer(handle: _Handle) -> bool:
    """Whether it is optional content, which may be switched off."""
    for number in range(raw.FPDFPageObj_CountMarks(handle)):
        name = (raw.FPDF_WCHAR * 3)()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(handle, number), name, 6, ctypes.c_ulong())
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def _is_clipped(handle: _Handle) -> bool:
    """PDFium drops a rectangular clipping path that holds all of an object, so any other may cut it."""
    return bool(raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(handle)) > 0)


def _is_in_small_font(handle: _Handle, box: Box, matrix: PdfMatrix | None) -> bool:
    if not _is_tiny(box):
        return False
    size = ctypes.c_float()
    own = raw.FS_MATRIX()
    raw.FPDFTextObj_GetFontSize(handle, size)
    raw.FPDFPageObj_GetMatrix(handle, own)
    placed = PdfMatrix.from_raw(own).multiply(matrix or PdfMatrix())
    return size.value * math.hypot(placed.c, placed.d) < SMALLEST_POINTS


def _annotations(page: PdfPage) -> Iterator[_Mark]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        edges = raw.FS_RECTF()
        paints = raw.FPDFAnnot_GetSubtype(annotation) not in _PAINTLESS_ANNOTATIONS
        if paints and raw.FPDFAnnot_GetRect(annotation, edges):
            bottom, top = sorted((edges.bottom, edges.top))
            yield _Mark(0, raw.FPDF_PAGEOBJ_PATH, Box(edges.left, bottom, edges.right, top))
        raw.FPDFPage_CloseAnnot(annotation)


def _suspects(marks: list[_Mark], paper: Box) -> dict[int, _Mark]:
    """The texts that might not be seen, by address."""
    scans = [mark for mark in marks if mark.kind == raw.FPDF_PAGEOBJ_IMAGE and mark.box.area > paper.area / 2]
    texts = [(order, mark) for order, mark in enumerate(marks) if mark.address]
    shapes = [(order, mark) for order, mark in enumerate(marks) if not mark.address and mark not in scans]

    def is_suspect(order: int, text: _Mark) -> bool:
        if text.is_doubtful or not paper.holds(text.box) or len(texts) * len(shapes) > _MOST_COMPARISONS:
            return True
        if text.colour is None and not scans:
            return True
        for drawn, shape in reversed(shapes):
            if shape.box.overlaps(text.box):
                if drawn > order or not shape.colour or blends_in(text.colour, shape.colour):
                    return True
                if shape.is_rectangle and shape.box.holds(text.box):
                    return False
        return blends_in(text.colour, WHITE)

    return {text.address: text for order, text in texts if is_suspect(order, text)}


def _is_tiny(box: Box) -> bool:
    return min(box.x1 - box.x0, box.y1 - box.y0) < SMALLEST_POINTS


def _is_small(text: PdfTextPage, letter: _Letter) -> bool:
    """It goes by the whole height of the font, since a comma is small in any."""
    x0, y0, x1, y1 = text.get_charbox(letter.position, loose=True)
    return bool(0 < max(x1 - x0, y1 - y0) < SMALLEST_POINTS and _is_tiny(letter.text.box))


def _words(text: PdfTextPage, suspects: dict[int, _Mark]) -> Iterator[list[_Letter]]:
    """The words of these texts."""
    word: list[_Letter] = []
    for position in range(text.count_chars()):
        handle = raw.FPDFText_GetTextObject(text, position)
        mark = suspects.get(ctypes.addressof(handle.contents)) if handle else None
        code = raw.FPDFText_GetUnicode(text, position) if mark else 0
        if word and (code <= ord(" ") or code >= _FIRST_UNSPACED or mark is not word[-1].text):
            yield word
            word = []
        if mark and code > ord(" "):
            word.append(_Letter(position, mark, Box(*text.get_charbox(position))))
    if word:
        yield word


class _Picture:
    """A page as it is drawn."""

    def __init__(self, page: PdfPage, *, has_images: bool) -> None:
        self._has_images = has_images
        self._paper = Box(*page.get_bbox())
        self._scale = _PIXELS / max(page.get_size())
        turned_back = (360 - page.get_rotation()) % 360
        self._image: Image.Image = page.render(self._scale, rotation=turned_back).to_pil().convert("RGB")

    def lacks(self, word: list[_Letter]) -> bool:
        """Whether a word leaves no mark, or most of its letters do not."""
        x0, y0, x1, y1 = zip(*(letter.box for letter in word), strict=True)
        if self._blends_in(word[0].text.colour, Box(min(x0), min(y0), max(x1), max(y1))) and len(word) > 2:
            return True
        marks = 0
        for letter in word:
            marks += not self._is_flat(letter.box)
            if marks > len(word) / 2:
                return False
        return True

    def _blends_in(self, ink: Colour | None, box: Box) -> bool:
        """For white text that lies across other text. Some OCR programs put white text under a scan."""
        if self._has_images or not blends_in(ink, WHITE) or (part := self._part(box)) is None:
            return False
        shades = part.convert("L").histogram()
        return sum(shades[128:]) > 0.75 * sum(shades) and sum(shades[250:]) > 0.5 * sum(shades)

    def _is_flat(self, box: Box) -> bool:
        part = self._part(box)
        if part is None:
            return True
        ranges = cast("tuple[tuple[int, int], ...]", part.getextrema())
        return all(most - least < 255 * LEAST_DIFFERENCE for least, most in ranges)

    def _part(self, box: Box) -> Image.Image | None:
        """A pixel is added at each side, since an I or a dash fills all of its box."""
        left = max(math.floor((box.x0 - self._paper.x0) * self._scale) - 1, 0)
        right = min(math.ceil((box.x1 - self._paper.x0) * self._scale) + 1, self._image.width)
        top = max(math.floor((self._paper.y1 - box.y1) * self._scale), 0)
        bottom = min(math.ceil((self._paper.y1 - box.y0) * self._scale), self._image.height)
        return self._image.crop((left, top, right, bottom)) if left < right and top < bottom else None
