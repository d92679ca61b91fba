"""A WebSocket client, read ahead on the asyncio side."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from sixgate.gateway.net.bridge.client import FAILURES, Pool, explained
from sixgate.gateway.net.bridge.loop import Bridge, Job
from sixgate.gateway.net.http import HttpRequest
from sixgate.gateway.values.errors import HttpError, SocketClosed

_HANDSHAKE_SECONDS = 30
_MOST_UNREAD = 10_000


@asynccontextmanager
async def open_websocket(bridge: Bridge, pool: Pool, url: str, ping_seconds: float) -> AsyncIterator[Socket]:
    socket = Socket(bridge, url)
    socket.job.start(lambda: socket.read_ahead(pool, ping_seconds))
    try:
        while socket.connection is None:
            await socket.news()
        yield socket
    finally:
        await socket.job.end()


class Socket:
    """An open WebSocket, for use from trio."""

    def __init__(self, bridge: Bridge, url: str) -> None:
        self.job: Job[None] = Job(bridge)
        self.connection: aiohttp.ClientWebSocketResponse | None = None
        self._bridge, self._url = bridge, url
        self._messages: deque[str] = deque()
        self._close_code = 1000

    async def send(self, *texts: str) -> None:
        async def send_each() -> None:
            assert self.connection is not None
            for text in texts:
                await self.connection.send_str(text)

        try:
            await self._bridge.call(send_each)
        except FAILURES as error:
            raise explained(HttpRequest("GET", self._url), error) from None

    async def receive(self) -> list[str]:
        while not self._messages:
            await self.news()
        return [self._messages.popleft() for _ in range(len(self._messages))]

    async def close(self, code: int) -> None:
        async def close_with_code() -> None:
            assert self.connection is not None
            await self.connection.close(code=code)

        self._close_code = code
        await self._bridge.call(close_with_code)

    async def news(self) -> None:
        if not self.job.done:
            await self.job.woken()
        elif not self._messages:
            self.job.result()

    async def read_ahead(self, pool: Pool, ping_seconds: float) -> None:
        """Always ends by raising. Reading goes on while trio is busy, since that is what answers pings."""
        try:
            async with (
                asyncio.timeout(_HANDSHAKE_SECONDS) as handshake,
                pool.connect(self._url, ping_seconds) as socket,
            ):
                handshake.reschedule(None)
                self.connection = socket
                self.job.wake()
                try:
                    await self._read(socket)
                finally:  # leaving the block would send 1000, also while a close with another code is under way
                    await socket.close(code=self._close_code)
        except FAILURES as error:
            raise explained(HttpRequest("GET", self._url), error) from None
        raise SocketClosed(socket.close_code or aiohttp.WSCloseCode.ABNORMAL_CLOSURE.value)

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for message in socket:
            if len(self._messages) >= _MOST_UNREAD:
                raise HttpError("the socket's messages came faster than they were taken")
            if message.type is aiohttp.WSMsgType.TEXT:
                self._messages.append(message.data)
                self.job.wake()
