"""With a stub resolver and HTTP in memory: no socket is opened."""

import json

import pytest
import trio

from sixgate.gateway import HttpResponse
from sixgate.gateway.testing import calls

PUBLIC = "93.184.216.34"


class Resolver:
    def __init__(self):
        self.answers = {"site.test": [[PUBLIC]], "inner.test": [["10.0.0.5"]], "both.test": [[PUBLIC, "::1"]]}

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        answers = self.answers.get(host.decode()) or [["127.0.0.1"]]
        return [(0, 0, 0, "", (address, 0)) for address in (answers.pop(0) if answers[1:] else answers[0])]


@pytest.fixture
async def resolver():
    trio.socket.set_custom_hostname_resolver(resolver := Resolver())
    return resolver


def serve(bot, url, body=b"", status=200, **headers):
    async def handler(request):
        return HttpResponse(status, body, {name.replace("_", "-"): value for name, value in headers.items()})

    bot.http.handlers[url] = handler


async def test_a_page_becomes_readable_text_from_the_address_that_was_checked(bot, resolver):
    resolver.answers["site.test"] = [[PUBLIC], ["127.0.0.1"]]
    page = "<nav>Menu</nav><h1>Café</h1><script>x()</script><p>See <a href='/more'>this</a>, <b>now</b>.</p>"
    serve(bot, "http://site.test", page.encode("latin-1"), content_type="text/html; charset=ISO-8859-1")
    async with bot.running():
        assert (
            await bot.use("web_fetch", url="http://site.test/")
        ).text == "# Café\n\nSee [this](http://site.test/more), now."
        assert "not a public address" in (await bot.use("web_fetch", url="http://site.test/")).text
    assert [request.address for request in bot.http.requests] == [PUBLIC]


async def test_nothing_private_is_reached_directly_or_by_a_redirect(bot, resolver):
    hosts = ["127.0.0.1", "2130706433", "0x7f.1", "0.0.0.0", "100.64.0.1", "169.254.0.1", "224.0.0.1", "inner.test"]
    hosts += ["both.test", "[::1]", "[::ffff:10.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]", "[fd00::1]", "[::a00:1]"]
    bot.config = "permissions.levels.user.messages_per_minute = 200"
    async with bot.running():
        for url in [*(f"http://{host}/" for host in hosts), "file:///etc/passwd", "http://site.test@inner.test/"]:
            serve(bot, "http://site.test", status=302, location=url)
            for fetched in (url, "http://site.test/"):
                assert (await bot.use("web_fetch", url=fetched)).failed
                await bot.ask("/new")
    assert {(request.url, request.address) for request in bot.http.requests} == {("http://site.test/", PUBLIC)}


async def test_the_levels_hosts_hold(bot, resolver):
    bot.config = "permissions.levels.user.deny_hosts = ['site.test']"
    async with bot.running():
        assert "not among the `hosts`" in (await bot.use("web_fetch", url="http://SITE.test./")).text


@pytest.mark.parametrize("engine", ["searxng", "brave", "tavily"])
async def test_search_asks_the_engine_and_leaves_out_forbidden_hosts(bot, engine):
    snippet = "description" if engine == "brave" else "content"
    results = {"results": [{"url": f"https://{name}.test/", "title": name, snippet: "About"} for name in ("a", "b")]}
    serve(bot, "http://engine.test", json.dumps({"web": results} if engine == "brave" else results).encode())
    bot.config = f"""
        search = {{ engine = "{engine}", base_url = "http://engine.test", api_key = "key" }}
        permissions.levels.user.hosts = ["a.test"]
    """
    async with bot.running():
        assert (await bot.use("web_search", query="x&format=rss")).text == "a\nhttps://a.test/\nAbout"
    assert "&format=rss" not in bot.http.requests[0].url


SEARXNG = "search = { engine = 'searxng', base_url = 'http://engine.test' }"


async def test_a_stock_searxngs_refusal_of_json_is_explained_to_the_model_and_in_the_log(bot, caplog):
    async def stock(request):
        return HttpResponse(403 if "format=json" in request.url else 200, b"<html>")

    bot.http.handlers["http://engine.test"] = stock
    bot.config = SEARXNG
    async with bot.running():
        assert "`search.formats`" in (await bot.use("web_search", query="x")).text
    assert "`search.formats`" in caplog.text


async def test_a_page_in_place_of_results_points_at_the_address(bot):
    serve(bot, "http://engine.test", b"<html>")
    bot.config = SEARXNG
    async with bot.running():
        assert "`search.base_url`" in (await bot.use("web_search", query="x")).text


async def fetched_after_a_page(bot, *urls, page=b"Next: https://site.test/next."):
    serve(bot, "https://site.test/start", page, content_type="text/plain; charset=utf-8")
    bot.model.will(*(calls(("web_fetch", {"url": url})) for url in ("https://site.test/start", *urls)))
    return await bot.send("Read it")


async def test_a_link_that_stood_in_a_page_is_followed_unasked(bot, resolver, autojump_clock):
    serve(bot, "https://site.test/next", b"The end", content_type="text/plain; charset=utf-8")
    async with bot.running():
        assert await bot.reply_to(await fetched_after_a_page(bot, "https://site.test/next#top")) == "echo: The end"


async def test_a_page_that_was_fetched_can_be_fetched_again_unasked(bot, resolver, autojump_clock):
    async with bot.running():
        assert "Next:" in await bot.reply_to(await fetched_after_a_page(bot, "https://site.test/start"))


async def test_an_address_that_the_model_added_to_is_not_fetched_without_a_yes(bot, resolver, autojump_clock):
    async with bot.running():
        assert "Denied" in await bot.reply_to(await fetched_after_a_page(bot, "https://site.test/next?q=secret"))
    assert [request.url for request in bot.http.requests] == ["https://site.test/start"]


async def test_an_allowed_host_cannot_redirect_the_models_words_to_another(bot, resolver, autojump_clock):
    resolver.answers["other.test"] = [[PUBLIC]]
    serve(bot, "https://site.test/go", status=302, location="https://other.test/secret")
    async with bot.running():
        message = await fetched_after_a_page(bot, "https://site.test/start?a", "https://site.test/go?secret")
        await trio.sleep(1)
        assert "`site.test`" in await bot.ask("/approve always")
        assert "redirects to another site" in await bot.reply_to(message)
    assert not any("other.test" in request.url for request in bot.http.requests)


def redirected(bot, resolver, rule, to="http://other.test/"):
    resolver.answers["other.test"] = [[PUBLIC]]
    serve(bot, "http://site.test/old", status=302, location=to)
    serve(bot, to, b"The page", content_type="text/plain")
    bot.config = f"approvals.rules = [{rule}]"


@pytest.mark.parametrize(("decision", "told"), [("deny", "is denied"), ("ask", "To go on, fetch http://other.test/")])
async def test_a_redirect_cannot_reach_a_host_that_a_rule_restricts(bot, resolver, decision, told):
    redirected(bot, resolver, f"{{ decision = '{decision}', hosts = ['other.test'] }}")
    async with bot.running():
        assert told in (await bot.use("web_fetch", url="http://site.test/old")).text
    assert [request.url for request in bot.http.requests] == ["http://site.test/old"]


@pytest.mark.parametrize(("to", "is_followed"), [("http://site.test/new", True), ("http://other.test/", False)])
async def test_an_approval_covers_redirects_only_within_its_host(bot, resolver, autojump_clock, to, is_followed):
    redirected(bot, resolver, "{ decision = 'ask', tools = ['web_fetch'] }", to)
    bot.model.will(calls(("web_fetch", {"url": "http://site.test/old"})))
    async with bot.running():
        message = await bot.send("Read it", "owner")
        await trio.sleep(5)
        await bot.ask("/approve", "owner")
        await bot.reply_to(message)
    assert (bot.model.requests[-1].messages[-1].text == "The page") is is_followed
