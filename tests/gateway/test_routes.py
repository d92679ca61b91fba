"""The routes of plugins."""

import json

import pytest
from msgspec import Struct

from sixgate.gateway import (
    ApiCall,
    ConfigError,
    Endpoint,
    HttpRequest,
    HttpResponse,
    hookimpl,
)
from sixgate.gateway.net.routes import Routes

KEYS = """
http.keys = { ops = "ops-key-0123456789", app = "app-key-0123456789", out = "out-key-0123456789" }
permissions = { owners = ["http:ops"], users = ["http:app"] }
"""


class Note(Struct):
    text: str


async def add_note(call: ApiCall, body: Note, topic: str):
    return [call.sender, call.rights.level, topic, body.text]


async def nothing(request, **names):
    return HttpResponse(200, json.dumps(names).encode())


async def fetch(bot, method, path, token="", body=None):
    headers = {"Authorization": f"Bearer {token}", "Host": "127.0.0.1:8640"}
    request = HttpRequest(method, f"http://127.0.0.1:8640{path}", headers, json.dumps(body or {}).encode())
    response = await bot.http.fetch(request, seconds=60)
    return response.status, json.loads(response.body)


async def test_an_endpoint_is_given_its_caller_and_their_rights(bot, autojump_clock):
    bot.config = KEYS
    bot.offer(endpoints=[Endpoint("POST", "/notes/{topic}", add_note)])
    async with bot.running():
        answer = await fetch(bot, "POST", "/notes/tea", "app-key-0123456789", {"text": "Green"})
    assert answer == (200, ["http:app", "user", "tea", "Green"])


@pytest.mark.parametrize(("caller", "status"), [("wrong", 401), ("out", 403), ("app", 403), ("ops", 200)])
async def test_an_owners_endpoint_serves_only_an_owners_key(bot, autojump_clock, caller, status):
    bot.config = KEYS
    bot.offer(endpoints=[Endpoint("POST", "/notes/{topic}", add_note, for_owners=True)])
    async with bot.running():
        answer = await fetch(bot, "POST", "/notes/tea", f"{caller}-key-0123456789", {"text": "Green"})
    assert answer[0] == status


async def test_an_endpoint_is_in_the_openapi_document(bot, autojump_clock):
    bot.config = KEYS
    bot.offer(endpoints=[Endpoint("POST", "/notes/{topic}", add_note)])
    async with bot.running():
        _, document = await fetch(bot, "GET", "/openapi.json")
    assert document["paths"]["/notes/{topic}"]["post"]["operationId"] == "add_note"


@pytest.mark.parametrize("path", ["/console/kudos", "/console/kudos/all", "/v1/agents/mine"])
def test_a_shadowed_route_stops_the_start(bot, path):
    class Plugin:
        @hookimpl
        def sixgate_services(self, host):
            host.routes.add("GET", path, nothing)

    bot.config = KEYS
    bot.plugins.append(Plugin())
    with pytest.raises(ConfigError, match=f"the route {path} would be shadowed"):
        bot.build()


@pytest.mark.parametrize(
    ("first", "second"),
    [("/a/{x}", "/a/b"), ("/a/{x}", "/a/{y}"), ("/a/{x}/c", "/a/b/{y}"), ("/a/{x}", "/a/{x}.json")],
)
def test_a_path_that_an_earlier_one_would_hide_is_refused(first, second):
    routes = Routes()
    routes.add("GET", first, nothing)
    with pytest.raises(ConfigError, match="shadowed"):
        routes.add("POST", second, nothing)


def test_a_prefix_cannot_be_reserved_over_an_earlier_route():
    routes = Routes()
    routes.add("GET", "/console/kudos", nothing)
    with pytest.raises(ConfigError, match="shadowed"):
        routes.reserve("/console/")


async def test_a_reserved_prefix_is_prepared_once_at_its_first_request():
    prepared = []

    def prepare(reserved):
        prepared.append(reserved)
        reserved.add("GET", "/notes/latest", nothing)

    routes = Routes()
    routes.reserve("/notes/", prepare)
    await routes.handle(HttpRequest("GET", "/healthz"))
    assert not prepared
    statuses = [(await routes.handle(HttpRequest("GET", "/notes/latest"))).status for _ in range(2)]
    assert statuses == [200, 200]
    assert len(prepared) == 1


async def test_a_special_case_may_come_before_the_general_path():
    routes = Routes()
    routes.add("GET", "/notes/latest", nothing)
    routes.add("GET", "/notes/{id}", nothing)
    bodies = [(await routes.handle(HttpRequest("GET", path))).body for path in ("/notes/latest", "/notes/7")]
    assert bodies == [b"{}", b'{"id": "7"}']
