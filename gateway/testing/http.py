"""HTTP without sockets."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from math import inf

import trio
from msgspec import structs

from sixgate.gateway.net.http import MAX_BODY_BYTES, AnswerInstead, Fetched, Handler, HttpRequest, HttpResponse
from sixgate.gateway.values.errors import HttpError, ResponseTooLarge, SocketClosed, ungrouped


class MemoryHttp:
    """Gives each request to the handler whose URL prefix it has. A handler may hang, stream, or raise `HttpError`."""

    def __init__(self, handlers: dict[str, Handler] | None = None) -> None:
        self.handlers = handlers or {}
        self.sockets: dict[str, Callable[[str, MemorySocket], Awaitable[None]]] = {}
        """WebSocket servers by URL prefix. Each is given the URL and its end, which closes when it returns."""
        self.requests: list[HttpRequest] = []

    async def fetch(self, request: HttpRequest, *, seconds: float, max_bytes: int = MAX_BODY_BYTES) -> Fetched:
        with trio.move_on_after(seconds):
            async with self.stream(request) as stream:
                body = b""
                while chunk := await stream.receive():
                    body += chunk
                    if len(body) > max_bytes:
                        raise ResponseTooLarge(f"the server sent more than {max_bytes:,} bytes")
                return Fetched(stream.status, body, stream.headers)
        raise HttpError("the server did not answer in time")

    @asynccontextmanager
    async def stream(self, request: HttpRequest) -> AsyncIterator[_Stream]:
        await trio.lowlevel.checkpoint()
        self.requests.append(request)
        prefix = max((prefix for prefix in self.handlers if request.url.startswith(prefix)), key=len, default=None)
        if prefix is None:
            raise HttpError("cannot connect: nothing is listening", maybe_received=False)
        response = await self.handlers[prefix](request)
        try:
            if callable(response.body):
                async with _written(response) as begun:
                    yield _Stream(begun)
            else:
                yield _Stream(response)
        finally:
            if close := getattr(response.body, "aclose", None):
                await close()

    @asynccontextmanager
    async def websocket(self, url: str, *, ping_seconds: float) -> AsyncIterator[MemorySocket]:
        server = next((server for prefix, server in self.sockets.items() if url.startswith(prefix)), None)
        if server is None:
            raise HttpError("cannot connect: nothing is listening", maybe_received=False)
        up, down = trio.open_memory_channel[str | int](inf), trio.open_memory_channel[str | int](inf)

        async def serve() -> None:
            with down[0], up[1]:
                await server(url, MemorySocket(down[0], up[1]))

        with ungrouped():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(serve)
                yield MemorySocket(up[0], down[1])
                nursery.cancel_scope.cancel()

    def pool(self, connections: int = 0) -> MemoryHttp:
        return self

    @asynccontextmanager
    async def listen(
        self, host: str, port: int, handler: Handler, *, max_bytes: int = MAX_BODY_BYTES
    ) -> AsyncIterator[int]:
        origin = f"http://{host}:{port}"

        async def serve(request: HttpRequest) -> HttpResponse:
            if len(request.body) > max_bytes:
                return HttpResponse(413)
            headers = {name.lower(): value for name, value in request.headers.items()}
            return await handler(HttpRequest(request.method, request.url.removeprefix(origin), headers, request.body))

        self.handlers[origin] = serve
        try:
            yield port
        finally:
            del self.handlers[origin]

    async def run_asyncio[T](self, function: Callable[[], Awaitable[T]]) -> T:
        raise RuntimeError("asyncio needs the real network: leave `http` out when making the gateway")


@asynccontextmanager
async def _written(response: HttpResponse) -> AsyncIterator[HttpResponse]:
    """The response once its function has begun to write, as a real server would send it."""
    sender, receiver = trio.open_memory_channel[bytes](0)
    sent = structs.replace(response, body=receiver)
    begun = trio.Event()

    async def send(chunk: bytes) -> None:
        begun.set()
        await sender.send(chunk)

    async def write() -> None:
        nonlocal sent
        assert callable(response.body)
        with sender:
            try:
                await response.body(send)
            except AnswerInstead as instead:
                sent = instead.response
        begun.set()

    with ungrouped():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(write)
            await begun.wait()
            yield sent
            nursery.cancel_scope.cancel()


class MemorySocket:
    """One end of a WebSocket in memory."""

    def __init__(
        self, outgoing: trio.MemorySendChannel[str | int], incoming: trio.MemoryReceiveChannel[str | int]
    ) -> None:
        self._outgoing, self._incoming = outgoing, incoming

    async def send(self, *texts: str) -> None:
        try:
            for text in texts:
                await self._outgoing.send(text)
        except trio.BrokenResourceError, trio.ClosedResourceError:
            raise HttpError("the socket was closed") from None

    async def receive(self) -> list[str]:
        try:
            received = await self._incoming.receive()
        except trio.EndOfChannel:
            raise SocketClosed from None
        if isinstance(received, int):
            raise SocketClosed(received)
        return [received]

    async def close(self, code: int) -> None:
        with self._outgoing, suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            await self._outgoing.send(code)


class _Stream:
    def __init__(self, response: HttpResponse) -> None:
        self.status = response.status
        self.headers = {name.lower(): value for name, value in response.headers.items()}
        self._body = response.body

    async def receive(self, *, batch_until: bytes = b"") -> bytes:
        await trio.lowlevel.checkpoint()
        if isinstance(self._body, bytes):
            body, self._body = self._body, b""
            return body
        assert not callable(self._body)
        async for chunk in self._body:
            if chunk:
                return chunk
        return b""
