"""An HTTP listener whose handler runs in trio."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import trio
from aiohttp import web

from sixgate.gateway.net.bridge.bodies import read_whole
from sixgate.gateway.net.bridge.loop import Bridge
from sixgate.gateway.net.http import AnswerInstead, Handler, HttpRequest, HttpResponse
from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)

_BODY_SECONDS = 60
# aiohttp logs each malformed request with the offending line, which anyone can cause and which may hold a key.
_UNHEARD = logging.Logger("aiohttp.server", logging.CRITICAL)


@asynccontextmanager
async def listen(bridge: Bridge, host: str, port: int, handler: Handler, max_bytes: int) -> AsyncIterator[int]:
    requests, arrivals = trio.open_memory_channel["_Exchange"](float("inf"))

    async def receive(request: web.BaseRequest) -> web.StreamResponse:
        async with asyncio.timeout(_BODY_SECONDS):
            body = await read_whole(request.content, max_bytes)
        if body is None:
            raise web.HTTPRequestEntityTooLarge(max_bytes)
        exchange = _Exchange(bridge, request, body)
        bridge.to_trio.post(partial(requests.send_nowait, exchange))
        try:
            return await exchange.response
        except asyncio.CancelledError:
            bridge.to_trio.post(exchange.scope.cancel)
            raise

    async def start() -> web.ServerRunner:
        server = web.Server(receive, handler_cancellation=True, access_log=None, logger=_UNHEARD)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, host, port, backlog=1024).start()
        return runner

    async def dispatch() -> None:
        async for exchange in arrivals:
            nursery.start_soon(exchange.answer, handler)

    try:
        runner = await bridge.call(start)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SixgateError(f"cannot listen on {host}:{port}: {reason}") from None
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(dispatch)
            yield runner.addresses[0][1]
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await bridge.call(runner.cleanup)


class _Exchange:
    """One request: made on the asyncio thread, answered in trio."""

    def __init__(self, bridge: Bridge, request: web.BaseRequest, body: bytes) -> None:
        self.response: asyncio.Future[web.StreamResponse] = bridge.loop.create_future()
        self.scope = trio.CancelScope()
        self._bridge, self._request, self._body = bridge, request, body

    async def answer(self, handler: Handler) -> None:
        raw = self._request
        response: web.StreamResponse = web.Response(status=500)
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

    def _deliver(self, response: web.StreamResponse) -> None:
        if not self.response.cancelled():
            self.response.set_result(response)

    async def _write(self, answer: HttpResponse) -> web.StreamResponse:
        if isinstance(answer.body, bytes):
            return web.Response(status=answer.status, body=answer.body, headers=answer.headers)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)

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
