"""An HTTP listener whose handler runs in trio."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import trio

# `aiohttp.web` would also load the application framework, which is not used here and takes over a megabyte.
lazy from aiohttp.web_exceptions import HTTPRequestEntityTooLarge
lazy from aiohttp.web_request import BaseRequest
lazy from aiohttp.web_response import Response, StreamResponse
lazy from aiohttp.web_server import Server

from sixgate.gateway.net.bridge.loop import Bridge
from sixgate.gateway.net.http import AnswerInstead, Handler, HttpRequest, HttpResponse
from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)

_BODY_SECONDS = 60
_SHUTDOWN_SECONDS = 0.1
# aiohttp logs each malformed request with the offending line, which anyone can cause and which may hold a key.
_UNHEARD = logging.Logger("aiohttp.server", logging.CRITICAL)


@asynccontextmanager
async def listen(bridge: Bridge, host: str, port: int, handler: Handler, max_bytes: int) -> AsyncIterator[int]:
    requests, arrivals = trio.open_memory_channel["_Exchange"](float("inf"))

    async def receive(request: BaseRequest) -> StreamResponse:
        async with asyncio.timeout(_BODY_SECONDS):
            body = await bridge.bodies.read_whole(request.content, max_bytes)
        if body is None:
            raise HTTPRequestEntityTooLarge(max_bytes)
        exchange = _Exchange(bridge, request, body)
        bridge.to_trio.post(partial(requests.send_nowait, exchange))
        try:
            return await exchange.response
        except asyncio.CancelledError:
            bridge.to_trio.post(exchange.scope.cancel)
            raise

    server: Server | None = None

    def accept() -> asyncio.Protocol:
        """A listener may go for days without a visitor, so aiohttp's server is loaded for the first one."""
        nonlocal server
        if server is None:
            server = Server(receive, handler_cancellation=True, loop=bridge.loop, access_log=None, logger=_UNHEARD)
        return server()

    async def stop() -> None:
        listener.close()
        await asyncio.sleep(0)  # requests that have just arrived start, so that their connections are not idle
        if server is not None:
            server.pre_shutdown()
            await server.shutdown(_SHUTDOWN_SECONDS)

    async def dispatch() -> None:
        async for exchange in arrivals:
            nursery.start_soon(exchange.answer, handler)

    try:
        listener = await bridge.call(partial(bridge.loop.create_server, accept, host, port, backlog=1024))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SixgateError(f"cannot listen on {host}:{port}: {reason}") from None
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(dispatch)
            yield listener.sockets[0].getsockname()[1]
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await bridge.call(stop)


class _Exchange:
    """One request: made on the asyncio thread, answered in trio."""

    def __init__(self, bridge: Bridge, request: BaseRequest, body: bytes) -> None:
        self.response: asyncio.Future[StreamResponse] = bridge.loop.create_future()
        self.scope = trio.CancelScope()
        self._bridge, self._request, self._body = bridge, request, body

    async def answer(self, handler: Handler) -> None:
        raw = self._request
        response: StreamResponse = Response(status=500)
        with self.scope:
            try:
                response = await self._write(
                    await handler(HttpRequest(raw.method, raw.raw_path, raw.headers, self._body))
                )
            except* ConnectionError:
                pass
            except* Exception:
                log.exception("%s %s failed", raw.method, raw.path)
        self._bridge.to_asyncio.post(partial(self._deliver, response))

    def _deliver(self, response: StreamResponse) -> None:
        if not self.response.cancelled():
            self.response.set_result(response)

    async def _write(self, answer: HttpResponse) -> StreamResponse:
        if isinstance(answer.body, bytes):
            return Response(status=answer.status, body=answer.body, headers=answer.headers)
        response = StreamResponse(status=answer.status, headers=answer.headers)

        async def write(chunk: bytes) -> None:
            async def there() -> None:
                await response.prepare(self._request)  # the first time
                await response.write(chunk)

            await self._bridge.call(there)

        try:
            if callable(answer.body):
                await answer.body(write)
            else:
                async for chunk in answer.body:
                    await write(chunk)
        except AnswerInstead as instead:
            return await self._write(instead.response)
        except Exception:
            # The status has gone out, so only a broken connection can tell the client that the body is incomplete.
            if transport := self._request.transport:
                self._bridge.to_asyncio.post(transport.close)
            raise
        return response
