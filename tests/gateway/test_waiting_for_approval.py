"""What a turn shows while a call waits for approval, and how a shutdown treats it."""

from types import SimpleNamespace

import pytest
import trio

from sixgate.channels.kit.previews import follow, progress_text
from sixgate.gateway import Draft, tool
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


@pytest.fixture
def statuses(monkeypatch):
    """What a preview would say after each change of a draft, however briefly."""
    seen = []
    announce = Draft._announce

    def record(draft):
        announce(draft)
        seen.append(progress_text(SimpleNamespace(text="", draft=draft)))

    monkeypatch.setattr(Draft, "_announce", record)
    return seen


@pytest.mark.parametrize("answer", ["/deny", "/stop", "Never mind", None], ids=str)
async def test_a_call_that_gets_no_yes_is_never_shown_as_running(bot, autojump_clock, statuses, answer):
    bot.model.will(calls(SEND))
    async with bot.running():
        await bot.send("Send it", "owner")
        await trio.sleep(5)
        if answer:
            await bot.send(answer, "owner")
        await trio.sleep(400)
    assert set(statuses) == {"", "Waiting for approval…"}


async def test_a_finished_call_leaves_the_preview_before_the_next_is_asked_about(autojump_clock):
    draft = Draft()
    texts = []

    async def show(text):
        texts.append(text)

    async def run_a_call():
        with draft.running("send"):
            await trio.sleep(5)

    with trio.move_on_after(10):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_a_call)
            await follow(SimpleNamespace(text="", draft=draft), show, every=1, may_send=lambda: True)
    assert texts == ["Running `send`…", "…"]


async def test_a_denied_call_is_not_named_beside_one_that_runs(bot, autojump_clock):
    bot.model.will(calls(SEND, ("slow", {})))
    async with bot.running():
        await bot.send("Send it", "owner")
        await trio.sleep(5)
        await bot.ask("/deny", "owner")
        await trio.sleep(1)
        assert shown(bot) == "Running `slow`…"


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
