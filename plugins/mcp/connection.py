"""One connection to a server, from the handshake to its end. This is where the SDK is used."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

import mcp
import trio
from mcp import types
from mcp.shared.exceptions import SessionNotFoundError

from sixgate.gateway import Config, Image, JsonObject, SixgateError, ToolError, ToolOutput
from sixgate.plugins.mcp import transports
from sixgate.plugins.mcp.settings import ServerSettings

CONNECT_SECONDS = 60  # `npx` may have to download the server first
_LIST_AGAIN_SECONDS = 300
_MOST_TOOLS = 5000
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_MOST_IMAGES = 4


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

    async def run(self, on_tools: Callable[[list[types.Tool]], object]) -> None:
        """Returns if the session has expired, and raises if anything else ends it."""
        settings = self._settings
        transport = (
            transports.http(settings.url, settings, self._config)
            if settings.url
            else transports.stdio(settings, self._config)
        )
        try:
            with trio.move_on_after(CONNECT_SECONDS) as deadline:
                async with (
                    mcp.Client(transport, message_handler=self._hear, cache=None) as self._client,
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
                return _output(await self._client.call_tool(name, arguments, progress_callback=progress, meta=meta))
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

    async def _list(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        while self._client.server_capabilities.tools is not None and len(tools) < _MOST_TOOLS:
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if (cursor := page.next_cursor) is None:
                break
        return tools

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


def _output(result: types.CallToolResult) -> ToolOutput:
    texts, images = [], list[Image]()
    for block in result.content:
        if isinstance(block, types.ImageContent) and block.mime_type in _IMAGE_TYPES and len(images) < _MOST_IMAGES:
            images.append(Image(block.mime_type, base64.b64decode(block.data)))
        elif isinstance(block, types.ResourceLink):
            texts.append(f"[{block.name}: {block.uri}]")
        else:
            texts.append(getattr(getattr(block, "resource", block), "text", f"[{block.type} that cannot be shown]"))
    if not result.content and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    if result.is_error:
        raise ToolError("\n".join(texts) or "The tool failed.")
    return ToolOutput("\n".join(texts) or "(See the image.)" * bool(images), tuple(images))
