"""Tools whose definitions do not all fit a model's window."""

from dataclasses import replace

import pytest
import trio

from sixgate.gateway import Refused, tool
from sixgate.gateway.values.rights import UNLIMITED


def wordy(name):
    return tool(lambda: "", name=name, description="word " * 500)


@pytest.fixture(autouse=True)
def _with_a_wordy_server(bot):
    bot.config = "providers.test.context_tokens = 12000"
    bot.offer(tools=[replace(wordy(f"server_{number}"), short_names=(f"t{number}",)) for number in range(20)])


async def test_as_many_as_fit_are_kept_and_the_servers_come_last(bot, autojump_clock):
    bot.offer(tools=[wordy("own")])
    async with bot.running():
        await bot.ask("Hi", "owner")
    names = {each.name for each in bot.model.requests[0].tools}
    assert names >= {"read_file", "web_fetch", "own", "server_0"}
    assert "server_19" not in names


async def test_owners_are_told_once(bot, autojump_clock):
    bot.config += "\npermissions.levels.user.tools = ['*']"
    async with bot.running():
        for _ in range(2):
            await bot.ask("Hi")
            await trio.sleep(60)
    [alert] = bot.channel.texts("owner")
    assert "do not all fit the prompt of `test/model`, so it answered without `server_" in alert


@pytest.mark.parametrize("count", [5, 20])
async def test_a_callers_tools_are_all_sent_or_the_request_is_refused(bot, autojump_clock, count):
    async with bot.running():
        turn = bot.host.turns.new(bot.message("Hi"), bot.host.agents["default"], UNLIMITED)
        turn.callers_tools = [wordy(f"theirs_{number}") for number in range(count)]
        if count == 20:
            with pytest.raises(Refused, match="The `tools` take about"):
                await bot.host.turns.answer_unstored(turn)
        else:
            await bot.host.turns.answer_unstored(turn)
            assert set(bot.model.requests[0].tools) >= set(turn.callers_tools)
