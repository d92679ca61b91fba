"""What is fetched after an outage, beyond the messages of recent conversations."""

import pytest
import trio

from tests.channels.slack.test_catch_up import DAY, HOUR, MENTION, missed, outage, run
from tests.streaming import trickle


async def test_a_thumb_that_was_given_meanwhile_counts_once(bot, slack, autojump_clock):
    async with bot.running():
        await slack.say("one")
        await slack.say(f"{MENTION}two", channel="C1")
    direct, in_thread = slack.messages
    await trio.sleep(20 * DAY)
    await outage(bot)
    slack.react("DU1", direct, "-1", "U1")
    slack.react("C1", in_thread, "+1::skin-tone-2", *(f"U{number}" for number in range(8)))
    slack.react("C1", in_thread, "eyes", "U9")
    await outage(bot)
    async with bot.running():
        await trio.sleep(30)
        days = await bot.host.turns.scoring.daily_ratings(0)
    assert [(day.good, day.bad) for day in days] == [(8, 1)]
    assert ["Noted" in text for text in slack.texts("DU1")] == [False, True]


async def test_a_quick_restart_reads_no_old_threads(bot, slack, autojump_clock):
    async with bot.running():
        await slack.say(f"{MENTION}one", channel="C1")
        await trio.sleep(HOUR)
    slack.calls.clear()
    await run(bot)
    assert slack.calls["conversations.replies"] == []


async def test_a_first_mention_in_a_very_old_thread_is_answered(bot, slack, autojump_clock):
    thread = missed(slack, "topic", "U2", "C1", ts=f"{bot.now() - 400 * DAY:.6f}")
    await outage(bot)
    missed(slack, f"{MENTION}one", channel="C1", thread_ts=thread)
    await run(bot)
    assert slack.texts("C1", thread) == ["echo: one"]


@pytest.mark.parametrize("channel", ["DU1", "C1"])
async def test_an_edit_that_was_made_meanwhile_corrects_an_unanswered_message(bot, slack, autojump_clock, channel):
    trickle(bot, ["word "] * 100)
    async with bot.running():
        ts = await slack.say(f"{MENTION}Lisbn", channel=channel, wait=1)
    await trio.sleep(HOUR)
    slack.history[channel][ts] |= {"text": f"{MENTION}Lisbon", "edited": {"user": "U1", "ts": slack.ts()}}
    await run(bot, 300)
    assert "Lisbon" in str(bot.model.requests[-1].messages)
