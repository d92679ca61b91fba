"""A scheduled task that cannot run to its end is run later, or its chat is told."""

import pytest
import trio

from sixgate.gateway import Interceptor, Withhold, tool
from sixgate.gateway.testing import calls

pytestmark = pytest.mark.usefixtures("slow_tool")
ONCE = "schedules add --when 1m --to test:ann --text Work --ask"
DAILY = "schedules add --when '1 12 * * *' --to test:ann --text Work --ask"


@pytest.fixture
def slow_tool(bot):
    async def wait() -> str:
        """Take a while."""
        await trio.sleep(50)
        return "done"

    bot.config = 'permissions.moderators = ["test:mod"]\npermissions.levels.user.tools = ["*"]\n'
    bot.offer(tools=[tool(wait, side_effects=False)])


async def say(bot, text, sender="ann", seconds=5):
    await bot.send(text, sender)
    await trio.sleep(seconds)


async def queue_behind_a_slow_turn(bot, job):
    await bot.admin(job)
    await trio.sleep(40)
    bot.model.will(calls(("wait", {})))
    await say(bot, "Slow", seconds=30)


async def begin_slowly(bot, job):
    bot.model.will(calls(("wait", {})))
    await bot.admin(job)
    await trio.sleep(70)


def runs(bot):
    return sum(text.endswith("echo: Work") for text in bot.channel.texts("ann"))


async def test_stop_leaves_a_waiting_task_to_run(bot, autojump_clock):
    async with bot.running():
        await queue_behind_a_slow_turn(bot, ONCE)
        await say(bot, "/stop")
        assert runs(bot) == 1
        assert await bot.ask("/schedules") == "Nothing is scheduled."


@pytest.mark.parametrize("job", [ONCE, DAILY])
async def test_a_task_that_waits_when_a_handoff_begins_runs_after_it(bot, autojump_clock, job):
    async with bot.running():
        await queue_behind_a_slow_turn(bot, job)
        await say(bot, "/takeover test:ann", "mod", 200)
        assert runs(bot) == 0
        await say(bot, "/release test:ann", "mod", 200)
    assert runs(bot) == 1


@pytest.mark.parametrize(("command", "sender"), [("/stop", "ann"), ("/takeover test:ann", "mod")])
async def test_a_stopped_task_is_kept_and_its_chat_is_told_how_to_run_it(bot, autojump_clock, command, sender):
    async with bot.running():
        await begin_slowly(bot, ONCE)
        await say(bot, command, sender)
        assert "Schedule 1 did not finish. To run it again: `/schedules resume 1`" in bot.channel.texts("ann")
        await say(bot, "/release test:ann", "mod", 200)
        assert runs(bot) == 0
        await say(bot, "/schedules resume 1")
        assert runs(bot) == 1


async def test_a_stopped_recurring_task_is_reported_and_keeps_its_next_run(bot, autojump_clock):
    async with bot.running():
        await begin_slowly(bot, DAILY)
        await say(bot, "/stop", seconds=24 * 3600)
    assert "Schedule 1 did not finish. It will run again at its next time." in bot.channel.texts("ann")
    assert runs(bot) == 1


async def test_a_task_that_meets_a_full_queue_is_kept(bot, autojump_clock):
    bot.config += "gateway.queue_size = 1"
    async with bot.running():
        await queue_behind_a_slow_turn(bot, ONCE)
        await trio.sleep(60)
        assert "Schedule 1 did not finish. To run it again: `/schedules resume 1`" in bot.channel.texts("ann")
        await say(bot, "/schedules resume 1")
    assert runs(bot) == 1


async def test_a_banned_persons_task_is_stopped_without_a_notice(bot, autojump_clock):
    async with bot.running():
        await begin_slowly(bot, ONCE)
        await say(bot, "/ban test:ann", "owner")
    assert bot.channel.texts("ann") == []


async def test_a_task_that_another_interceptor_withholds_is_not_tried_again(bot, autojump_clock):
    seen = []

    class Filter(Interceptor):
        async def arrived(self, message):
            seen.append(message.text)
            return Withhold()

    bot.offer(interceptors=[Filter()])
    async with bot.running():
        await bot.admin(ONCE)
        await trio.sleep(600)
    assert seen == ["Work"]
