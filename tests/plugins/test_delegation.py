import pytest
import trio

from sixgate.gateway import ConfigError, ModelError
from sixgate.gateway.testing import calls

AGENTS = """
    agents.reviewer = { model = "test/big", description = "Reviews code" }
    delegation.rules = [{ pattern = "(?i)^review", agent = "reviewer" }, { task = "math", agent = "reviewer" }]
"""


def models(bot):
    return [request.model.name for request in bot.model.requests]


async def test_a_rule_hands_over_with_the_conversation_before_the_local_model_is_called(bot, autojump_clock):
    bot.config = AGENTS
    async with bot.running():
        await bot.ask("My name is Ann")
        assert await bot.ask("Review this") == "echo: Review this"
        await bot.ask("Solve 3x + 2 = 11 for x")
    assert models(bot) == ["model", "big", "big"]
    assert "- reviewer: Reviews code" in bot.model.requests[0].system
    assert bot.model.requests[1].messages[0].text == "My name is Ann"


@pytest.mark.parametrize("limit", ["", "permissions.levels.user.agents = ['default']"])
async def test_the_local_agent_answers_if_the_delegate_fails_or_is_forbidden(bot, autojump_clock, limit):
    bot.config = AGENTS + limit
    bot.model.otherwise = lambda request: ModelError("auth", "401") if request.model.name == "big" else "Local."
    async with bot.running():
        assert await bot.ask("Review this") == "Local."
    assert ("big" in models(bot)) == (not limit)


async def test_a_cycle_is_refused_and_stop_reaches_the_delegate(bot, autojump_clock):
    bot.config = AGENTS + "agents.third.model = 'test/model'"
    bot.model.will(calls(("delegate_task", {"agent": "default", "task": "Back to you"})))
    async with bot.running():
        assert "already working on this" in await bot.ask("Review this")
        bot.model.delay = 100
        await bot.send("Review that")
        await trio.sleep(1)
        await bot.ask("/stop")
        await trio.sleep(200)
    assert bot.channel.texts("ann")[1:] == ["Stopped."]


async def test_a_plugin_adds_another_kind_of_target(bot, autojump_clock):
    class Desk:
        name, description = "desk", "The help desk"

        async def run(self, turn, task):
            return f"Ticket for {turn.origin.sender}: {task}"

    bot.offer(delegates=[Desk()])
    bot.config = "delegation.rules = [{ pattern = 'broken', agent = 'desk' }]"
    async with bot.running():
        assert await bot.ask("It is broken") == "Ticket for test:ann: It is broken"


async def test_the_agent_is_chosen_by_chat_and_by_command(bot, autojump_clock):
    bot.config = AGENTS + "permissions.in_chat.'test:club'.agent = 'reviewer'"
    async with bot.running():
        await bot.ask("Hi", group="club")
        await bot.ask("Hi")
        await bot.ask("/agent Reviewer")
        await bot.ask("Hi")
    assert models(bot) == ["big", "model", "big"]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("pattern = '(', agent = 'default'", "pattern: not a regular expression"),
        ("pattern = 'x', agent = 'defalt'", "did you mean `default`"),
        ("task = 'cod', agent = 'default'", "did you mean `code`"),
        ("agent = 'default'", "would match every message"),
    ],
)
def test_a_bad_rule_fails_the_check(bot, rule, said):
    bot.config = f"delegation.rules = [{{ {rule} }}]"
    with pytest.raises(ConfigError, match=said):
        bot.build()
