import asyncio
import json
from itertools import takewhile
from types import SimpleNamespace

import pytest
import trio

from sixgate.channels.slack.gaps import Gaps
from sixgate.gateway import HttpError, UserMessage
from sixgate.gateway.testing import MemoryDatabase
from tests.channels.slack.test_rules import trickle
from tests.command import SIXGATE
from tests.gateway.test_stores import on_postgres
from tests.platforms.slack import SlackPlatform
from tests.stage import staged
from tests.standins.slack import APP_TOKEN, Refusal

MENTION = "<@UBOT> "
HOUR, DAY = 3600, 86400


def missed(slack, text, user="U1", channel="", **fields):
    """Write a message that only the history has."""
    return slack.message(user, text, channel, **fields)["event"]["ts"]


async def run(bot, seconds=30):
    async with bot.running():
        await trio.sleep(seconds)


async def outage(bot):
    await run(bot)
    await trio.sleep(HOUR)


def asked(bot):
    """What the model was asked, line by line, since messages that wait or steer share a turn."""
    lines = []
    for request in bot.model.requests:
        unanswered = takewhile(lambda message: isinstance(message, UserMessage), reversed(request.messages))
        lines += [line for message in reversed(list(unanswered)) for line in message.text.splitlines() if line]
    return lines


async def test_a_first_start_answers_no_old_history_and_nor_does_the_second(bot, slack, autojump_clock):
    missed(slack, "old")
    await trio.sleep(10)
    await run(bot)
    await run(bot)
    assert asked(bot) == []


async def test_direct_messages_are_answered_in_order_across_pages(bot, slack, autojump_clock):
    await outage(bot)
    slack.page_size = 2
    for number in range(7):
        missed(slack, str(number))
    await run(bot)
    assert asked(bot) == list("0123456")


async def test_the_events_api_catches_up_too(bot, slack, autojump_clock):
    bot.config = bot.config.replace(f'app_token = "{APP_TOKEN}"', 'signing_secret = "signing-secret"')
    await outage(bot)
    missed(slack, "Hi")
    await run(bot)
    assert slack.texts("DU1") == ["echo: Hi"]


async def test_only_mentions_and_their_follow_ups_in_served_channels_are_answered(bot, slack, autojump_clock):
    bot.config = bot.config.replace('chats = ["slack:*"]', 'chats = ["slack:G1"]')
    await outage(bot)
    missed(slack, "chatter", channel="G1")
    thread = missed(slack, f"{MENTION}one", channel="G1")
    missed(slack, "aside", "U2", "G1", thread_ts=thread)
    missed(slack, "two", channel="G1", thread_ts=thread, subtype="thread_broadcast")
    missed(slack, f"{MENTION}elsewhere", channel="C2")
    await run(bot)
    assert asked(bot) == ["one", "two"]
    assert slack.texts("G1", thread) == slack.texts("G1")
    assert {call["channel"] for call in slack.calls["conversations.history"]} == {"G1"}


@pytest.mark.parametrize("channel", ["DU1", "C1"])
@pytest.mark.parametrize("age", [DAY, 90 * DAY])
async def test_a_reply_in_an_older_thread_is_answered_there(bot, slack, autojump_clock, channel, age):
    thread = missed(slack, "topic", "U2", channel, ts=f"{bot.now() - age:.6f}")
    async with bot.running():
        await slack.say(f"{MENTION}one", channel=channel, thread_ts=thread)
    await trio.sleep(HOUR)
    missed(slack, "two", channel=channel, thread_ts=thread)
    await run(bot)
    assert slack.texts(channel, thread) == slack.texts(channel) == ["echo: one", "echo: two"]


async def test_a_direct_message_that_has_replies_is_still_answered_at_the_top(bot, slack, autojump_clock):
    await outage(bot)
    thread = missed(slack, "one")
    missed(slack, "two", thread_ts=thread)
    await run(bot)
    assert (sorted(slack.texts("DU1")), slack.texts("DU1", thread)) == (["echo: one", "echo: two"], ["echo: two"])


async def test_chatter_from_before_a_mention_is_not_answered_after_a_restart(bot, slack, autojump_clock):
    async with bot.running():
        thread = await slack.say("topic", channel="C1")
        await slack.say("chatter", channel="C1", thread_ts=thread)
        await slack.say(f"{MENTION}one", channel="C1", thread_ts=thread)
    await run(bot)
    assert asked(bot) == ["one"]


@pytest.mark.parametrize("down", [1, 2 * DAY, 4 * DAY])
async def test_nothing_is_answered_twice_however_long_the_outage(bot, slack, autojump_clock, down):
    async with bot.running():
        await slack.say("one")
    await trio.sleep(down)
    missed(slack, "two")
    await run(bot)
    await run(bot)
    assert asked(bot) == ["one", "two"]


async def test_a_message_that_slack_also_retries_is_answered_once(bot, slack, autojump_clock):
    await outage(bot)
    slack.envelope(slack.message("U1", "one"))
    await run(bot)
    assert asked(bot) == ["one"]


async def test_what_was_answered_since_a_backup_is_not_answered_after_restoring_it(bot, slack, autojump_clock):
    await run(bot)
    backup = MemoryDatabase(copy_of=bot.store)
    await trio.sleep(HOUR)
    async with bot.running():
        await slack.say("one")
        await slack.say(f"{MENTION}two", channel="C1")
    missed(slack, "three")
    await trio.sleep(HOUR)
    bot.store = backup
    await run(bot)
    assert asked(bot) == ["one", "two", "three"]


@pytest.mark.parametrize("since_backup", [200, HOUR])
async def test_after_a_restore_a_reply_counts_only_for_its_own_message(bot, slack, autojump_clock, since_backup):
    await run(bot)
    backup = MemoryDatabase(copy_of=bot.store)
    await trio.sleep(since_backup)
    async with bot.running():
        await trio.sleep(30)
        first = slack.message("U1", "one")
        await trio.sleep(1)
        missed(slack, "two")
        await slack.push(first)
    await trio.sleep(HOUR)
    bot.store = backup
    await run(bot)
    assert asked(bot) == ["one", "two"]


async def test_a_stopped_turn_is_not_run_again_after_a_restore(bot, slack, autojump_clock):
    await run(bot)
    backup = MemoryDatabase(copy_of=bot.store)
    trickle(bot, ["word "] * 50)
    async with bot.running():
        await slack.say("one")
        await slack.say("!stop")
    await trio.sleep(HOUR)
    bot.store = backup
    await run(bot)
    assert asked(bot) == ["one"]


async def test_a_group_direct_message_is_answered_live_and_after_an_outage(bot, slack, autojump_clock):
    async with bot.running():
        await slack.say(f"{MENTION}one", channel="M1", channel_type="mpim")
    await trio.sleep(HOUR)
    missed(slack, f"{MENTION}two", channel="M2")
    await run(bot)
    assert (slack.texts("M1"), slack.texts("M2")) == (["echo: one"], ["echo: two"])


@pytest.mark.parametrize(("down", "alerts"), [(2 * DAY, 0), (4 * DAY, 1)])
async def test_the_owners_hear_of_an_outage_too_long_to_catch_up_on(bot, slack, autojump_clock, down, alerts):
    await run(bot)
    await trio.sleep(down)
    await run(bot, 700)
    assert ["have not been answered" in text for text in slack.texts("DUOWNER")] == [True] * alerts


async def test_a_long_disconnection_is_caught_up_without_a_restart(bot, slack, autojump_clock):
    async with bot.running():
        await trio.sleep(30)
        slack.says_hello = False
        await slack.socket.send(json.dumps({"type": "disconnect"}))
        await trio.sleep(600)
        missed(slack, "one")
        await trio.sleep(600)
        slack.says_hello = True
        await trio.sleep(600)
    assert asked(bot) == ["one"]


async def test_a_long_outage_of_the_store_is_caught_up(bot, slack, autojump_clock):
    async with bot.running():
        await trio.sleep(30)
        bot.store.problem = "disk full"
        missed(slack, "one")
        await trio.sleep(HOUR)
        bot.store.problem = ""
        await trio.sleep(600)
    assert asked(bot) == ["one"]


async def test_many_chats_are_read_within_the_rate_and_a_restart_loses_none(bot, slack, autojump_clock):
    await outage(bot)
    for user in range(120):
        missed(slack, "Hi", f"U{user}")
    await trio.sleep(HOUR)
    await run(bot, 170)
    await trio.sleep(60)
    await run(bot, 600)
    assert ([slack.texts(f"DU{user}") for user in range(120)], slack.throttled) == ([["echo: Hi"]] * 120, 0)


async def test_a_live_message_follows_what_its_chat_missed_and_waits_for_no_other(bot, slack, autojump_clock):
    await outage(bot)
    for user in range(100):
        missed(slack, "Hi", f"U{user}")
    missed(slack, "one", "ULAST")
    async with bot.running():
        await trio.sleep(1)
        await slack.say("two", "ULAST")
        assert asked(bot)[-2:] == ["one", "two"]


async def test_a_history_that_hangs_does_not_hold_up_live_messages(bot, slack, autojump_clock):
    await outage(bot)
    bot.http.handlers["https://slack.com/api/conversations.history"] = lambda request: trio.sleep_forever()
    async with bot.running():
        await slack.say("one", wait=3)
        assert (slack.texts("DU1"), slack.unacknowledged) == (["echo: one"], {})


async def test_messages_read_out_of_order_are_not_taken_for_a_flood(bot, slack, autojump_clock):
    await outage(bot)
    for number in range(40):
        missed(slack, f"{MENTION}{number}", channel="C1")
        await trio.sleep(30)
    missed(slack, "latest")
    await run(bot, 120)
    assert slack.texts("C1") == [f"echo: {number}" for number in range(40)]


@pytest.mark.parametrize("error", [Refusal("ratelimited", 60), Refusal("internal_error"), HttpError("no network")])
async def test_a_passing_failure_is_tried_again(bot, slack, autojump_clock, error):
    def fail_once(params):
        del slack.answers["conversations.history"]
        raise error

    await outage(bot)
    missed(slack, "one")
    slack.answers["conversations.history"] = fail_once
    await run(bot, 120)
    assert asked(bot) == ["one"]


async def test_a_malformed_message_costs_only_itself(bot, slack, autojump_clock):
    await outage(bot)
    missed(slack, "one", files="nonsense")
    missed(slack, "two")
    await run(bot)
    assert asked(bot) == ["two"]


async def test_without_the_scope_to_list_them_known_chats_are_still_read(bot, slack, autojump_clock, caplog):
    slack.missing_scopes = {"im:read"}
    async with bot.running():
        await slack.say("one")
    missed(slack, "two")
    await run(bot)
    assert asked(bot) == ["one", "two"]
    assert "add the scope im:read" in caplog.text


@pytest.mark.parametrize("scope", ["im:read", "im:history", "channels:read", "groups:read", "mpim:read"])
async def test_doctor_names_a_missing_scope(bot, slack, autojump_clock, scope):
    missed(slack, "one")
    slack.missing_scopes = {scope}
    channel = bot.build().host.channels["slack"]
    await channel.connect()
    [problem] = await channel.diagnose()
    assert f"add the scope {scope}" in problem


async def test_progress_is_kept_on_postgresql_and_never_goes_back(postgres):
    store = on_postgres(postgres.new_database())
    for now in (5_000_000_000, 4_000_000_000, 5_000_001_000):
        gaps = Gaps(SimpleNamespace(store=store, now=lambda now=now: now))
        async with store.opened():
            await gaps.load("T1-UBOT")
            gaps.listening()
            opened = gaps.open
            await gaps.close(opened)
    assert opened.since == 5_000_000_000


def test_a_real_daemon_answers_what_was_written_while_it_was_dead():
    async def main():
        async with staged("sixgate", SIXGATE, platform=SlackPlatform) as stage:
            await stage.ready()
            stage.kill()
            stage.deliver = lambda user, text: missed(stage.platform.server, text, str(user))
            ticket = stage.send(1)
            await stage.ready()
            assert await stage.answered(ticket, 60), stage.log()

    asyncio.run(main())
