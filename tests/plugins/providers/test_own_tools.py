"""Tools that a provider runs, under approval rules and the rule for outside text."""

import json

import pytest

from sixgate.gateway import ConfigError
from tests.gateway.test_charges import real_provider
from tests.plugins.providers import wire

SEARCH = ", server_tools = [{ type = 'web_search' }]"
ALLOW = "{ decision = 'allow', tools = ['provider::web_search'] }"
ANSWER = wire.responses_stream(wire.output_message("Hello."))


async def sent(bot, sender="owner", **fields):
    async with bot.running():
        assert await bot.ask("Hi", sender, **fields) == "Hello."
    return json.loads(bot.http.requests[-1].body)


def own_tools(body):
    return [each for each in body["tools"] if each["type"] != "function"]


@pytest.mark.parametrize(
    ("rule", "is_offered"),
    [
        ("decision = 'ask', tools = ['shell']", True),
        ("decision = 'deny', tools = ['web_search'], levels = ['user']", True),
        ("decision = 'ask', tools = ['web_search']", False),
        ("decision = 'deny', tools = ['web::*']", False),
        ("decision = 'deny', tools = ['web_fetch'], hosts = ['example.org']", False),
    ],
)
async def test_a_tool_that_a_rule_could_restrict_is_not_offered(bot, autojump_clock, rule, is_offered):
    real_provider(bot, "responses", ANSWER, settings=SEARCH)
    bot.config += f"approvals.rules = [{{ {rule} }}, {ALLOW}]"
    assert bool(own_tools(await sent(bot))) is is_offered


async def test_a_search_that_opens_pages_needs_a_rule_that_allows_it(bot, autojump_clock):
    real_provider(bot, "responses", ANSWER, settings=SEARCH)
    with pytest.raises(ConfigError, match="provider::web_search"):
        bot.build()
    bot.config += f"approvals.rules = [{ALLOW}]"
    assert own_tools(await sent(bot, provenance="outside")) == [{"type": "web_search"}]


async def test_a_search_that_opens_pages_is_kept_from_those_whom_the_rule_leaves_out(bot, autojump_clock):
    real_provider(bot, "responses", ANSWER, settings=SEARCH)
    bot.config += "approvals.rules = [{ decision = 'allow', tools = ['web_search'], levels = ['owner'] }]"
    assert own_tools(await sent(bot, "ann")) == []


@pytest.mark.parametrize(("rules", "limit"), [("", {"external_web_access": False}), (ALLOW, {})])
async def test_openai_searches_only_its_index_unless_a_rule_allows_more(bot, autojump_clock, rules, limit):
    real_provider(bot, "responses", ANSWER, settings=SEARCH + ", api_key = 'none'")
    bot.config = bot.config.replace("http://model.test", "https://api.openai.com") + f"approvals.rules = [{rules}]"
    bot.http.handlers["https://api.openai.com"] = bot.http.handlers["http://model.test"]  # in memory
    assert own_tools(await sent(bot)) == [{"type": "web_search", **limit}]


async def test_a_tool_that_is_no_search_needs_a_rule_that_allows_it(bot, autojump_clock):
    real_provider(bot, "responses", ANSWER, settings=", server_tools = [{ type = 'mcp' }]")
    with pytest.raises(ConfigError, match="provider::mcp"):
        bot.build()
    bot.config += "approvals.rules = [{ decision = 'allow', tools = ['provider::mcp'] }]"
    assert own_tools(await sent(bot)) == [{"type": "mcp"}]


@pytest.mark.parametrize("field", ["tools", "mcp_servers"])
async def test_extra_body_cannot_give_tools(bot, field):
    real_provider(bot, "anthropic", settings=f", extra_body.{field} = []")
    with pytest.raises(ConfigError, match=f"`{field}` in `extra_body`"):
        bot.build()


@pytest.mark.parametrize("field", ["web_search_options = {}", "enable_search = true", "plugins = [{ id = 'web' }]"])
@pytest.mark.parametrize(
    "restriction",
    [
        "",
        "permissions.levels.user.deny_tools = ['web::*']",
        "approvals.rules = [{ decision = 'ask', tools = ['web_search'] }]",
    ],
)
async def test_a_search_in_extra_body_obeys_rights_and_rules(bot, autojump_clock, field, restriction):
    real_provider(bot, "openai", wire.chat(wire.chunk(content="Hello.")), settings=f", extra_body.{field}")
    bot.config += restriction
    body = await sent(bot, "ann")
    assert (body.get(field.split()[0], []) == []) is bool(restriction)
