"""`/mcp`: the Model Context Protocol over streamable HTTP, with nothing kept between requests.

The SDK's server is an ASGI application that takes about as much memory as the daemon, for five small methods.
"""

import base64
import hashlib
import importlib.metadata
import secrets
from functools import cached_property
from typing import Literal

import msgspec
import trio
from msgspec import Struct, field

from sixgate.channels.http.api import JSON
from sixgate.channels.http.mcp_tools import McpTools, UnknownTool
from sixgate.gateway import ApiCall, ApiError, Endpoint, Host, HttpResponse, JsonObject

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_ENVELOPE_VERSIONS = ("2026-07-28",)  # these have no handshake, and each request names its version
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
_CAPABILITIES: JsonObject = {"tools": {}}
_NOT_CACHED: JsonObject = {"cacheScope": "private", "ttlMs": 0}  # rights differ by key, and can change at any time
_SESSION_HEADER = "mcp-session-id"
_CANCELLATIONS = "mcp cancellations"
_CANCELLED = -32800
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602
_HEADER_MISMATCH = -32020
_UNSUPPORTED_VERSION = -32022


class McpParams(Struct):
    """The parameters of all the methods that are served."""

    name: str = ""
    arguments: JsonObject | None = None
    protocol_version: str = field(default="", name="protocolVersion")
    meta: JsonObject | None = field(default=None, name="_meta")
    request_id: int | str | None = field(default=None, name="requestId")


class McpRequest(Struct):
    """A JSON-RPC request, or without an id a notification."""

    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | None = None
    params: McpParams | None = None


class _RpcError(Exception):
    """A JSON-RPC error, with the HTTP status that the protocol gives it."""

    def __init__(self, status: int, code: int, message: str, data: JsonObject | None = None) -> None:
        self.status = status
        self.error = {"code": code, "message": message, "data": data}


class McpServer:
    """Answers each request by itself, so any daemon of a cluster can take the next."""

    def __init__(self, host: Host) -> None:
        self._tools = McpTools(host)
        self._store = host.store

    def endpoints(self) -> list[Endpoint]:
        """There is no GET, since the server never speaks first."""
        return [Endpoint("POST", "/mcp", self.mcp, empty_statuses=(202,))]

    async def mcp(self, call: ApiCall, body: McpRequest) -> JsonObject | HttpResponse:
        """The caller's agents, workflows and documents, as tools of the Model Context Protocol."""
        _require_own_origin(call)
        params = body.params or McpParams()
        if body.id is None:
            if body.method == "notifications/cancelled" and _SESSION_HEADER in call.request.headers:
                await self._store.announce(_CANCELLATIONS, _request_key(call, params.request_id))
            return HttpResponse(202)
        reply: JsonObject = {"jsonrpc": "2.0", "id": body.id}
        try:
            reply["result"] = await self._unless_cancelled(call, body, params)
        except _RpcError as failure:
            return HttpResponse(failure.status, msgspec.json.encode(reply | {"error": failure.error}), JSON)
        if body.method != "initialize":
            return reply
        # Every client numbers its requests from the start, so only this tells apart the calls of two that share a key.
        return HttpResponse(200, msgspec.json.encode(reply), {**JSON, _SESSION_HEADER: secrets.token_hex(16)})

    async def _unless_cancelled(self, call: ApiCall, body: McpRequest, params: McpParams) -> JsonObject:
        """The notification that cancels a request may reach any daemon."""
        key = _request_key(call, body.id)
        scope = trio.CancelScope()

        def cancel_if_named(named: str) -> None:
            if named == key:
                scope.cancel()

        with self._store.hearing(_CANCELLATIONS, cancel_if_named), scope:
            return await self._result(call, body.method, params)
        raise _RpcError(200, _CANCELLED, "The request was cancelled.")

    async def _result(self, call: ApiCall, method: str, params: McpParams) -> JsonObject:
        version = call.request.headers.get("mcp-protocol-version")
        if _VERSION_KEY not in (params.meta or {}) and version in (None, *_HANDSHAKE_VERSIONS):
            return await self._with_handshake(call, method, params)
        _check_envelope(call, method, params)
        result = await self._with_envelope(call, method, params)
        return result | {"resultType": "complete", "_meta": {_SERVER_KEY: self._identity}}

    async def _with_handshake(self, call: ApiCall, method: str, params: McpParams) -> JsonObject:
        match method:
            case "initialize":
                asked = params.protocol_version
                version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
                return {"protocolVersion": version, "capabilities": _CAPABILITIES, "serverInfo": self._identity}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": self._tools.listed(call)}
            case "tools/call":
                return await self._call(call, params)
        # Not 404, which tells these clients that their session has ended.
        raise _RpcError(200, _METHOD_NOT_FOUND, "This server has only tools.")

    async def _with_envelope(self, call: ApiCall, method: str, params: McpParams) -> JsonObject:
        match method:
            case "server/discover":
                return {"supportedVersions": _ENVELOPE_VERSIONS, "capabilities": _CAPABILITIES} | _NOT_CACHED
            case "tools/list":
                return {"tools": self._tools.listed(call)} | _NOT_CACHED
            case "tools/call":
                return await self._call(call, params)
        raise _RpcError(404, _METHOD_NOT_FOUND, "This server has only tools.")

    async def _call(self, call: ApiCall, params: McpParams) -> JsonObject:
        try:
            return await self._tools.run(call, params.name, params.arguments or {})
        except UnknownTool as error:
            raise _RpcError(200, _INVALID_PARAMS, str(error)) from None

    @cached_property
    def _identity(self) -> JsonObject:
        return {"name": "sixgate", "version": importlib.metadata.version("sixgate")}


def _request_key(call: ApiCall, id: int | str | None) -> str:
    """Names one request of one client, in few enough characters to be announced."""
    return hashlib.sha256(ascii((call.sender, call.request.headers.get(_SESSION_HEADER), id)).encode()).hexdigest()


def _require_own_origin(call: ApiCall) -> None:
    """The protocol has servers refuse another site's pages."""
    origin = call.request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != call.request.headers.get("host"):
        raise ApiError(403, "A page of another site may not call `/mcp`.")


def _check_envelope(call: ApiCall, method: str, params: McpParams) -> None:
    """A proxy may have gone by the headers, so they must say what the body does."""
    headers = call.request.headers
    version = (params.meta or {}).get(_VERSION_KEY)
    if not isinstance(version, str):
        raise _RpcError(400, _INVALID_PARAMS, f"`params._meta` needs `{_VERSION_KEY}`.")
    if headers.get("mcp-protocol-version") != version or headers.get("mcp-method") != method:
        raise _RpcError(400, _HEADER_MISMATCH, "`MCP-Protocol-Version` and `Mcp-Method` must agree with the body.")
    encoded_name = f"=?base64?{base64.b64encode(params.name.encode()).decode()}?="
    if method == "tools/call" and headers.get("mcp-name") not in (params.name, encoded_name):
        raise _RpcError(400, _HEADER_MISMATCH, "`Mcp-Name` must agree with the body.")
    if version not in _ENVELOPE_VERSIONS:
        data = {"supported": _ENVELOPE_VERSIONS, "requested": version}
        raise _RpcError(400, _UNSUPPORTED_VERSION, "This version of the protocol is not supported.", data)
