"""One reader of documents for attachments, files, web pages and knowledge folders. Any plugin may import it."""

from functools import partial

from msgspec import structs

from sixgate.gateway.concurrency import in_thread
from sixgate.plugins.documents.suffixes import SUFFIXES
lazy from sixgate.plugins.documents.document import Document, Scan, Source
lazy from sixgate.plugins.documents.formats import read_any, read_if_simple
lazy from sixgate.plugins.documents.linked_sheets import SheetLoader, load_sheets
lazy from sixgate.plugins.processes.parsing import parse_in_child

__all__ = ["SUFFIXES", "Document", "Scan", "read_document"]


async def read_document(
    data: bytes,
    *,
    name: str,
    limit: int,
    person: str,
    media_type: str = "",
    url: str = "",
    scans: int = 0,
    scans_from: int = 1,
    hidden_parts: bool = True,
    invisible_text: bool = False,
    load_stylesheet: SheetLoader | None = None,
) -> Document:
    """The first `limit` characters of a file, read on a person's behalf. Raises `Unreadable`.

    The format is told by the contents, and for text by the ending of `name` or else by `media_type`, which may name a
    charset. Text with neither comes back as it was written. Relative links are completed from `url`. Up to `scans`
    scanned pages come back as images, starting at the page `scans_from`.

    Comments, speaker's notes and hidden slides, sheets, rows and columns come marked as such, unless `hidden_parts` is
    unset. Text that cannot be seen, such as white on white, is left out unless `invisible_text` is set. For that,
    `load_stylesheet` is given the `href` of each style sheet that a web page links to, and returns its bytes or None.
    """
    source = Source(data, name, limit, media_type, url, scans, scans_from, hidden_parts, invisible_text)
    if load_stylesheet:
        source = structs.replace(source, stylesheets=await load_sheets(source, person, load_stylesheet))
    simple = await in_thread(person, partial(read_if_simple, source))
    return simple or await parse_in_child(person, read_any, source, returns=Document)
