import json
import re

import trio

from sixgate.gateway import AssistantMessage, Completion, Usage
from sixgate.gateway.testing import calls

PRICED = 'models."test/model".price = { input = 10, output = 100, cached_input = 1 }\nagents.default.tools = []\n'


def reporting(*usage):
    return Completion(AssistantMessage("Fine."), usage=Usage(*usage))


async def spent(bot):
    return sum(row.usd for row in await bot.host.people.spending.report(1))


async def test_two_hundred_turns_at_once_cannot_overspend_and_the_owner_is_told(bot, autojump_clock):
    bot.config = PRICED + "agents.default.output_tokens = 200\nbudget.usd_per_day = 1"
    bot.model.delay, bot.model.otherwise = 1, lambda request: reporting(20, request.output_tokens - 50)
    async with bot.running():
        messages = [await bot.send("Hi", f"user{n}") for n in range(200)]
        replies = [await bot.reply_to(message) for message in messages]
        assert 0.95 < await spent(bot) <= 1
    assert set(replies) == {"Fine.", "This bot's budget for today is used up. It resets on 2027-01-16 at 00:00 UTC."}
    warning, *_, last = bot.channel.texts("owner")
    assert 80 <= int(re.search(r"(\d+)%", warning)[1]) <= int(re.search(r"(\d+)%", last)[1])
    assert "refused" not in warning
    assert "Requests are being refused" in last


async def test_an_allowance_is_each_senders_own_outlasts_a_restart_and_returns(bot, autojump_clock):
    bot.config = PRICED + "permissions.levels.user.tokens_per_hour = 1000"
    bot.model.otherwise = reporting(20, 950)
    async with bot.running():
        await bot.ask("Hi")
    async with bot.running():
        assert "resets at 13:00 UTC" in await bot.ask("Hi")
        assert "Left this hour: 30 of 1,000 tokens" in await bot.ask("/usage")
        assert await bot.ask("Hi", "bob") == "Fine."
        await trio.sleep(3600)
        assert await bot.ask("Hi") == "Fine."


async def test_cached_tokens_retries_and_delegates_are_all_paid_for(bot, autojump_clock):
    bot.config = PRICED.replace("[]", "['agent::*']") + "agents.helper.model = 'test/model'"
    asking = Completion(calls(("delegate_task", {"agent": "helper", "task": "Go"})), usage=Usage(1000, 0, 1000))
    empty = Completion(AssistantMessage(""), usage=Usage(100, 0))
    bot.model.will(asking, empty, reporting(0, 100), reporting(100, 0))
    async with bot.running():
        await bot.ask("Hi")
        [row] = json.loads(await bot.admin("usage --by user --json"))
    assert (row["user"], row["calls"], row["usd"]) == ("test:ann", 4, 0.013)


async def test_a_turn_that_waits_for_its_budget_leaves_the_provider_to_others(bot, autojump_clock):
    bot.config = PRICED + "permissions.levels.user.usd_per_day = 0.5\nproviders.test.max_concurrent = 2"
    bot.model.delay = 20
    async with bot.running():
        await bot.send("Holds all of it")
        await bot.send("Waits", group="club")
        await trio.sleep(1)
        await bot.send("Unaffected", "bob")
        await trio.sleep(1)
        assert len(bot.model.requests) == 2
        assert bot.model.requests[-1].messages[-1].text == "Unaffected"


async def test_what_a_call_held_at_a_crash_counts_as_spent(bot, autojump_clock):
    bot.config, bot.model.delay = PRICED, 10
    async with bot.running():
        await bot.send("Hi")
        await trio.sleep(1)
        bot.crash()
    async with bot.running():
        assert await spent(bot) > 0.4


async def test_usage_tells_everyone_that_the_bots_budget_is_used_up_and_owners_its_balance(bot, autojump_clock):
    bot.config = PRICED + "budget.usd_per_day = 0.1"
    bot.model.otherwise = reporting(0, 990)
    async with bot.running():
        assert "used up" not in await bot.ask("/usage", "bob")
        await bot.ask("Hi")
        usage = await bot.ask("/usage", "bob")
        assert "This bot's budget for today is used up" in usage
        assert "whole bot" not in usage
        assert "for the whole bot: $0.00 of $0.10" in await bot.ask("/usage", "owner")


async def test_a_model_that_keeps_to_the_requested_maximum_cannot_pass_a_cap(bot, autojump_clock):
    bot.config = PRICED + "permissions.levels.user.usd_per_day = 0.5"
    bot.model.otherwise = lambda request: reporting(10, request.output_tokens)
    async with bot.running():
        for _ in range(5):
            await bot.ask("Hi")
        assert 0.49 < await spent(bot) <= 0.5


async def test_a_model_that_ignored_the_maximum_is_not_trusted_with_what_is_left(bot, autojump_clock):
    bot.config = PRICED + "agents.default.output_tokens = 200\npermissions.levels.user.usd_per_day = 0.5"
    bot.model.otherwise = reporting(10, 3000)
    async with bot.running():
        assert await bot.ask("Hi") == "Fine."
        assert "too large for what is left" in await bot.ask("Hi")
        assert round(await spent(bot), 2) == 0.3


async def test_calls_at_once_to_a_model_that_ignores_the_maximum_pass_a_cap_by_one_at_most(bot, autojump_clock):
    bot.config = PRICED + "agents.default.output_tokens = 200\nbudget.usd_per_day = 1"
    bot.model.delay = 1
    bot.model.otherwise = reporting(10, 3000)
    async with bot.running():
        await bot.ask("Hi")
        for message in [await bot.send("Hi", f"user{n}") for n in range(20)]:
            await bot.reply_to(message)
        assert round(await spent(bot), 2) == 1.2


async def test_one_persons_overrun_shuts_nobody_else_out(bot, autojump_clock):
    bot.config = PRICED + "permissions.levels.user.usd_per_day = 0.5"
    bot.model.will(reporting(10, 40_000), reporting(10, 10))
    async with bot.running():
        await bot.ask("Hi")
        assert "used up" in await bot.ask("Hi")
        assert await bot.ask("Hi", "bob") == "Fine."
