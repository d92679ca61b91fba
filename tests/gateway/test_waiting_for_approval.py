"""What a turn shows while a call waits for approval, and how a shutdown treats it."""

from types import SimpleNamespace

import pytest
import trio

from sixgate.channels.kit.previews import progress_text
from sixgate.gateway import tool
from sixgate.gateway.testing import calls

SEND = ("send", {})
DELEGATE = ("delegate_task", {"agent": "helper", "task": "Send it"})


@pytest.fixture(autouse=True)
def _with_a_tool_that_asks(bot):
    async def send():
        await trio.sleep(3)
        return "sent"

    async def slow():
        await trio.sleep(12)
        return "finished"

    bot.offer(tools=[tool(send), tool(slow)])
    bot.config = "approvals.rules = [{ decision = 'ask', tools = ['send'] }]\nagents.helper.model = 'test/model'"


def shown(bot):
    [turn] = bot.host.turns.live.values()
    return progress_text(SimpleNamespace(text="", draft=turn.draft))


@pytest.mark.parametrize("script", [[SEND], [DELEGATE, SEND]], ids=["itself", "delegate"])
async def test_a_preview_says_running_only_after_the_approval(bot, autojump_clock, script):
    bot.model.will(*map(calls, script))
    async with bot.running():
        await bot.send("Send it", "owner")
        await trio.sleep(5)
        assert shown(bot) == "Waiting for approval…"
        await bot.ask("/approve", "owner")
        await trio.sleep(1)
        assert shown(bot) == f"Running `{script[0][0]}`…"


@pytest.mark.parametrize(
    ("script", "seconds"),
    [([[SEND]], 0), ([[DELEGATE], [SEND]], 0), ([[SEND, ("slow", {})]], 7)],
    ids=["itself", "delegate", "beside a running call"],
)
async def test_a_shutdown_waits_for_work_and_not_for_an_approval(bot, autojump_clock, script, seconds):
    bot.model.will(*(calls(*each) for each in script))
    async with bot.running():
        message = await bot.send("Send it", "owner")
        await trio.sleep(5)
        began = trio.current_time()
    assert trio.current_time() - began == pytest.approx(seconds, abs=1)
    async with bot.running():
        await trio.sleep(5)
        await bot.ask("/approve", "owner")
        await bot.reply_to(message)
    assert "sent" in [each.text for request in bot.model.requests for each in request.messages]
