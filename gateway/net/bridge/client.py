"""HTTP requests, on the asyncio side of the bridge."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from types import TracebackType
from typing import Self

import aiohttp
import trio
from yarl import URL

from sixgate.gateway.net.bridge.batching import Batching
from sixgate.gateway.net.bridge.loop import Bridge, Job
from sixgate.gateway.net.http import Fetched, HttpRequest
from sixgate.gateway.values.errors import HttpError, ResponseTooLarge
from sixgate.gateway.values.messages import File
from sixgate.gateway.values.settings import NetworkSettings

_CONNECT_SECONDS = 15
_UNREAD_BYTES = 2**20
FAILURES = (aiohttp.ClientError, OSError, ValueError)


class Pool:
    """A set of connections. Apart from `stream`, its methods run on the asyncio thread."""

    def __init__(self, bridge: Bridge, network: NetworkSettings, tls: ssl.SSLContext | None, connections: int) -> None:
        self._bridge, self._network, self._tls, self._connections = bridge, network, tls, connections
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    def stream(self, request: HttpRequest) -> Stream:
        return Stream(self._bridge, self, request)

    async def fetch(self, request: HttpRequest, seconds: float, max_bytes: int) -> Fetched:
        try:
            async with asyncio.timeout(seconds), self.send(request) as response:
                body = await self._bridge.bodies.read_whole(response.content, max_bytes)
                if body is None:
                    raise ResponseTooLarge(f"{response.url.host} sent more than {max_bytes:,} bytes")
                return Fetched(response.status, body, response.headers)
        except FAILURES as error:
            raise explained(request, error) from None

    def send(self, request: HttpRequest) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        url, headers, tls_name = URL(request.url), request.headers, None
        proxy = self._network.proxy_for(url.host or "")
        if request.address:
            headers = {**headers, "Host": url.host_port_subcomponent or ""}
            url, tls_name = url.with_host(request.address), url.raw_host if url.scheme == "https" else None
        return self._session(pinned=bool(request.address)).request(
            request.method,
            url,
            headers=headers,
            data=_form(request.form) if request.form else request.body or None,
            proxy=proxy,
            server_hostname=tls_name,
            allow_redirects=False,
        )

    def connect(self, url: str, ping_seconds: float) -> AbstractAsyncContextManager[aiohttp.ClientWebSocketResponse]:
        return self._session(pinned=False).ws_connect(
            url,
            heartbeat=ping_seconds,
            proxy=self._network.proxy_for(URL(url).host or ""),
            timeout=aiohttp.ClientWSTimeout(ws_close=2),
        )

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _session(self, pinned: bool) -> aiohttp.ClientSession:
        if pinned not in self._sessions:
            # Two sites can share an address, so a connection made for one name is not kept for the next.
            connector = aiohttp.TCPConnector(limit=self._connections, ssl=self._tls or True, force_close=pinned)
            self._sessions[pinned] = aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
                headers={"User-Agent": "sixgate"},
            )
        return self._sessions[pinned]


class Stream:
    """A response that asyncio reads ahead, so that trio takes all that has arrived in one crossing."""

    status: int = 0
    headers: Mapping[str, str]

    def __init__(self, bridge: Bridge, pool: Pool, request: HttpRequest) -> None:
        self._bridge, self._pool, self._request = bridge, pool, request
        self._chunks: list[bytes] = []
        self._arrived = self._taken = 0
        self._room: asyncio.Event | None = None
        self._batch_until = b""

    async def __aenter__(self) -> Self:
        await trio.lowlevel.checkpoint_if_cancelled()
        self._job: Job[None] = Job(self._bridge)
        self._job.start(self._read_ahead)
        try:
            await self._job.woken()
            if not self.status:
                self._job.result()
        except BaseException:
            await self._job.end()
            raise
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None and not self._job.done:
                # A reader stops at its protocol's last word, just ahead of the body's end. Waiting for that end
                # saves the connection, and with it the next call's TLS handshake.
                self._batch_until = b""
                with trio.move_on_after(0.05):
                    while not self._job.done:
                        await self._job.woken()
        finally:
            await self._job.end()

    async def receive(self, *, batch_until: bytes = b"") -> bytes:
        self._batch_until = batch_until
        await trio.lowlevel.checkpoint_if_cancelled()
        while not (self._job.done or self._chunks):
            await self._job.woken()
        chunks = self._chunks.copy()  # the other thread may be adding more
        del self._chunks[: len(chunks)]
        data = b"".join(chunks)
        self._taken += len(data)
        if room := self._room:
            self._bridge.to_asyncio.post(room.set)
        if not data:
            self._job.result()
        return data

    async def _read_ahead(self) -> None:
        try:
            async with self._pool.send(self._request) as response:
                self.headers, self.status = response.headers, response.status
                self._job.wake()
                batching = Batching(self._bridge.ticker, response, self._job.wake)
                while chunk := await response.content.readany():
                    self._arrived += len(chunk)
                    self._chunks.append(chunk)
                    is_full = self._arrived - self._taken > _UNREAD_BYTES
                    mark = self._batch_until
                    batching.after_read(urgent=is_full or not mark or mark in chunk)
                    if is_full:
                        await self._wait_for_room()
        except FAILURES as error:
            raise explained(self._request, error) from None

    async def _wait_for_room(self) -> None:
        self._room = asyncio.Event()
        if self._chunks:  # checked only now, as the reader may have taken them all without seeing `_room`
            await self._room.wait()
        self._room = None


def _form(fields: Mapping[str, str | File]) -> aiohttp.FormData:
    form = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
    for name, value in fields.items():
        if isinstance(value, File):
            form.add_field(name, value.data, filename=" ".join(value.name.split()), content_type=value.media_type)
        else:
            form.add_field(name, value)
    return form


def explained(request: HttpRequest, error: Exception) -> HttpError:
    """aiohttp's own messages quote the URL, and with it a bot's token."""
    if isinstance(error, ValueError) and not isinstance(error, OSError):
        return HttpError("the request has an invalid URL or header", maybe_received=False)
    host = URL(request.url).host
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return HttpError(
            f"{host} has a certificate that is not trusted: {error.certificate_error}", maybe_received=False
        )
    if isinstance(error, aiohttp.ClientConnectorError):
        return HttpError(f"cannot connect to {error.host}: {error.os_error}", maybe_received=False)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return HttpError(f"the proxy answered {error.status} for {host}", maybe_received=False)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return HttpError(f"cannot connect to {host}: timed out", maybe_received=False)
    if isinstance(error, TimeoutError):
        return HttpError(f"{host} did not answer in time")
    return HttpError(f"the connection to {host} failed ({type(error).__name__})")
