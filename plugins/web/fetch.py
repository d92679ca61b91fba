"""`web_fetch`."""

from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from urllib.parse import urljoin, urlsplit

lazy from yarl import URL  # the HTTP client's own parser, so that both see the same host

from sixgate.gateway import Allowed, Fetched, Host, Http, HttpRequest, Tool, ToolError, ToolOutput, Turn, tool
from sixgate.gateway.concurrency import Shares
from sixgate.plugins.web.consent import is_free_to_fetch, to_fetch
lazy from sixgate.plugins.documents.paging import read_part
lazy from sixgate.plugins.web.guard import public_address

CONNECTIONS = 64
_CONNECTIONS_EACH = 8
_MOST_REDIRECTS = 5
_MAX_BYTES = 5 * 2**20


class Fetcher:
    def __init__(self, host: Host, http: Http) -> None:
        self._host = host
        self._http = http
        self._connections = Shares(CONNECTIONS, each=_CONNECTIONS_EACH)

    @cached_property
    def as_tool(self) -> Tool:
        """`web_fetch`, for a toolbox."""
        return tool(self.web_fetch, group="web", side_effects=False, reaches_out=True, consent=to_fetch)

    async def web_fetch(self, url: str, turn: Turn, start: int = 0, page: int = 0) -> ToolOutput:
        """Read a public web page or document, from character `start` or a PDF's `page`."""
        # Allowing a host must not let its redirects carry the model's words on to another.
        one_host = turn.provenance == "tainted" and not is_free_to_fetch(url, turn)
        check = partial(self._check_redirect, turn, url)
        async with self._connections.slot(turn.origin.sender):
            url, response = await self.followed(url, turn.rights.hosts, one_host=one_host, check_redirect=check)
        if response.status != 200:
            raise ToolError(f"The server answered {response.status}.")
        media_type = response.headers.get("content-type", "")
        # An address that ends in .md or .csv may well be a web page about that file.
        name = "" if "html" in media_type.lower() else urlsplit(url).path
        return await read_part(
            self._host, turn, response.body, start=start, page=page, name=name, media_type=media_type, url=url
        )

    async def _check_redirect(self, turn: Turn, first: str, url: str) -> None:
        """Approval rules hold for each address. An approval of the first covers no other host, and no other rule."""
        review = partial(self._host.turns.review, turn, self.as_tool)
        ruling = await review({"url": url})
        if ruling.decision == "deny":
            raise ToolError(f"That redirects to an address that is denied: {ruling.reason or 'a rule forbids it'}.")
        if ruling.decision == "ask":
            is_same_host = urlsplit(url).hostname == urlsplit(first).hostname
            if not (is_same_host and ruling == await review({"url": first})):
                raise ToolError(f"That redirects to an address that needs approval. To go on, fetch {url}")

    async def followed(
        self,
        written: str,
        hosts: Allowed,
        *,
        one_host: bool,
        check_redirect: Callable[[str], Awaitable[None]] | None = None,
    ) -> tuple[str, Fetched]:
        """The last address and its response, with each redirect checked as the first was. Raises `ToolError`."""
        first_host = ""
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                url = URL(written)
            except ValueError:
                url = URL()
            if url.scheme not in ("http", "https") or not url.raw_host or url.user or url.password:
                raise ToolError("Give an http or https URL, with no user name in it.")
            if first_host and check_redirect:
                await check_redirect(str(url))
            first_host = first_host or url.raw_host
            if one_host and url.raw_host != first_host:
                raise ToolError(f"That redirects to another site. To go on, fetch {url}")
            request = HttpRequest("GET", str(url), address=await public_address(url.raw_host, hosts))
            response = await self._http.fetch(request, seconds=30, max_bytes=_MAX_BYTES)
            if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                return str(url), response
            written = urljoin(str(url), response.headers["location"])
        raise ToolError(f"More than {_MOST_REDIRECTS} redirects.")
