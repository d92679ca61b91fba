"""HTTP as plugins see it. The daemon passes in the bridge's implementation, and tests one in memory."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from sixgate.gateway.values.messages import File

MAX_BODY_BYTES = 32 * 2**20


class HttpRequest(Struct, frozen=True):
    """A request to send, or one that a listener has received."""

    method: str
    url: str
    """On a server, the path with its query."""
    headers: Mapping[str, str] = {}
    """On a server, look names up in lower case."""
    body: bytes = b""
    address: str = ""
    """An IP address to dial in place of resolving the URL's host, for a caller that has checked that address."""
    form: Mapping[str, str | File] | None = None
    """Sent as multipart/form-data, in place of `body`."""


class HttpResponse(Struct, frozen=True):
    """What a route's handler answers."""

    status: int
    body: bytes | AsyncIterator[bytes] | Callable[[Callable[[bytes], Awaitable[None]]], Awaitable[None]] = b""
    """To stream, give an iterator; or a function that is handed another to write with, which may open nurseries.

    The status goes out with the first write, so until then the function can raise `AnswerInstead`.
    """
    headers: Mapping[str, str] = {}


class AnswerInstead(Exception):
    """Raised by a body's function before its first write, to send another response in place of the stream."""

    def __init__(self, response: HttpResponse) -> None:
        self.response = response


class Fetched(Struct, frozen=True):
    """A whole response, as `Http.fetch` returns it."""

    status: int
    body: bytes
    headers: Mapping[str, str]
    """Look names up in lower case."""


class HttpStream(Protocol):
    """A response whose body is still arriving."""

    @property
    def status(self) -> int: ...

    @property
    def headers(self) -> Mapping[str, str]:
        """Look names up in lower case."""

    async def receive(self, *, batch_until: bytes = b"") -> bytes:
        """Everything that has arrived since the last call, waiting if that is nothing; empty at the end.

        With `batch_until`, small pieces are gathered for a few tenths of a second, which costs far less CPU. A piece
        that contains those bytes, or ends the body, comes at once in a short response and within 0.1 s in a long one.
        """


class WebSocket(Protocol):
    """Both calls raise `HttpError` once it is closed, or the other end has stopped answering pings."""

    async def send(self, *texts: str) -> None:
        """Several tasks may send at once."""

    async def receive(self) -> list[str]:
        """Every text message that has arrived since the last call, waiting if that is none.

        After the last one it raises `SocketClosed`, which has the other end's close code.
        """

    async def close(self, code: int) -> None:
        """End it with this close code. Leaving the block without a call of this ends it with 1000."""


Handler = Callable[[HttpRequest], Awaitable[HttpResponse]]


class Http(Protocol):
    """Calls raise `HttpError`, follow no redirect and keep no cookie. Cancelling one closes its connection."""

    async def fetch(self, request: HttpRequest, *, seconds: float, max_bytes: int = MAX_BODY_BYTES) -> Fetched:
        """The whole response, within a deadline."""

    def stream(self, request: HttpRequest) -> AbstractAsyncContextManager[HttpStream]:
        """The response as it arrives. The deadline is the caller's to set."""

    def websocket(self, url: str, *, ping_seconds: float) -> AbstractAsyncContextManager[WebSocket]:
        """After that much silence it sends a ping, and the answer has half as long to come."""

    def pool(self, connections: int = 0) -> Http:
        """A client with its own connections (0 is no limit), so that one kind of call cannot starve another."""

    def listen(
        self, host: str, port: int, handler: Handler, *, max_bytes: int = MAX_BODY_BYTES
    ) -> AbstractAsyncContextManager[int]:
        """Serve requests within the block, which is given the port. A client that leaves cancels its handler."""

    async def run_asyncio[T](self, function: Callable[[], Awaitable[T]]) -> T:
        """Await code from any asyncio library, on the loop that serves HTTP. Cancellation reaches it."""
