"""Whom a ban names, and what it ends."""

import pytest
import trio

from sixgate.gateway import Refused, tool
from sixgate.gateway.testing import calls


async def count(bot, table):
    return len(await bot.store.run(lambda sql: sql.execute(f"SELECT 1 FROM {table}").fetchall()))


@pytest.mark.parametrize("by_reload", [False, True])
async def test_a_ban_ends_running_turns_waiting_messages_and_questions(bot, autojump_clock, by_reload):
    bot.offer(tools=[tool(lambda: "sent", name="send")])
    bot.config = "permissions.levels.user.tools = ['*']\n"
    bot.model.will(calls(("send", {})))
    async with bot.running():
        await bot.send("A forward", "ann", "club", provenance="outside")
        await trio.sleep(5)
        await bot.send("More", "ann", "club", unprompted=True)  # a typed one would withdraw the question
        await bot.send("/pin", "ann", "club")
        bobs = await bot.send("Hello", "bob", "club")
        assert await bot.host.approvals.pending()
        if by_reload:
            bot.config += "permissions.banned = ['test:ann']"
            await bot.reload()
        else:
            await bot.admin("ban test:ann")
        assert not await bot.host.approvals.pending()
        with trio.fail_after(30):
            assert "Hello" in await bot.reply_to(bobs)
        assert len(bot.model.requests) == 2
        assert await count(bot, "inbox") == 0


async def test_a_name_means_whoever_last_wrote_under_it(bot, autojump_clock):
    async with bot.running():
        await bot.ask("Hi", "ann", username="Sunny")
        await bot.ask("Hi", "bob", username="sunny")
        assert await bot.ask("/ban @SUNNY", "owner") == "`test:bob` is now banned."
        assert await bot.admin("unban @sunny") == "`test:bob` is now user."


async def test_no_name_is_kept_of_a_stranger_or_after_erasure(bot, autojump_clock):
    bot.config = "permissions.users = ['test:ann']"
    async with bot.running():
        await bot.ask("Hi", "eve", username="eve")
        await bot.ask("Hi", "ann", username="ann")
        await bot.host.sessions.forget("test:ann", by="test")
        assert await count(bot, "usernames") == 0
        assert "I know nobody" in await bot.ask("/ban @eve", "owner")


@pytest.mark.parametrize(
    ("command", "replied", "answer"),
    [
        ("/grant Moderator", "test:ann", "`test:ann` is now moderator."),
        ("/ban test:bob", "test:ann", "`test:bob` is now banned."),
        ("/ban", "", "Write it as"),
        ("/unban", "test:ann", "is not banned"),
        ("/ban discord:1", "", "There is no platform"),
    ],
)
async def test_whom_a_command_means(bot, autojump_clock, command, replied, answer):
    async with bot.running():
        assert answer in await bot.ask(command, "owner", replied_sender=replied)


@pytest.mark.parametrize("by_reload", [False, True])
async def test_a_ban_ends_a_turn_that_is_not_stored_and_nobody_elses(bot, autojump_clock, by_reload):
    bot.model.delay = 100
    endings = {}

    async def call(name):
        turns = bot.host.turns
        message = bot.message("Hi", name)
        turn = turns.new(message, bot.host.agents["default"], await turns.rights_of(message))
        try:
            endings[name] = await turns.answer_unstored(turn)
        except Refused:
            endings[name] = "stopped"

    async with bot.running(), trio.open_nursery() as nursery:
        nursery.start_soon(call, "ann")
        nursery.start_soon(call, "bob")
        await trio.sleep(5)
        if by_reload:
            bot.config = "permissions.banned = ['test:ann']"
            await bot.reload()
        else:
            await bot.admin("ban test:ann")
        await trio.sleep(1)
        assert endings == {"ann": "stopped"}
    assert endings["bob"] == "echo: Hi"
