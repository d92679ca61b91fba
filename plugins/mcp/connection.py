"""One connection to a server, from the handshake to its end. This is where the SDK is used."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

import mcp
import trio
from mcp import types
from mcp.shared.exceptions import SessionNotFoundError

from sixgate.gateway import Config, JsonObject, SixgateError, ToolError, ToolOutput
from sixgate.plugins.mcp import transports
from sixgate.plugins.mcp.listing import Listing
from sixgate.plugins.mcp.results import output_of
from sixgate.plugins.mcp.settings import ServerSettings

CONNECT_SECONDS = 60  # `npx` may have to download the server first
_LIST_AGAIN_SECONDS = 300
_MOST_TOOLS = 5000


class NotRun(SixgateError):
    """The server had forgotten the session, so the call can be made again."""


class Gone(ToolError):
    def __init__(self) -> None:
        super().__init__("The tool's server went away during the call, which may or may not have taken effect.")


class Connection:
    def __init__(self, settings: ServerSettings, config: Config) -> None:
        self._settings, self._config = settings, config
        self._stale, self._expired = trio.Event(), False
        self._calls: set[trio.CancelScope] = set()
        self._listing = Listing()

    async def run(self, on_tools: Callable[[Listing], object]) -> None:
        """Returns if the session has expired, and raises if anything else ends it."""
        settings = self._settings
        transport = (
            transports.http(settings.url, settings, self._config)
            if settings.url
            else transports.stdio(settings, self._config)
        )
        middleware = [self._listing.read]
        try:
            with trio.move_on_after(CONNECT_SECONDS) as deadline:
                async with (
                    mcp.Client(
                        transport, message_handler=self._hear, middleware=middleware, cache=None
                    ) as self._client,
                    trio.open_nursery() as nursery,
                ):
                    nursery.start_soon(self._listen)
                    while not self._expired:
                        self._stale, deadline.relative_deadline = trio.Event(), CONNECT_SECONDS
                        on_tools(await self._list())
                        deadline.deadline = inf
                        with trio.move_on_after(_LIST_AGAIN_SECONDS):  # which also finds a server that has gone
                            await self._stale.wait()
                    nursery.cancel_scope.cancel()
                return
            raise SixgateError(f"it did not answer within {CONNECT_SECONDS} seconds")
        finally:
            for scope in self._calls:
                scope.cancel()

    async def call(
        self, name: str, arguments: JsonObject, sender: str, on_progress: Callable[[str], object]
    ) -> ToolOutput:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            on_progress(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}"))

        meta: Any = {"sixgate/sender": sender} if self._settings.forward_sender else None
        with trio.CancelScope() as scope:
            self._calls.add(scope)
            try:
                return output_of(await self._client.call_tool(name, arguments, progress_callback=progress, meta=meta))
            except mcp.MCPError as error:
                self._stale.set()  # listing shows whether the connection still works
                if isinstance(error, SessionNotFoundError):
                    self._expired = True
                    raise NotRun(str(error)) from None
                if error.code == types.CONNECTION_CLOSED:
                    raise Gone from None
                raise ToolError(f"The tool's server answered: {error}") from None
            finally:
                self._calls.remove(scope)
        raise Gone

    async def _list(self) -> Listing:
        self._listing.clear()
        accepted: list[str] = []
        cursor = None
        while self._client.server_capabilities.tools is not None and len(accepted) < _MOST_TOOLS:
            page = await self._client.list_tools(cursor=cursor)
            accepted += [tool.name for tool in page.tools]
            if (cursor := page.next_cursor) is None:
                break
        self._listing.is_cut = cursor is not None
        for name in self._listing.tools.keys() - accepted:
            del self._listing.tools[name]
            self._listing.left_out[name] = "its schema has an `x-mcp-header` that the protocol forbids"
        return self._listing

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _listen(self) -> None:
        """Since 2026-07-28 a server tells of changes only when asked to. If this fails, listing shows them."""
        with suppress(Exception):
            async with self._client.listen(tools_list_changed=True) as changes:
                self._stale.set()
                async for _ in changes:
                    self._stale.set()
