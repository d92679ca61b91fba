"""Real sockets, on loopback."""

import asyncio
from contextlib import asynccontextmanager

import pytest
import trio
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from sixgate.gateway import HttpError, HttpRequest, HttpResponse, SixgateError
from sixgate.gateway.net.bridge.network import Network
from sixgate.gateway.values.settings import NetworkSettings


@asynccontextmanager
async def serving(handler, **options):
    network = Network(NetworkSettings())
    async with network.opened(), network.http.listen("127.0.0.1", 0, handler, **options) as port:
        yield network.http, f"http://127.0.0.1:{port}"


async def echo(request):
    return HttpResponse(201, f"{request.method} {request.url} {request.headers['x-a']} ".encode() + request.body)


async def test_a_request_goes_there_and_back_within_its_limits():
    async with serving(echo, max_bytes=100) as (http, url):
        response = await http.fetch(HttpRequest("POST", f"{url}/a?b=1", {"X-A": "1"}, b"body"), seconds=30)
        assert (response.status, response.body) == (201, b"POST /a?b=1 1 body")
        assert (await http.fetch(HttpRequest("POST", url, {"X-A": "1"}, bytes(101)), seconds=30)).status == 413
        with pytest.raises(HttpError, match="more than 5 bytes"):
            await http.fetch(HttpRequest("GET", url, {"X-A": "1"}), seconds=30, max_bytes=5)
        with pytest.raises(SixgateError, match="cannot listen"):
            async with http.listen("127.0.0.1", int(url.rpartition(":")[2]), echo):
                pass


async def test_a_large_stream_arrives_whole():
    async def chunks():
        for number in range(100):
            yield bytes([number]) * 50_000

    async def handler(request):
        return HttpResponse(200, chunks())

    body = b""
    async with serving(handler) as (http, url), http.stream(HttpRequest("GET", url)) as stream:
        while chunk := await stream.receive():
            body += chunk
    assert body == b"".join([chunk async for chunk in chunks()])


async def test_cancelling_the_client_crosses_the_bridge_twice_and_cancels_the_handler():
    cancelled = trio.Event()

    async def hang(request):
        scope.cancel()
        try:
            await trio.sleep_forever()
        finally:
            cancelled.set()

    async with serving(hang) as (http, url):
        with trio.CancelScope() as scope:
            await http.fetch(HttpRequest("GET", url), seconds=30)
        with trio.fail_after(30):
            await cancelled.wait()
    assert scope.cancelled_caught


async def test_cancelling_asyncio_code_waits_for_its_end():
    steps, token = [], trio.lowlevel.current_trio_token()

    async def work():
        token.run_sync_soon(scope.cancel)
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            steps.append("cleaned up")

    async with serving(echo) as (http, _):
        with trio.CancelScope() as scope:
            await http.run_asyncio(work)
        assert steps == ["cleaned up"]


async def test_an_error_names_the_host_and_not_the_path():
    async with serving(echo) as (_, closed):
        pass
    async with serving(echo) as (http, _):
        with pytest.raises(HttpError) as caught:
            await http.fetch(HttpRequest("GET", f"{closed}/bot111:FAKE-canary/getMe"), seconds=30)
    assert "canary" not in str(caught.value)
    assert not caught.value.maybe_received


async def test_the_proxy_is_the_configs_and_never_the_environments(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    async with serving(echo) as (_, proxy):
        network = Network(NetworkSettings(proxy=proxy))
        async with network.opened():
            response = await network.http.fetch(HttpRequest("GET", "http://far.invalid/x", {"X-A": "1"}), seconds=30)
    assert response.body == b"GET http://far.invalid/x 1 "


async def test_a_websocket_keeps_its_close_code_even_if_the_close_is_cancelled():
    async def serve(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        codes.put_nowait((await socket.receive()).data)
        return socket

    async def start():
        server = RawTestServer(serve)
        await server.start_server()
        return server

    codes = asyncio.Queue()
    network = Network(NetworkSettings())
    async with network.opened():
        http = network.http
        server = await http.run_asyncio(start)
        async with http.websocket(str(server.make_url("/")), ping_seconds=60) as socket:
            with trio.move_on_after(0):
                await socket.close(4000)
        assert await http.run_asyncio(codes.get) == 4000
        await http.run_asyncio(server.close)
