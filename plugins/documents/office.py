"""Word, RTF and PowerPoint files."""

import io
import re
from collections.abc import Iterable, Iterator
lazy import zipfile
lazy from xml.etree import ElementTree

lazy import mammoth  # type: ignore[import-untyped]
lazy from pptx import Presentation
lazy from pptx.chart.chart import Chart
lazy from pptx.shapes.autoshape import Shape
lazy from pptx.shapes.base import BaseShape
lazy from pptx.shapes.graphfrm import GraphicFrame
lazy from pptx.shapes.group import GroupShape
lazy from pptx.slide import Slide
lazy from pptx.text.text import TextFrame
lazy from striprtf.striprtf import rtf_to_text

from sixgate.plugins.documents.decoding import decode
from sixgate.plugins.documents.document import Document, Source, not_read, of_pages
from sixgate.plugins.documents.hidden.rtf import shown_rtf
from sixgate.plugins.documents.pages import html_text
from sixgate.plugins.documents.tables import cell_text, table_text
lazy from sixgate.plugins.documents.hidden.slides import remove_hidden
lazy from sixgate.plugins.documents.hidden.word import shown_word

_WORD_STYLES = "p[style-name='Title'] => h1:fresh"
_WITH_COMMENTS = f"{_WORD_STYLES}\ncomment-reference => sup"
_LARGEST_SLIDE = 51_206_400  # 56 inches
_MARGIN_PART = re.compile(r"word/(header|footer)\d*\.xml")


def read_word(source: Source) -> Document:
    """A .docx file with its notes and comments, as it would be with all tracked changes accepted."""
    pictures = []

    def described(image: object) -> dict[str, str]:
        pictures.append(image)
        return {}  # mammoth adds the description

    data = source.data if source.invisible_text else shown_word(source.data)
    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map=_WITH_COMMENTS if source.hidden_parts else _WORD_STYLES,
        convert_image=mammoth.images.img_element(described),
    )
    text = "\n\n".join(filter(None, [html_text(converted.value), *_margins(data)]))
    names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    left_out = ["pictures"] if pictures else []
    left_out += (kind for kind in ("charts", "diagrams") if any(name.startswith(f"word/{kind}/") for name in names))
    return Document(text, remarks=not_read(left_out))


def _margins(data: bytes) -> list[str]:
    """The words in the pages' headers and footers, which mammoth leaves out."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    lines = []
    for name in archive.namelist():
        if part := _MARGIN_PART.fullmatch(name):
            paragraphs = ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p")
            words = " ".join("".join(run.text or "" for run in each.iterfind(".//{*}t")) for each in paragraphs).strip()
            if words and not words.isdigit():
                lines.append(f"Page {part[1]}: {words}")
    return list(dict.fromkeys(lines))


def read_rtf(source: Source) -> Document:
    """An .rtf file, which some programs save as .doc."""
    rtf = decode(source.data.rstrip(b"\0"))
    text = rtf_to_text(rtf if source.invisible_text else shown_rtf(rtf), errors="replace")
    return Document(text.strip(), remarks=("its pictures were not read",) if rb"\pict" in source.data else ())


def read_slides(source: Source) -> Document:
    """A .pptx file, with the speaker's notes and the figures of its charts."""
    deck = Presentation(io.BytesIO(source.data))
    slides = list(deck.slides)
    targets = {relation.reltype.rpartition("/")[2] for slide in slides for relation in slide.part.rels.values()}
    remarks = ["its pictures and diagrams were not read"] if targets & {"image", "diagramData"} else []
    pages = []
    for number, slide in enumerate(slides, 1):
        if _is_hidden(slide) and not source.hidden_parts:
            pages.append("")  # so that the later slides keep their numbers
            remarks.append(f"slide {number} is hidden and was not read")
            continue
        if not source.invisible_text:
            remove_hidden(slide, deck.slide_width or _LARGEST_SLIDE, deck.slide_height or _LARGEST_SLIDE)
        pages.append(_slide_text(slide, number) + (_notes_text(slide) if source.hidden_parts else ""))
    return of_pages(pages, remarks)


def _is_hidden(slide: Slide) -> bool:
    return slide.element.get("show") in ("0", "false")


def _slide_text(slide: Slide, number: int) -> str:
    title = slide.shapes.title
    words = " ".join(title.text_frame.text.split()) if title is not None and title.has_text_frame else ""
    heading = f"# Slide {number} (hidden)" if _is_hidden(slide) else f"# Slide {number}"
    parts = [f"{heading}: {words}" if words else heading]
    parts += _shapes_text(shape for shape in slide.shapes if shape != title)
    return "\n\n".join(filter(None, parts))


def _notes_text(slide: Slide) -> str:
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    return f"\n\nNotes: {_frame_text(notes)}" if notes is not None and notes.text.strip() else ""


def _shapes_text(shapes: Iterable[BaseShape]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes_text(shape.shapes)
        elif isinstance(shape, Shape):
            yield _frame_text(shape.text_frame)
        elif isinstance(shape, GraphicFrame) and shape.has_table:
            yield table_text([_frame_text(cell.text_frame) for cell in row.cells] for row in shape.table.rows)
        elif isinstance(shape, GraphicFrame) and shape.has_chart:
            yield _chart_text(shape.chart)


def _frame_text(frame: TextFrame) -> str:
    lines = []
    for paragraph in frame.paragraphs:
        targets = dict.fromkeys(run.hyperlink.address for run in paragraph.runs)
        links = "".join(f" <{target}>" for target in targets if target)
        lines.append("  " * paragraph.level + paragraph.text.replace("\v", "\n") + links)
    return "\n".join(lines).strip()


def _chart_text(chart: Chart) -> str:
    rows = []
    try:
        for plot in chart.plots:
            rows.append(["Chart", *map(str, plot.categories)])
            rows += ([series.name, *map(cell_text, series.values)] for series in plot.series)
    except ValueError, NotImplementedError:  # the library knows no 3-D bars, for one
        return "(A chart that could not be read)"
    return table_text(rows)
