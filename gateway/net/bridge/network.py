"""The real `Http`. Making one is cheap: aiohttp loads only when it is opened."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import trio

from sixgate.gateway.net.http import MAX_BODY_BYTES, Fetched, Handler, HttpRequest, HttpStream, WebSocket
from sixgate.gateway.values.settings import NetworkSettings
lazy from sixgate.gateway.net.bridge.client import Pool
lazy from sixgate.gateway.net.bridge.loop import Bridge, open_bridge
lazy from sixgate.gateway.net.bridge.server import listen
lazy from sixgate.gateway.net.bridge.websocket import open_websocket


class Network:
    """The asyncio thread and every pool of connections on it."""

    bridge: Bridge

    def __init__(self, settings: NetworkSettings) -> None:
        self._settings = settings
        self._tls = settings.tls()
        self._pools: list[Pool] = []
        self.http = Client(self, connections=0)

    @asynccontextmanager
    async def opened(self, bridge: Bridge | None = None) -> AsyncIterator[None]:
        """On another network's thread, if one is given."""
        async with nullcontext(bridge) if bridge else open_bridge() as self.bridge:
            try:
                yield
            finally:
                with trio.CancelScope(shield=True):
                    for pool in self._pools:
                        await self.bridge.call(pool.close)
                self._pools.clear()

    def new_pool(self, connections: int) -> Pool:
        self._pools.append(Pool(self.bridge, self._settings, self._tls, connections))
        return self._pools[-1]


class Client:
    """The `Http` that plugins get, on one pool of connections."""

    def __init__(self, network: Network, connections: int) -> None:
        self._network, self._connections = network, connections
        self._made: tuple[Bridge, Pool] | None = None

    @property
    def _pool(self) -> Pool:
        """Made anew if the network has been opened again."""
        if self._made is None or self._made[0] is not self._network.bridge:
            self._made = self._network.bridge, self._network.new_pool(self._connections)
        return self._made[1]

    async def fetch(self, request: HttpRequest, *, seconds: float, max_bytes: int = MAX_BODY_BYTES) -> Fetched:
        return await self._network.bridge.call(functools.partial(self._pool.fetch, request, seconds, max_bytes))

    def stream(self, request: HttpRequest) -> AbstractAsyncContextManager[HttpStream]:
        return self._pool.stream(request)

    def websocket(self, url: str, *, ping_seconds: float) -> AbstractAsyncContextManager[WebSocket]:
        return open_websocket(self._network.bridge, self._pool, url, ping_seconds)

    def pool(self, connections: int = 0) -> Client:
        return Client(self._network, connections)

    def listen(
        self, host: str, port: int, handler: Handler, *, max_bytes: int = MAX_BODY_BYTES
    ) -> AbstractAsyncContextManager[int]:
        return listen(self._network.bridge, host, port, handler, max_bytes)

    async def run_asyncio[T](self, function: Callable[[], Awaitable[T]]) -> T:
        return await self._network.bridge.call(function)
