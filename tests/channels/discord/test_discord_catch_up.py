"""What is fetched after an outage, beyond the messages of active chats."""

import pytest
import trio

from sixgate.gateway import tool
from sixgate.gateway.testing import MemoryDatabase, calls
from tests.erasing import rows
from tests.standins.discord import ANN, BOB, BOT, FORUM, GENERAL, OWNER
from tests.standins.discord.world import PRIVATE_THREAD, PUBLIC_THREAD
from tests.streaming import trickle

MENTION = f"<@{BOT}> "
HOUR, DAY = 3600, 86_400


async def run(bot, seconds=30):
    async with bot.running():
        await trio.sleep(seconds)


async def outage(bot):
    await run(bot)
    await trio.sleep(HOUR)


async def ratings(bot):
    days = await bot.host.turns.scoring.daily_ratings(0)
    return sum(day.good for day in days), sum(day.bad for day in days)


@pytest.mark.parametrize(
    ("parent", "kind"), [(GENERAL, PUBLIC_THREAD), (GENERAL, PRIVATE_THREAD), (FORUM, PUBLIC_THREAD)]
)
async def test_a_thread_that_was_archived_meanwhile_is_answered(bot, discord, autojump_clock, parent, kind):
    await outage(bot)
    thread = discord.add_thread(parent, "Help", type=kind)
    discord.write(ANN, f"{MENTION}hi", thread)
    discord.archive(thread)
    for _ in range(120):
        await trio.sleep(1)
        discord.archive(discord.add_thread(parent, "Empty", type=kind))
    await run(bot)
    assert discord.texts(thread) == ["echo: hi"]


async def test_threads_that_were_archived_before_the_outage_are_not_paged_through(bot, discord, autojump_clock):
    for _ in range(250):
        await trio.sleep(1)
        discord.archive(discord.add_thread(FORUM, "Old"))
    await outage(bot)
    await run(bot)
    assert len(discord.calls["GET /channels/{}/threads/archived/public"]) == 2  # one for each served channel


async def test_a_direct_chat_that_lay_idle_for_months_is_read(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("one")
    await trio.sleep(60 * DAY)
    await outage(bot)
    discord.write(ANN, "two")
    await run(bot)
    assert discord.told() == ["echo: one", "echo: two"]


async def test_every_named_newcomer_is_answered_and_their_chats_are_opened_slowly(bot, discord, autojump_clock):
    users = [discord.add_user(str(id)) for id in range(200, 230)]
    bot.config = bot.config.replace('["discord:*"]', str([f"discord:{user}" for user in users]))
    await outage(bot)
    for user in users:
        discord.write(user, "hi")
    async with bot.running():
        await trio.sleep(50)
        assert sum(bool(discord.told(user)) for user in users) <= 25
        await trio.sleep(600)
    assert [discord.told(user) for user in users] == [["echo: hi"]] * 30


@pytest.mark.parametrize(("users", "alerts"), [("discord:*", 1), (f"discord:{BOB}", 0)])
async def test_the_owners_hear_when_newcomers_cannot_be_looked_for(bot, discord, autojump_clock, users, alerts):
    bot.config = bot.config.replace("discord:*", users)
    await outage(bot)
    await run(bot, 700)
    assert ["first direct message" in text for text in discord.told(OWNER)] == [True] * alerts


async def test_a_thumb_that_was_given_meanwhile_counts_once(bot, discord, autojump_clock):
    thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await discord.say("one")
        await discord.say(f"{MENTION}two", thread)
    await trio.sleep(20 * DAY)
    await outage(bot)
    discord.react(discord.sent(discord.dm(ANN))[0], "👎")
    for id in range(200, 320):
        discord.react(discord.sent(thread)[0], "👍🏽", discord.add_user(str(id)))
    await outage(bot)
    async with bot.running():
        await trio.sleep(30)
        assert await ratings(bot) == (120, 1)
    assert ["Noted" in text for text in discord.told()] == [False, True]


async def test_thumbs_are_found_on_replies_that_lie_far_apart(bot, discord, autojump_clock):
    async with bot.running():
        for _ in range(2):
            await discord.say(f"{MENTION}hi", GENERAL)
            for _ in range(150):
                discord.write(BOB, "chatter", GENERAL)
    await trio.sleep(HOUR)
    for reply in discord.sent(GENERAL):
        discord.react(reply, "👍")
    async with bot.running():
        await trio.sleep(30)
        assert await ratings(bot) == (2, 0)


async def test_an_edit_that_was_made_meanwhile_corrects_an_unanswered_message(bot, discord, autojump_clock):
    trickle(bot, ["word "] * 100)
    async with bot.running():
        message = await discord.say("Lisbn", wait=1)
    await trio.sleep(HOUR)
    discord.edit(message, "Lisbon")
    await run(bot, 300)
    assert "Lisbon" in str(bot.model.requests[-1].messages)


async def test_a_question_whose_time_ran_out_meanwhile_is_put_again(bot, discord, autojump_clock):
    async def ping() -> str:
        return "pong"

    bot.offer(tools=[tool(ping, group="web")])
    bot.config += "[[approvals.rules]]\ndecision = 'ask'"
    bot.model.will(calls(("ping", {})))
    async with bot.running():
        await discord.say("Ping")
    await trio.sleep(HOUR)
    async with bot.running():
        await trio.sleep(200)
        first, _ = [each for each in discord.sent(discord.dm(OWNER)) if each["components"]]
        discord.press(first, "Approve", OWNER)
        await trio.sleep(5)
    assert "echo: pong" in discord.told()


async def test_an_erased_persons_thumb_is_not_counted_again(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say(f"{MENTION}hi", GENERAL, BOB)
        discord.react(discord.sent(GENERAL)[0], "👍", ANN)
        await trio.sleep(5)
        await bot.admin(f"forget discord:{ANN}")
    await trio.sleep(HOUR)
    async with bot.running():
        await trio.sleep(30)
        assert await rows(bot, "SELECT person FROM voters") == []
        assert await ratings(bot) == (1, 0)


async def test_an_erased_person_can_rate_a_later_reply(bot, discord, autojump_clock):
    async with bot.running():
        await bot.admin(f"forget discord:{ANN}")
        await trio.sleep(5)
        await discord.say(f"{MENTION}hi", GENERAL, BOB)
        discord.react(discord.sent(GENERAL)[0], "👍", ANN)
        await trio.sleep(5)
        assert await ratings(bot) == (1, 0)


async def test_a_store_from_a_backup_answers_only_what_has_had_no_reply_in_a_channel(bot, discord, autojump_clock):
    await run(bot)
    backup = MemoryDatabase(copy_of=bot.store)
    await trio.sleep(HOUR)
    discord.write(ANN, f"{MENTION}one", GENERAL)
    await outage(bot)
    discord.write(ANN, f"{MENTION}two", GENERAL)
    bot.store = backup
    await run(bot)
    assert discord.texts(GENERAL) == ["echo: one", "echo: two"]
