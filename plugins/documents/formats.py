"""Telling a file's format, and handing the file to that format's reader.

Each reader imports its library when it is called, which is in the child process, so the daemon loads none of them.
"""

import email.message
import io
import re
from collections.abc import Callable
from pathlib import PurePosixPath
lazy import zipfile

from msgspec import structs
lazy from python_calamine import CalamineError

from sixgate.gateway import Unreadable
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.documents.decoding import decode, is_guesswork, with_unix_line_ends
from sixgate.plugins.documents.document import Document, Source
from sixgate.plugins.documents.epub import read_epub
from sixgate.plugins.documents.hidden.comments import shown_markdown, shown_rst
from sixgate.plugins.documents.mail import read_mail
from sixgate.plugins.documents.markup import asciidoc_text, mdx_text
from sixgate.plugins.documents.office import read_rtf, read_slides, read_word
from sixgate.plugins.documents.opendocument import read_opendocument
from sixgate.plugins.documents.pages import page_text
from sixgate.plugins.documents.pdf import read_pdf
from sixgate.plugins.documents.suffixes import TEXT_FORMATS
from sixgate.plugins.documents.tables import csv_text, read_workbook

_CONVERTERS: dict[str, Callable[[str], str]] = {"csv": csv_text, "mdx": mdx_text, "asciidoc": asciidoc_text}
_WITHOUT_COMMENTS = {".md": shown_markdown, ".markdown": shown_markdown, ".mdx": shown_markdown, ".rst": shown_rst}
_GUESSED = "it does not name its encoding, so accented letters may be wrong unless it is saved as UTF-8"
_SMALL_BYTES = 2**17
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,200}<(?:!doctype html|html|table)\b", re.IGNORECASE)
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,200}\{\\rtf")
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ZIPPED: dict[str, Callable[[Source], Document]] = {
    "word/": read_word,
    "xl/": read_workbook,
    "ppt/": read_slides,
    "content.xml": read_opendocument,
    "META-INF/container.xml": read_epub,
}
"""By how the name of one of the archive's members starts."""


def read_if_simple(source: Source) -> Document | None:
    """Read UTF-8 text that takes less work than starting a child would. None for any other file."""
    kind = _format(source)
    if len(source.data) <= _SMALL_BYTES:
        is_simple = kind == "plain" or kind in _CONVERTERS
    else:  # one search of a long text would hold the interpreter's lock, and so the whole daemon
        is_simple = kind == "plain" and _comment_remover(source) is None
    if not is_simple or _content_type(source).get_content_charset("utf-8") != "utf-8" or b"\0" in source.data:
        return None
    try:
        text = _wanted(source, source.data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None
    if kind == "plain":
        return Document(with_unix_line_ends(text[: 2 * source.limit])[: source.limit])
    return Document(_CONVERTERS[kind](with_unix_line_ends(text))[: source.limit])


def read_any(source: Source) -> Document:
    """Call it through `parse_in_child`, since a small file can keep a parser busy for hours."""
    try:
        document = _read(source)
    except Unreadable:
        raise
    except (MemoryError, RecursionError) as error:
        raise Unreadable("it is too complex to read") from error
    except Exception as error:  # a damaged file can raise nearly anything
        raise Unreadable("it is damaged or needs a password") from error
    return structs.replace(
        document,
        text=valid_unicode(document.text[: source.limit]),
        remarks=tuple(map(valid_unicode, document.remarks)),
    )


def _read(source: Source) -> Document:
    kind = _format(source)
    match kind:
        case "pdf":
            return read_pdf(source)
        case "zip":
            return _read_zipped(source)
        case "old office":
            return _read_old_office(source)
        case "rtf":
            return read_rtf(source)
        case "mail":
            return read_mail(source)
    declared = _content_type(source).get_content_charset("")
    text = source_text(source)
    remarks = (_GUESSED,) if not declared and is_guesswork(source.data) else ()
    if kind == "html":
        return Document(page_text(text, source.url, source.invisible_text, source.stylesheets), remarks=remarks)
    return Document(_CONVERTERS.get(kind, str)(_wanted(source, text)), remarks=remarks)


def is_web_page(source: Source) -> bool:
    """Whether the file is read as HTML."""
    return _format(source) == "html"


def source_text(source: Source) -> str:
    """A text file, decoded."""
    return decode(source.data, _content_type(source).get_content_charset(""))


def _wanted(source: Source, text: str) -> str:
    remove = _comment_remover(source)
    return remove(text) if remove else text


def _comment_remover(source: Source) -> Callable[[str], str] | None:
    return None if source.hidden_parts else _WITHOUT_COMMENTS.get(PurePosixPath(source.name).suffix.lower())


def _format(source: Source) -> str:
    data = source.data
    suffix = PurePosixPath(source.name).suffix.lower()
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(_ZIP):
        return "zip"
    if data.startswith(_OLD_OFFICE):
        return "old office"
    if _RTF.match(data) and (source.name or source.media_type):  # with neither, it is wanted as written
        return "rtf"
    # Many programs "export to Excel" or to Word by giving a web page that ending.
    if suffix in (".xls", ".doc") and _HTML.match(data):
        return "html"
    return TEXT_FORMATS.get(suffix) or TEXT_FORMATS.get(_content_type(source).get_content_type(), "plain")


def _content_type(source: Source) -> email.message.Message:
    header = email.message.Message()
    header["content-type"] = source.media_type
    return header


def _read_zipped(source: Source) -> Document:
    names = zipfile.ZipFile(io.BytesIO(source.data)).namelist()
    for start, read in _ZIPPED.items():
        if any(name.startswith(start) for name in names):
            return read(source)
    raise Unreadable("it is an archive, so unpack it first")


def _read_old_office(source: Source) -> Document:
    try:
        return read_workbook(source)
    except CalamineError as error:
        raise Unreadable(
            "it needs a password or is in an old Office format, so save it as .docx, .xlsx, .pptx, .eml or PDF"
        ) from error
