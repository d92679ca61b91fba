"""Loading the style sheets that a web page links to, since they may hide some of its text."""

from collections.abc import Awaitable, Callable

import msgspec
lazy from selectolax.lexbor import LexborHTMLParser

from sixgate.plugins.documents.document import Source
from sixgate.plugins.documents.formats import is_web_page, source_text
from sixgate.plugins.processes.parsing import parse_in_child

type SheetLoader = Callable[[str], Awaitable[bytes | None]]
"""Given a link's `href`, returns the style sheet, or None if it cannot be had."""

_MOST_SHEETS = 20
_MOST_BYTES = 2**20  # in all, which takes a few seconds to parse
_LINKS = "link[href][rel~=stylesheet i]:not([rel~=alternate i], [disabled])"


async def load_sheets(source: Source, person: str, load: SheetLoader) -> dict[str, str]:
    """The texts of a page's style sheets, by `href`. Other kinds of file have none."""
    if not is_web_page(source):
        return {}
    sheets = {}
    room = _MOST_BYTES
    for href in msgspec.json.decode(await parse_in_child(person, _links, source), type=list[str]):
        data = await load(href)
        if data is not None and len(data) <= room:
            sheets[href] = data.decode("utf-8-sig", "replace")
            room -= len(data)
    return sheets


def _links(source: Source) -> str:
    """As JSON. This runs in the child process."""
    hrefs = dict.fromkeys(link.attrs["href"] for link in LexborHTMLParser(source_text(source)).css(_LINKS))
    return msgspec.json.encode([href for href in hrefs if href][:_MOST_SHEETS]).decode()
