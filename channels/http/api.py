"""Typed endpoints: who is calling, the body as a struct, errors as JSON, and the OpenAPI document of it all."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import msgspec
import trio
from msgspec import Struct, structs

from sixgate.channels.http.end_users import end_user_of
from sixgate.channels.http.keys import Keys, StoredKey, digest_of
from sixgate.gateway import (
    FAULTS,
    AnswerInstead,
    ApiCall,
    ApiError,
    ConfigError,
    Conflict,
    Endpoint,
    Host,
    HttpRequest,
    HttpResponse,
    ModelError,
    NotAdmitted,
    OverBudget,
    Refused,
    SessionKey,
    SixgateError,
)
from sixgate.gateway.concurrency import Throttle
lazy from sixgate.channels.http.openapi import document

Write = Callable[[bytes], Awaitable[None]]
MAX_BODY_BYTES = 16 * 2**20
_LARGE_BODY_BYTES = 2**16
_MOST_PARTS = 300_000
_COUNTED_AT_ONCE = 2**20  # bytes
_PARSING_SHARE = 0.15  # of the time, since a large body is as much work again once it is parsed
_LONGEST_REST_SECONDS = 0.5
JSON = {"Content-Type": "application/json"}
EVENT_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-store"}
_KEY_ENDED = "The key has expired or been revoked."
_FATES = {"not let in": 403, "refused": 400, "too fast": 429, "queue full": 429}


class Problem(Struct):
    message: str
    type: str
    code: int


class Failure(Struct):
    """In the shape that OpenAI's clients read."""

    error: Problem


class NeverBegun(Exception):
    """Ends a stream that has written nothing, so that the error is answered with its own status."""

    def __init__(self, error: SixgateError) -> None:
        self.error = error


class Api:
    """Serves endpoints to the callers who have a key."""

    def __init__(self, channel: str, host: Host, endpoints: Sequence[Endpoint]) -> None:
        self._channel, self._host, self._endpoints = channel, host, endpoints
        keys = host.config.http.keys if host.config.http else {}
        self._configured = {digest_of(key): f"http:{name}" for name, key in keys.items()}
        self._stored = host.shared(Keys)
        self._parsing = Throttle(share=_PARSING_SHARE, longest_rest=_LONGEST_REST_SECONDS)
        self._trusted = {f"http:{name}" for name in host.config.http.trusted} if host.config.http else set()
        host.people.permissions.sponsors.update(self._trusted)
        for endpoint in endpoints:
            host.routes.add(endpoint.method, endpoint.path, partial(self._handle, endpoint))
        host.routes.add("GET", "/openapi.json", self._describe)

    async def _handle(self, endpoint: Endpoint, request: HttpRequest, /, **arguments: Any) -> HttpResponse:
        try:
            call, key = await self._identify(request)
            if endpoint.for_owners and call.rights.level != "owner":
                raise ApiError(403, "Only an owner may do this.")
            if "body" in endpoint.types:
                arguments["body"] = await self._body(call, endpoint.types["body"])
            handle = partial(endpoint.handler, call, **arguments)
            result = await (self._until_revoked(endpoint, key, handle) if key else handle())
        except SixgateError as error:
            return self._failed(endpoint, error)
        if isinstance(result, HttpResponse):
            if callable(result.body):
                return structs.replace(result, body=partial(self._stream, endpoint, result.body))
            return result
        return HttpResponse(endpoint.status, b"" if result is None else msgspec.json.encode(result, enc_hook=str), JSON)

    def _failed(self, endpoint: Endpoint, error: SixgateError) -> HttpResponse:
        failure = failure_of(error)
        status = failure.error.code
        body = _shaped(endpoint, failure)
        headers = JSON | ({"WWW-Authenticate": "Bearer"} if status == 401 else {})
        return HttpResponse(status, self._host.config.redact(msgspec.json.encode(body).decode()).encode(), headers)

    async def _stream(self, endpoint: Endpoint, body: Callable[[Write], Awaitable[None]], write: Write) -> None:
        try:
            await body(write)
        except NeverBegun as never:
            raise AnswerInstead(self._failed(endpoint, never.error)) from None

    async def _body(self, call: ApiCall, kind: Any) -> Any:
        """Parsing cannot be interrupted, so what would make it slow is refused first, and large bodies take turns."""
        body = call.request.body
        if len(body) <= _LARGE_BODY_BYTES:
            return _decoded(body, kind)
        await self._host.admission.require_rate(f"body {call.sender}", call.rights)
        async with self._parsing.step(call.sender):
            await _require_few_parts(body)
            decoded = _decoded(body, kind)
        await trio.lowlevel.checkpoint()
        return decoded

    async def _identify(self, request: HttpRequest) -> tuple[ApiCall, StoredKey | None]:
        """The caller, and their key if it is one that can be revoked."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            secret = request.headers.get("x-api-key", "")
        digest = digest_of(secret.strip())
        stored = self._stored.find(digest)
        sender = stored.sender if stored else self._configured.get(digest)
        if sender is None:
            raise ApiError(401, "Send `Authorization: Bearer KEY` or `x-api-key: KEY`, with a key that is valid.")
        if len(request.body) > MAX_BODY_BYTES:
            raise ApiError(413, f"The body is larger than {MAX_BODY_BYTES // 2**20} MB.")
        if sender in self._trusted and (end_user := end_user_of(request)):
            sender = f"{sender}:{end_user}"
        session = SessionKey(self._channel, sender.removeprefix("http:"))
        rights = await self._host.people.permissions.resolve(sender, session, private=True)
        if rights is None:
            raise ApiError(403, f"The key is right, but {sender} is not let in by [permissions].")
        return ApiCall(sender, session, rights, request), stored

    async def _until_revoked(
        self, endpoint: Endpoint, key: StoredKey, handle: Callable[[], Awaitable[object]]
    ) -> object:
        """Run a handler, and any stream that it returns, for only as long as the key lasts."""
        with self._stored.while_valid(key):
            result = await handle()
            if isinstance(result, HttpResponse) and not isinstance(result.body, bytes):
                return structs.replace(result, body=partial(self._stream_until_revoked, endpoint, key, result))
            return result
        raise ApiError(401, _KEY_ENDED)

    async def _stream_until_revoked(
        self, endpoint: Endpoint, key: StoredKey, response: HttpResponse, write: Write
    ) -> None:
        assert not isinstance(response.body, bytes)
        with self._stored.while_valid(key):
            if callable(response.body):
                await response.body(write)
            else:
                async for chunk in response.body:
                    await write(chunk)
            return
        # Clients take a stream that just stops for a whole answer.
        await write(b"event: error\n" + event(_shaped(endpoint, failure_of(ApiError(401, _KEY_ENDED)))))

    async def _describe(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(200, msgspec.json.encode(document(self._endpoints)), JSON)


async def _require_few_parts(body: bytes) -> None:
    parts = 0
    for start in range(0, len(body), _COUNTED_AT_ONCE):
        parts += parts_of(body[start : start + _COUNTED_AT_ONCE])
        if parts > _MOST_PARTS:
            raise ApiError(413, f"The body has more than {_MOST_PARTS:,} commas and opening brackets.")
        await trio.lowlevel.checkpoint()


def parts_of(json: bytes) -> int:
    """An upper bound on the values within some JSON, found without parsing it."""
    return len(json) - len(json.translate(None, b",[{"))


def _decoded(body: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=kind)
    except RecursionError:
        raise ApiError(400, "The body is nested too deep.") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise ApiError(400, str(error)) from None


def failure_of(error: SixgateError) -> Failure:
    message = str(error)
    match error:
        case ApiError():
            status = error.status
        case NotAdmitted():
            status = _FATES[error.fate]
        case OverBudget():
            status = 429
        case ConfigError():
            status, message = 400, ": ".join(filter(None, (error.key, error.problem)))
        case Conflict():
            status = 409
        case Refused():
            status = 400
        case ModelError():  # its own text is for the log
            status, message = 400 if error.fault in ("overflow", "rejected") else 502, str(FAULTS[error.fault])
        case _:
            status = 503
    return Failure(Problem(message, "server_error" if status >= 500 else "invalid_request_error", status))


def _shaped(endpoint: Endpoint, failure: Failure) -> object:
    """A failure in the shape that the endpoint's clients read."""
    problem = failure.error
    return endpoint.reshape_error(problem.code, problem.message) if endpoint.reshape_error else failure


def event(data: object) -> bytes:
    return b"data: " + msgspec.json.encode(data, enc_hook=str) + b"\n\n"
