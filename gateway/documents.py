"""The text of a document, for attachments, knowledge folders and fetched files alike."""

import io
import logging

from sixgate.gateway.errors import SixgateError
from sixgate.gateway.text import valid_unicode

MAX_PDF_PAGES = 2000


class Unreadable(SixgateError):
    """Its text completes the sentence "cannot read this file: …"."""


def document_text(data: bytes, *, limit: int) -> str:
    """The first `limit` characters of a PDF or of UTF-8 text. A PDF takes a while, so call this in a thread."""
    if data.startswith(b"%PDF-"):
        return _pdf_text(data, limit)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("it is neither a PDF nor UTF-8 text")
    return text.replace("\r\n", "\n")[:limit]


def _pdf_text(data: bytes, limit: int) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns of each flaw that it works around
    pages, size = [], 0
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages[:MAX_PDF_PAGES]:
            pages.append(page.extract_text())
            if (size := size + len(pages[-1])) >= limit:
                break
    except Exception as error:  # a damaged file can raise nearly anything
        raise Unreadable("the PDF is damaged or needs a password") from error
    if not (text := "\n\n".join(pages).strip()):
        raise Unreadable("the PDF has no text, only images")
    return valid_unicode(text[:limit])
