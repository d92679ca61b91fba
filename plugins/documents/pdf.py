"""PDFs, with their filled forms, links and scanned pages."""

import ctypes
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

lazy from pypdfium2 import PdfDocument, PdfiumError, PdfPage, raw  # type: ignore[import-untyped]

from sixgate.gateway import Unreadable
from sixgate.plugins.documents.decoding import with_unix_line_ends
from sixgate.plugins.documents.document import Document, Scan, Source, of_pages
from sixgate.plugins.documents.pictures import as_jpeg
lazy from sixgate.plugins.documents.hidden.pdf import shown_text

MAX_PDF_PAGES = 2000
_MOST_SECONDS = 20  # of the 25 that a parser has, so that the pages read by then are not lost
_SCAN_PIXELS = 1800  # on the longer side: about 150 dpi for A4
_STAMP_CHARACTERS = 100  # scanners add a page number or their own name as text


def read_pdf(source: Source) -> Document:
    """A file that is locked only against editing opens like any other."""
    deadline = time.monotonic() + _MOST_SECONDS
    try:
        pdf = PdfDocument(source.data)
    except PdfiumError as error:
        is_locked = error.err_code == raw.FPDF_ERR_PASSWORD
        raise Unreadable("the PDF needs a password" if is_locked else "the PDF is damaged") from error
    pdf.init_forms()
    pages: list[str] = []
    scans: list[Scan] = []
    unread = []
    size = 0
    for number in range(1, min(len(pdf), MAX_PDF_PAGES) + 1):
        page = pdf[number - 1]
        text = page.get_textpage().get_text_range() if source.invisible_text else shown_text(page)
        # PDFium puts U+FFFE where it has joined a word that was hyphenated at the end of a line.
        text = with_unix_line_ends(text).replace("\ufffe", "").strip()
        if _is_scanned(page, text):
            if number >= source.scans_from and len(scans) < source.scans:
                scans.append(Scan(number, as_jpeg(page.render(_SCAN_PIXELS / max(page.get_size())).to_pil())))
            else:
                unread.append(number)
        links = (f"<{link}>" for link in dict.fromkeys(_links(pdf, page)) if link not in text)
        pages.append("\n".join(filter(None, [text, *dict.fromkeys(_entries(pdf, page, source)), *links])))
        page.close()
        size += len(pages[-1])
        if size >= source.limit or time.monotonic() > deadline:
            break
    if not (size or scans):
        raise Unreadable("the PDF has no text, only scanned pages" if unread else "the PDF has no text")
    remarks = [_scanned(unread)] if unread else []
    if len(pages) < len(pdf) and size < source.limit:
        remarks.append(f"the pages after {len(pages):,} were not read")
    return of_pages(pages, remarks, scans)


def _is_scanned(page: PdfPage, text: str) -> bool:
    if not text:
        return any(page.get_objects())  # letters that are drawn as outlines need eyes too
    if len(text) > _STAMP_CHARACTERS:
        return False
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _scanned(pages: list[int]) -> str:
    if len(pages) == 1:
        return f"page {pages[0]} is scanned and was not read"
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"pages {listed} are scanned and were not read"


def _entries(pdf: PdfDocument, page: PdfPage, source: Source) -> Iterator[str]:
    """What people have added to a page: the values of its form's fields, typed text and comments."""

    def string(get: Callable[..., int]) -> str:
        size = get(None, 0)
        buffer = ctypes.create_string_buffer(size)
        get(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
        return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        is_on_page = kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
        is_off = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        is_wanted = source.invisible_text if is_off else is_on_page or source.hidden_parts
        if is_wanted and kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            label, name, value = (
                string(partial(get, pdf.formenv, annotation))
                for get in (
                    raw.FPDFAnnot_GetFormFieldAlternateName,
                    raw.FPDFAnnot_GetFormFieldName,
                    raw.FPDFAnnot_GetFormFieldValue,
                )
            )
            if value:
                yield f"{label or name}: {value}"
        elif is_wanted and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            comment = string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
            if comment:
                yield f"Comment: {comment}"
        raw.FPDFPage_CloseAnnot(annotation)


def _links(pdf: PdfDocument, page: PdfPage) -> Iterator[str]:
    position = ctypes.c_int(0)
    link = raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if size := raw.FPDFAction_GetURIPath(pdf, action, None, 0):
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, buffer, size)
            yield buffer.value.decode(errors="replace")
