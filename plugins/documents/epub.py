"""EPUB books."""

import io
import posixpath
import re
from urllib.parse import unquote
lazy import zipfile
lazy from xml.etree import ElementTree

from sixgate.gateway import Unreadable
from sixgate.plugins.documents.decoding import decode
from sixgate.plugins.documents.document import Document, Source
from sixgate.plugins.documents.pages import html_text

# XHTML may close these at once. An HTML parser would take the rest of the chapter for their contents.
_EMPTY_ELEMENT = re.compile(r"<(?:title|script|style|a)\b[^<>]*/>")


def read_epub(source: Source) -> Document:
    """The chapters in reading order."""
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    container = ElementTree.fromstring(archive.read("META-INF/container.xml"))
    package_path = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = ElementTree.fromstring(archive.read(package_path))
    files = {item.get("id"): unquote(item.attrib["href"]) for item in package.iterfind("{*}manifest/{*}item")}
    locked = archive.read("META-INF/encryption.xml") if "META-INF/encryption.xml" in archive.namelist() else b""
    sheets = [] if source.invisible_text else [name for name in archive.namelist() if name.lower().endswith(".css")]
    stylesheets = {posixpath.basename(name): archive.read(name).decode("utf-8-sig", "replace") for name in sheets}
    chapters: list[str] = []
    for entry in package.iterfind("{*}spine/{*}itemref"):
        if sum(map(len, chapters)) > source.limit:
            break
        path = posixpath.normpath(posixpath.join(posixpath.dirname(package_path), files[entry.get("idref")]))
        if path.encode() in locked:
            raise Unreadable("it is copy-protected")
        html = _EMPTY_ELEMENT.sub("", decode(archive.read(path)))
        chapters.append(html_text(html, source.invisible_text, stylesheets))
    return Document("\n\n".join(filter(None, chapters)))
