import pytest
import trio

from sixgate.gateway import SessionKey, StoreError
from sixgate.gateway.store import inbox


def rows(bot, table):
    return bot.store.sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


async def test_with_no_list_nobody_is_let_in_and_nothing_is_stored(bot, autojump_clock):
    bot.config = "permissions.users = []"
    async with bot.running():
        assert "Your id is `test:ann`" in await bot.ask("Hi")
        await bot.send("Hello?")
        await bot.send("Hi", group="club")
        await trio.sleep(60)
    assert len(bot.channel.sent) == 1
    assert (bot.model.requests, rows(bot, "sessions"), rows(bot, "seen")) == ([], 0, 0)


async def test_ids_match_whole(bot, autojump_clock):
    bot.config = "permissions.users = ['test:101']"
    async with bot.running():
        assert await bot.ask("Hi", "101") == "echo: Hi"
        assert "don't know you" in await bot.ask("Hi", "999|101")


async def test_an_unlisted_group_gets_no_reply_even_for_an_owner(bot, autojump_clock):
    bot.config = "permissions.chats = ['test:club']"
    async with bot.running():
        await bot.send("Hi", "owner", "pub")
        assert await bot.ask("Hi", "owner", "club") == "echo: Hi"
    assert bot.channel.texts("pub") == []


async def test_a_repeat_is_dropped_also_after_a_restart(bot, autojump_clock):
    for _ in range(2):
        async with bot.running():
            await bot.send("Hi", id="55")
            await bot.send("Hi", id="55")
            await trio.sleep(1)
    assert bot.channel.texts("ann") == ["echo: Hi"]


async def test_a_flood_is_told_once_and_a_backlog_is_no_flood(bot, autojump_clock):
    bot.config = "permissions.levels.user.messages_per_minute = 2"
    async with bot.running():
        for _ in range(6):
            await bot.send("Hi")
            await trio.sleep(1)
        for minutes in range(6, 0, -1):
            assert await bot.ask("Old", "bob", sent_at=bot.now() - 60 * minutes) == "echo: Old"
    assert [text[:12] for text in bot.channel.texts("ann")] == ["echo: Hi", "echo: Hi", "You are over"]


async def test_the_rest_of_a_flood_costs_the_store_nothing(bot, autojump_clock, monkeypatch):
    bot.config = "permissions.levels.user.messages_per_minute = 2"
    offered = []
    accept = inbox.accept

    def counted_accept(sql, node, channel, batch, *rest):
        offered.extend(each.message.text for each in batch)
        return accept(sql, node, channel, batch, *rest)

    monkeypatch.setattr(inbox, "accept", counted_accept)
    async with bot.running():
        second = int(bot.now())
        for _ in range(50):
            await bot.send("Flood", sent_at=second)
        assert await bot.ask("Mine", "bob", sent_at=second) == "echo: Mine"
        await trio.sleep(31)
        assert await bot.ask("Later") == "echo: Later"
    assert offered == ["Flood", "Flood", "Flood", "Mine", "Later"]


async def test_a_full_queue_says_so(bot, autojump_clock):
    bot.config, bot.model.delay = "gateway.queue_size = 2", 30
    async with bot.running():
        await bot.send("1")
        await bot.send("2")
        assert "queue is full" in await bot.ask("3")
        assert await bot.ask("Hi", "bob") == "echo: Hi"


async def test_a_full_disk_acknowledges_nothing_and_loses_no_turn(bot, autojump_clock):
    bot.model.delay = 5
    async with bot.running():
        running = await bot.send("First")
        await trio.sleep(1)
        bot.store.problem = "disk full"
        with pytest.raises(StoreError):
            await bot.send("Second", id="x")
        await trio.sleep(100)
        bot.store.problem = ""
        assert await bot.reply_to(running) == "echo: First"
        assert await bot.ask("Second", id="x") == "echo: Second"
    assert len(bot.model.requests) == 2


async def test_sessions_whose_names_would_join_alike_stay_apart(bot, autojump_clock):
    async with bot.running():
        for place in [("x:y", "z"), ("x", "y:z"), ("x_y_z", ""), ("x/y:z", "")]:
            await bot.ask("Hi", session=SessionKey("test", *place))
    assert [len(request.messages) for request in bot.model.requests] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("text", "said"), [("  \n", "no text"), ("x" * 500_001, "over my limit")], ids=["blank", "huge"]
)
async def test_an_unanswerable_message_is_explained(bot, autojump_clock, text, said):
    async with bot.running():
        assert said in await bot.ask(text)
        assert await bot.ask("half \ud83e") == "echo: half \ufffd"
