"""The pages that a sitemap or an `llms.txt` names."""

from collections import deque
from contextlib import suppress
from functools import partial
from urllib.parse import urljoin, urlsplit

import msgspec

from sixgate.gateway import Allowed, Fetched, Host, ResponseTooLarge, SixgateError, Unreadable
from sixgate.plugins.documents import Document, read_document
from sixgate.plugins.memory.knowledge.site_index import SiteIndex, parsed_index
from sixgate.plugins.memory.knowledge.source import MAX_CHARACTERS, READER, Listed, Unavailable
from sixgate.plugins.processes.parsing import parse_in_child
from sixgate.plugins.web.fetch import Fetcher

_MOST_PAGES = 5000
_MOST_SITEMAPS = 50
_SHEETS_KEPT = 40
_GONE = (404, 410)


class Site:
    """Fetches as `web_fetch` does, so only from public addresses, and only from the site's own host."""

    def __init__(self, address: str, interval: float, host: Host) -> None:
        self._address = address
        self._interval = interval
        self._now = host.now
        self._fetcher = Fetcher(host, host.http)
        name = (urlsplit(address).hostname or "").encode("idna").decode().removeprefix("www.")
        self._hosts = Allowed(((name, f"www.{name}"),))
        self._addresses: dict[str, str] = {}
        self._sheets: dict[str, bytes | None] = {}

    async def listing(self) -> dict[str, Listed]:
        """Every page by its path. One that the site gives no date for counts as changed once in each interval."""
        undated = f"period {self._now() // self._interval:.0f}"
        found: dict[str, Listed] = {}
        self._addresses = {}
        self._sheets = {}
        for address, changed in (await self._pages()).items():
            if len(found) == _MOST_PAGES:
                problem = f"it and all later pages are past the first {_MOST_PAGES:,}"
                found[address] = Listed("too many", problem, is_over_limit=True)
                break
            parts = urlsplit(address)
            if self._is_own(address):
                path = parts.path.removeprefix("/") + (f"?{parts.query}" if parts.query else "")
                path = path or "."  # the front page needs a name
                self._addresses[path] = address
                found[path] = Listed(changed or undated)
            else:
                found[address] = Listed("elsewhere", "it is on another site")
        return found

    async def read(self, path: str) -> Document:
        """The text of one page."""
        address, response = await self._fetch(self._addresses[path])
        kind = response.headers.get("content-type", "").lower()
        name = "page.html" if "html" in kind else urlsplit(address).path
        return await read_document(
            response.body,
            name=name,
            limit=MAX_CHARACTERS,
            person=READER,
            media_type=kind,
            url=address,
            hidden_parts=False,
            load_stylesheet=partial(self._stylesheet, address),
        )

    async def _stylesheet(self, page: str, href: str) -> bytes | None:
        """A site's pages share a few, so those are kept until the next listing."""
        try:
            address = urljoin(page, href.strip())
        except ValueError:
            return None
        if address not in self._sheets:
            if len(self._sheets) == _SHEETS_KEPT:
                self._sheets.clear()
            self._sheets[address] = None
            with suppress(Unreadable, Unavailable):  # the page is still worth having
                _, response = await self._fetch(address)
                self._sheets[address] = response.body
        return self._sheets[address]

    async def _pages(self) -> dict[str, str]:
        """A failure of any one sitemap fails them all, or its pages would count as removed."""
        pages: dict[str, str] = {}
        waiting = deque([self._address])
        seen = {self._address}
        while waiting and len(pages) <= _MOST_PAGES:
            address = waiting.popleft()
            try:
                base, response = await self._fetch(address)
                parsed = await parse_in_child(READER, parsed_index, response.body)
                index = msgspec.json.decode(parsed, type=SiteIndex)
                pages |= {
                    urljoin(base, page): changed for page, changed in list(index.pages.items())[: _MOST_PAGES + 1]
                }
            except (SixgateError, ValueError) as error:
                raise Unavailable(f"{address}: {error}") from None
            waiting += set(index.sitemaps) - seen
            seen.update(index.sitemaps)
            if len(seen) > _MOST_SITEMAPS:
                raise Unavailable(f"{self._address}: it names more than {_MOST_SITEMAPS} sitemaps; choose one of them")
        if not pages:
            raise Unavailable(f"{self._address}: it names no pages; `site` must be a sitemap or an llms.txt")
        return pages

    def _is_own(self, address: str) -> bool:
        name = urlsplit(address).hostname or ""
        return name == urlsplit(self._address).hostname or self._hosts.permits(name)

    async def _fetch(self, address: str) -> tuple[str, Fetched]:
        try:
            address, response = await self._fetcher.followed(address, self._hosts, one_host=False)
        except ResponseTooLarge as error:
            raise Unreadable(str(error)) from None
        except SixgateError as error:
            raise Unavailable(str(error)) from None
        if response.status != 200:
            failure = Unreadable if response.status in _GONE else Unavailable
            raise failure(f"the server answered {response.status}")
        return address, response
