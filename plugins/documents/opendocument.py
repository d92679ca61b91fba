"""OpenDocument text and presentations, whose elements map onto those of HTML."""

import io
from html import escape
lazy import zipfile
lazy from xml.etree import ElementTree
lazy from xml.etree.ElementTree import Element

from sixgate.plugins.documents.document import Document, Source, of_pages
from sixgate.plugins.documents.pages import html_text
from sixgate.plugins.documents.tables import read_workbook
lazy from sixgate.plugins.documents.hidden.opendocument import OpenDocumentStyles

_AS_HTML = {"p": "p", "list": "ul", "list-item": "li", "table": "table", "table-row": "tr", "table-cell": "td"}
_REPLACED = {
    "s": " ",
    "tab": " ",
    "line-break": "<br>",
    "covered-table-cell": "<td></td>",
    "tracked-changes": "",  # holds the text that was deleted
    "note-citation": "",
    "binary-data": "",
}


def read_opendocument(source: Source) -> Document:
    """An .odt, .odp or .ods file."""
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    if b"spreadsheet" in archive.read("mimetype"):
        return read_workbook(source)
    content = ElementTree.fromstring(archive.read("content.xml"))
    [body] = content.findall("{*}body")
    shared = [ElementTree.fromstring(archive.read(name)) for name in archive.namelist() if name == "styles.xml"]
    styles = OpenDocumentStyles(content, *shared, hidden_parts=source.hidden_parts)
    if not source.invisible_text:
        styles.empty_unseen(body)
    remarks = ("its pictures were not read",) if body.find(".//{*}image") is not None else ()
    if slides := body.findall("*/{*}page"):
        pages = []
        for number, slide in enumerate(slides, 1):
            mark = " (hidden)" if source.hidden_parts and styles.is_hidden(slide) else ""
            pages.append(html_text(f"<h1>Slide {number}{mark}</h1>{_html(slide)}"))
        return of_pages(pages, remarks)
    return Document(html_text(_html(body)), remarks=remarks)


def _html(element: Element) -> str:
    name = _local(element.tag)
    if name in _REPLACED:
        return _REPLACED[name]
    attributes = {_local(key): value for key, value in element.items()}
    inner = escape(element.text or "") + "".join(_html(child) + escape(child.tail or "") for child in element)
    if name == "h":
        level = min(int(attributes.get("outline-level", 1)), 6)
        return f"<h{level}>{inner}</h{level}>"
    if name == "a":
        return f'<a href="{escape(attributes.get("href", ""))}">{inner}</a>'
    if name not in _AS_HTML:
        return inner
    repeats = min(int(attributes.get("number-columns-repeated", 1)), 100)
    return f"<{_AS_HTML[name]}>{inner}</{_AS_HTML[name]}>" * repeats


def _local(name: str) -> str:
    return name.rpartition("}")[2]
