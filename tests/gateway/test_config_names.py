"""Names in the config mean what they say, or are refused."""

import re

import pytest
import trio

from sixgate.gateway import Allowed, ConfigError, tool
from sixgate.gateway.testing import calls

USER = "permissions.levels.user."


def rule(conditions):
    return f"approvals.rules = [{{ {conditions} }}]"


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        (USER + 'deny_tools = ["write_fiel"]', "`write_file`"),
        (USER + 'tools = ["files::*"]', "matches no tool"),
        ('agents.default.tools = ["wbe_fetch"]', "`web_fetch`"),
        (USER + 'deny_agents = ["helper-*"]', "no agent"),
        (USER + 'deny_models = ["nobody/*"]', "no model"),
        (USER + 'deny_commands = ["/modle"]', "`model`"),
        (USER + 'deny_memory = ["knowledge:hr"]', "no memory scope"),
        (USER + 'grants = ["gest"]', "`guest`"),
        (USER + 'deny_hosts = ["https://example.org"]', "is no host"),
        (rule('decision = "deny", tools = ["write_file"], arguments.pth = "x"'), "`path`"),
        (rule('decision = "deny", tools = ["write_file"], hosts = ["a.test"]'), "argument `url`"),
        (rule('decision = "ask", approvers = ["moderators"]'), "`moderator`"),
        ('search = { engine = "brave", api_key = "horse" }', "too short"),
    ],
)
def test_what_can_have_no_effect_is_refused_with_advice(bot, config, advice):
    bot.config = config
    with pytest.raises(ConfigError, match=re.escape(advice)):
        bot.build()


async def test_tools_that_are_off_may_be_named(bot):
    bot.config = USER + 'deny_tools = ["shell", "web_search", "skill::*"]'
    async with bot.running():
        assert bot.host.tools.unmatched() == []


def test_an_agent_that_the_api_may_create_is_awaited(bot):
    bot.config = "http.port = 0\n" + USER + 'agents = ["default", "team-*", "sales"]'
    [problem] = bot.build().host.components.built["names"].unmatched()
    assert "no agent `sales`" in problem


@pytest.mark.parametrize("spelling", ["file", "file::", "File::*"])
async def test_a_group_is_denied_in_any_spelling(bot, spelling):
    bot.config = USER + f'deny_tools = ["{spelling}"]'
    async with bot.running():
        assert "not available" in (await bot.use("list_files")).text


def test_a_wildcard_for_names_does_not_take_in_a_group():
    assert not Allowed((("*file",),)).permits("list_files", "file::list_files")


async def test_a_rule_can_match_by_side_effects(bot):
    bot.config = rule('decision = "deny", side_effects = true')
    async with bot.running():
        assert "Denied" in (await bot.use("write_file", path="a", content="b")).text
        assert "Denied" not in (await bot.use("list_files")).text


@pytest.fixture
def visit(bot):
    async def visit(url: str) -> str:
        return "visited"

    bot.offer(tools=[tool(visit, group="web", reaches_out=True)])


@pytest.mark.parametrize("url", ["https://A.test./x", "https://b.test@a.test:8/", "a.test", "http://a.test\\@b.test"])
async def test_a_denied_host_is_denied_however_it_is_written(bot, visit, url):
    bot.config = rule('decision = "deny", hosts = ["a.test"]')
    async with bot.running():
        assert "Denied: rule 1" in (await bot.use("visit", url=url)).text
        assert (await bot.use("visit", url="https://b.test/a.test")).text == "visited"


async def test_an_allowed_host_needs_no_yes_after_outside_text(bot, visit, autojump_clock):
    bot.config = rule('decision = "allow", hosts = ["a.test"]')
    async with bot.running():
        await bot.use("visit", url="https://a.test/1")
        assert (await bot.use("visit", url="https://a.test/2")).text == "visited"
        assert "Denied" in (await bot.use("visit", url="https://b.test/")).text


async def test_a_rule_names_who_approves(bot, visit, autojump_clock):
    bot.config = 'permissions.groups.leads.members = ["test:bob"]\n' + rule('decision = "ask", approvers = ["leads"]')
    async with bot.running():
        bot.model.will(calls(("visit", {"url": "https://a.test"})))
        message = await bot.send("Go")
        await trio.sleep(1)
        await bot.ask(re.search(r"/approve \w+", bot.channel.texts("bob")[-1])[0], "bob")
        assert await bot.reply_to(message) == "echo: visited"


@pytest.mark.parametrize(("key", "shown"), [("hunt3r", "none ollama [secret] 2"), ("none", None), ("ollama", None)])
def test_a_short_secret_is_blanked_and_a_placeholder_or_plain_header_is_not(bot, key, shown):
    bot.config = f'providers.openai = {{ base_url = "http://a.test", api_key = "{key}", headers.V = "2" }}'
    text = "none ollama hunt3r 2"
    assert bot.build().host.config.redact(text) == (shown or text)


async def test_a_stored_agent_cannot_be_given_a_tool_pattern_that_matches_nothing(bot, autojump_clock):
    async with bot.running():
        agents = bot.host.agent_store
        await agents.create("reader", {"model": "test/model", "tools": ["read_file"]}, by="test:owner")
        with pytest.raises(ConfigError, match="`raed_file` matches no tool; did you mean `read_file`"):
            await agents.update("reader", {"tools": ["raed_file"]}, by="test:owner")
        assert bot.host.agents["reader"].settings.tools == ("read_file",)
