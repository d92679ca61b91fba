"""Reading and searching the public web."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import Host, Tool, hookimpl, tool
from sixgate.plugins.web import consent
from sixgate.plugins.web.fetch import CONNECTIONS, Fetcher
from sixgate.plugins.web.search import Searcher, SearchSettings


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"search": SearchSettings}


def _search(host: Host) -> Searcher:
    return Searcher(host, host.http.pool(CONNECTIONS), host.section("search", SearchSettings))


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    search = host.section("search", SearchSettings)
    yield Fetcher(host, host.http.pool(CONNECTIONS)).as_tool
    if search.engine:
        web_search = host.shared(_search).web_search
        yield tool(web_search, group="web", side_effects=False, reaches_out=True, consent=consent.to_search)
