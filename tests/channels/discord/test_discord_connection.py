from types import SimpleNamespace

import pytest
import trio

from sixgate.channels.discord.connection import StartLimit
from sixgate.channels.discord.position import Position, Session
from tests.gateway.test_stores import on_postgres
from tests.standins.discord import ANN, BOB, BOT, GENERAL, OWNER

MENTION = f"<@{BOT}> "
EXPIRED = 600  # seconds after which no session can be resumed


async def test_heartbeats_keep_one_connection_open(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(600)
        await discord.say("hi")
    assert (discord.told(), len(discord.identifies), discord.resumes) == (["echo: hi"], 1, 0)


@pytest.mark.parametrize(
    "fault",
    [lambda d: d.disconnect(4000), lambda d: d.go_silent(), lambda d: d.send_op(7), lambda d: d.invalidate(True)],
)
async def test_a_broken_connection_is_resumed_and_loses_nothing(bot, discord, autojump_clock, fault):
    async with bot.running():
        await discord.say("one")
        fault(discord)
        discord.write(ANN, "two")
        await trio.sleep(120)
    assert (discord.told(), len(discord.identifies), discord.resumes) == (["echo: one", "echo: two"], 1, 1)


@pytest.mark.parametrize(
    "fault", [lambda d: d.disconnect(4007), lambda d: d.disconnect(4009), lambda d: d.invalidate()]
)
async def test_a_lost_session_is_replaced_and_caught_up_on(bot, discord, autojump_clock, fault):
    async with bot.running():
        await discord.say("one")
        fault(discord)
        discord.write(ANN, "two")
        await trio.sleep(30)
    assert (discord.told(), len(discord.identifies)) == (["echo: one", "echo: two"], 2)


@pytest.mark.parametrize(("code", "advice"), [(4004, "reset it"), (4014, "Message Content Intent"), (4011, "2,500")])
async def test_a_fatal_close_code_stops_the_channel_with_advice(bot, discord, autojump_clock, caplog, code, advice):
    async with bot.running():
        await trio.sleep(5)
        discord.disconnect(code)
        await trio.sleep(300)
        assert not discord.connections
    assert advice in caplog.text


async def test_a_socket_that_never_says_hello_is_given_up(bot, discord, autojump_clock):
    discord.says_hello = False
    async with bot.running():
        await trio.sleep(100)
        discord.says_hello = True
        await trio.sleep(60)
        await discord.say("hi")
    assert discord.told() == ["echo: hi"]


async def test_a_restart_resumes_and_so_hears_a_newcomer(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("one")
    discord.write(BOB, "new here")
    async with bot.running():
        await trio.sleep(10)
    assert (discord.told(), discord.told(BOB), len(discord.identifies)) == (["echo: one"], ["echo: new here"], 1)


def test_a_crash_loop_cannot_use_up_the_days_identifies():
    left, seconds = 1000, 86_400
    while seconds > 0:
        seconds -= 1 + StartLimit(1000, left, seconds * 1000).wait
        left -= seconds > 0
    assert left >= 5


async def test_a_start_waits_when_few_identifies_are_left(bot, discord, autojump_clock):
    discord.identifies += [bot.now() - 60] * 995
    async with bot.running():
        await trio.sleep(600)
    assert len(discord.identifies) == 995


async def test_a_first_start_leaves_old_history_alone(bot, discord, autojump_clock):
    await discord.say(f"{MENTION}old", GENERAL)
    await discord.say("old")
    for text in ("one", "two"):
        async with bot.running():
            await discord.say(text)
        await trio.sleep(EXPIRED)
    assert (discord.texts(GENERAL), discord.told()) == ([], ["echo: one", "echo: two"])


async def test_what_was_written_while_down_is_answered_once(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("before")
    await trio.sleep(EXPIRED)
    discord.write(ANN, "direct")
    for number in range(120):
        discord.write(BOB, f"chatter {number}", GENERAL)
    discord.write(ANN, f"{MENTION}channel", GENERAL)
    post = discord.post(ANN, "Help", f"{MENTION}post")
    for _ in range(2):
        async with bot.running():
            await trio.sleep(30)
        await trio.sleep(EXPIRED)
    assert discord.told() == ["echo: before", "echo: direct"]
    assert (discord.texts(GENERAL), discord.texts(post["id"])) == (["echo: channel"], ["echo: post"])


async def test_a_newcomer_whom_the_config_names_is_answered_without_writing_again(bot, discord, autojump_clock):
    bot.config = bot.config.replace('users = ["discord:*"]', f'users = ["discord:{BOB}"]')
    async with bot.running():
        await trio.sleep(5)
    await discord.say("first", user=BOB, wait=EXPIRED)
    async with bot.running():
        await trio.sleep(30)
    assert discord.told(BOB) == ["echo: first"]


async def test_a_newcomers_missed_message_comes_before_their_next(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(5)
    await trio.sleep(EXPIRED)
    discord.write(BOB, "first")
    async with bot.running():
        await discord.say("second", user=BOB)
    said = " ".join(message.text for message in bot.model.requests[-1].messages)  # the two may share a turn
    assert said.index("first") < said.index("second")


@pytest.mark.parametrize("second_break", [1, EXPIRED])
async def test_a_newcomers_missed_message_outlasts_another_restart(bot, discord, autojump_clock, second_break):
    async with bot.running():
        await trio.sleep(5)
    await discord.say("first", user=BOB, wait=EXPIRED)
    async with bot.running():
        await trio.sleep(600)
    await trio.sleep(second_break)
    async with bot.running():
        await discord.say("second", user=BOB)
    said = " ".join(message.text for message in bot.model.requests[-1].messages)  # the two may share a turn
    assert said.index("first") < said.index("second")


async def test_what_was_heard_between_outages_is_not_answered_again(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(5)
    await trio.sleep(EXPIRED)
    async with bot.running():
        await trio.sleep(600)
        await discord.say("/ban discord:102", user=OWNER)
        await discord.say("while banned", user=BOB)
        await discord.say("/unban discord:102", user=OWNER)
        await discord.say("erased", user=BOB)
        await discord.say("/forget everything", user=BOB, wait=600)
    before = discord.told(BOB)
    await trio.sleep(EXPIRED)
    async with bot.running():
        await discord.say("later", user=BOB)
    assert discord.told(BOB) == [*before, "echo: later"]


async def test_history_is_not_asked_for_once_an_outage_is_too_old(bot, discord, autojump_clock):
    for pause in (EXPIRED, 0):
        async with bot.running():
            await trio.sleep(5)
        await trio.sleep(pause)
    discord.resumable_for = float("inf")
    await trio.sleep(4 * 86_400)
    discord.calls.clear()
    async with bot.running():
        await discord.say("hi", user=BOB)
    assert (discord.told(BOB), discord.calls["GET /channels/{}/messages"]) == (["echo: hi"], [])


async def test_a_catch_up_that_is_cut_off_goes_on_after_a_resume(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("before")
    await discord.say("missed", wait=EXPIRED)
    discord.fail("GET /channels/{}/messages", times=1000)
    async with bot.running():
        await trio.sleep(300)
    discord._faults.clear()
    async with bot.running():
        await trio.sleep(10)
    assert discord.told() == ["echo: before", "echo: missed"]


async def test_chatter_before_a_mention_is_not_answered_when_read_again(bot, discord, autojump_clock):
    thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await discord.say("chatter", thread)
        await discord.say(f"{MENTION}question", thread)
    await trio.sleep(EXPIRED)
    async with bot.running():
        await trio.sleep(30)
    assert discord.texts(thread) == ["echo: question"]


async def test_the_position_is_kept_on_postgresql(postgres):
    store = on_postgres(postgres.new_database())
    position = Position(SimpleNamespace(store=store, now=lambda: 5_000_000_000))
    session = Session("abc", "wss://gateway.discord.test", 7)
    async with store.opened():
        await position.load(BOT)
        position.reach(session)
        position.has_gap = True
        await position.save()
        await position.load(BOT)
    assert (position.is_first_start, position.has_gap) == (False, True)
    assert (position.heard, position.session) == (5_000_000_000, session)


@pytest.mark.parametrize(("days", "alerts"), [(2, 0), (4, 1)])
async def test_the_owners_hear_of_an_outage_too_long_to_catch_up_on(bot, discord, autojump_clock, days, alerts):
    for pause in (days * 86_400, 0):
        async with bot.running():
            await trio.sleep(700)
        await trio.sleep(pause)
    assert sum("have not been answered" in text for text in discord.told(OWNER)) == alerts
