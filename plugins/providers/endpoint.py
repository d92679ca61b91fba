"""One request to a provider over HTTP, whatever the wire protocol."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import msgspec
import trio

from sixgate.gateway import Completion, Http, HttpError, HttpRequest, HttpStream, ModelError
from sixgate.gateway.text import clip
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.sse import MAX_EVENT_BYTES, SseParser
lazy from sixgate.plugins.providers.failures import http_failure

MAX_STREAM_BYTES = 128 * 2**20  # a token costs about 300 bytes of stream, and the longest replies have 384,000
MAX_ERROR_BYTES = 2**16
_STALE_SECONDS = 1
_FETCH_SECONDS = 20


class ResponseDecoder(Protocol):
    """Decodes one answer. It does no I/O, and raises `ModelError`."""

    done: bool
    """The protocol's last event has arrived."""
    end_mark: bytes
    """Something that the last event always contains, and others seldom do."""

    def read_events(self, lines: list[bytes]) -> None: ...

    def read_whole(self, body: bytes) -> None:
        """For a server that ignored `stream`."""

    def completion(self) -> Completion: ...


class Endpoint:
    def __init__(self, http: Http, url: str, headers: Mapping[str, str], secrets: Iterable[str]) -> None:
        self._http, self._url = http, url
        self._headers = {"content-type": "application/json", **headers}
        # The last word is the token in `Bearer TOKEN`. Blanking a dummy key such as "x" would only garble the text.
        tokens = (secret.rpartition(" ")[2] for secret in secrets)
        self._secrets = sorted((token for token in tokens if len(token) > 3), key=len, reverse=True)

    async def call(self, body: dict[str, Any], reader: ResponseDecoder, reply: PartialCompletion) -> Completion:
        """`reply` hears of each read from the stream, be it only a keep-alive."""
        # msgspec leaves up to half as much again unused after the JSON. A copy does not hold that for the whole call.
        request = HttpRequest("POST", self._url, self._headers, memoryview(msgspec.json.encode(body)).tobytes())
        try:
            await self._exchange(request, reader, reply)
            return reader.completion()
        except HttpError as error:
            raise ModelError("unavailable", self._fit_to_log(error), maybe_billed=error.maybe_received) from None
        except ModelError as error:
            # A window holds for everyone, and an error may quote the request, where a user can write any number.
            window = error.window if error.window and not _mentions(request.body, error.window) else None
            detail = self._fit_to_log(error)
            raise ModelError(error.fault, detail, retry_after=error.retry_after, window=window) from None

    async def fetch[T](self, url: str, kind: type[T], body: dict[str, Any] | None = None) -> T:
        """Get JSON from another of the provider's addresses, by POST if there is a body."""
        if body is None:
            request = HttpRequest("GET", url, self._headers)
        else:
            request = HttpRequest("POST", url, self._headers, msgspec.json.encode(body))
        try:
            answer = await self._http.fetch(request, seconds=_FETCH_SECONDS)
            if answer.status != 200:
                raise http_failure(answer.status, answer.headers, answer.body[:MAX_ERROR_BYTES])
            return msgspec.json.decode(answer.body, type=kind, strict=False)  # OpenRouter's numbers are strings.
        except ModelError as error:
            raise ModelError(error.fault, self._fit_to_log(error)) from None
        except HttpError as error:
            raise ModelError("unavailable", self._fit_to_log(error), maybe_billed=error.maybe_received) from None
        except ValueError as error:
            raise ModelError("unavailable", self._fit_to_log(error), maybe_billed=True) from None

    async def _exchange(self, request: HttpRequest, reader: ResponseDecoder, reply: PartialCompletion) -> None:
        """A kept connection that the server was closing, as llama.cpp does after a stream, drops at once, unread."""
        began = trio.current_time()
        answered = False
        try:
            async with self._http.stream(request) as stream:
                answered = True
                await _read(stream, reader, reply)
            return
        except HttpError as error:
            if answered or not error.maybe_received or trio.current_time() - began > _STALE_SECONDS:
                raise
        async with self._http.stream(request) as stream:
            await _read(stream, reader, reply)

    def _fit_to_log(self, error: Exception) -> str:
        """Servers quote the key that they refuse, and proxies answer with whole pages."""
        text = str(error)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return " ".join(clip(text, 600).split())


def _mentions(body: bytes, number: int) -> bool:
    """Other than as a field's value, since `max_tokens` may well equal a small window."""
    return body.count(b"%d" % number) > body.count(b'_tokens":%d' % number)


async def _read(stream: HttpStream, reader: ResponseDecoder, reply: PartialCompletion) -> None:
    if stream.status != 200:
        raise http_failure(stream.status, stream.headers, await _body(stream, MAX_ERROR_BYTES))
    if stream.headers.get("content-type", "").lower().startswith("application/json"):
        body = await _body(stream, MAX_EVENT_BYTES)
        if len(body) > MAX_EVENT_BYTES:
            raise ModelError("broken", f"the answer is longer than {MAX_EVENT_BYTES:,} bytes")
        reader.read_whole(body)
    else:
        await _read_events(stream, reader, reply)


async def _read_events(stream: HttpStream, reader: ResponseDecoder, reply: PartialCompletion) -> None:
    parser, size = SseParser(), 0
    while not reader.done:
        received = await stream.receive(batch_until=b"" if reply.watched else reader.end_mark)
        if not received:
            reader.read_events(parser.close())
            return
        if (size := size + len(received)) > MAX_STREAM_BYTES:
            raise ModelError("broken", f"the stream is longer than {MAX_STREAM_BYTES:,} bytes")
        if lines := parser.feed(received):
            reader.read_events(lines)
        reply.heard()


async def _body(stream: HttpStream, limit: int) -> bytes:
    """Stops reading once past the limit."""
    body = bytearray()
    while len(body) <= limit and (received := await stream.receive()):
        body += received
    return bytes(body[: limit + 1])
