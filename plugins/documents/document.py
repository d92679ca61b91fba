"""What goes into the reading of a file, and what comes out."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from sixgate.gateway import Image
from sixgate.gateway.text import valid_unicode


class Source(Struct, frozen=True):
    """A file and what is wanted of it. `read_document` explains the fields."""

    data: bytes
    name: str
    limit: int
    media_type: str = ""
    url: str = ""
    scans: int = 0
    scans_from: int = 1
    hidden_parts: bool = True
    invisible_text: bool = False
    stylesheets: dict[str, str] = {}


class Scan(Struct, frozen=True):
    """The picture of a page that has no text."""

    page: int
    image: Image


class Document(Struct, frozen=True):
    """A file as Markdown-like text, with `#` headings, `|` tables and the targets of links."""

    text: str
    page_starts: tuple[int, ...] = ()
    """Where in `text` each page of a PDF, or each slide, starts. Empty for other formats."""
    remarks: tuple[str, ...] = ()
    """What was not read, each as a clause such as "page 3 is scanned and was not read". A cut at `limit` is not one."""
    scans: tuple[Scan, ...] = ()
    """The scanned pages that the caller asked for. The others are named in `remarks`."""

    def page_at(self, position: int) -> int:
        """The page, counted from 1, of a position in `text`; 0 if the document has no pages."""
        return bisect_right(self.page_starts, position)


def not_read(kinds: Sequence[str]) -> tuple[str, ...]:
    """A remark that names the kinds of thing that were left out, such as "pictures", if there are any."""
    return (f"its {' and '.join(kinds)} were not read",) if kinds else ()


def of_pages(pages: Sequence[str], remarks: Sequence[str] = (), scans: Sequence[Scan] = ()) -> Document:
    """A document of these pages, with a blank line between them."""
    pieces = [f"{valid_unicode(page)}\n\n" if page else "" for page in pages]
    starts = tuple(accumulate(map(len, pieces), initial=0))[:-1]
    return Document("".join(pieces).rstrip(), starts, tuple(remarks), tuple(scans))
