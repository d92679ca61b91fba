"""What the gateway quotes of one member within another's message is erased with its author."""

import pytest
import trio

from sixgate.gateway import ModelError
from sixgate.gateway.values.quotes import quoted_thread, without_quotes_of
from tests.erasing import MARK, Traces, marked_files, rows

OF_ANN = {"quote": f"My code is\n\n{MARK}", "quote_authors": ("test:ann",)}


@pytest.fixture
def traces(bot):
    bot.config = 'handoff.chat = "test:team"\npermissions.moderators = ["test:bob"]\npermissions.users = ["test:*"]'
    bot.model.otherwise = "Yes."  # the usual echo would repeat the quote, and answers stay
    return Traces(bot)


async def seen_after_erasure(bot, traces):
    """Erase Ann, and return what the model is then shown in the group."""
    await bot.admin("forget test:ann")
    assert not marked_files(traces.folder), await traces.marked_rows()
    await bot.ask("And now?", "cat", "club")
    seen = repr(bot.model.requests[-1].messages)
    assert MARK not in seen
    return seen


async def test_a_reply_loses_the_quote_and_keeps_its_own_words(bot, traces):
    async with bot.running():
        await bot.ask("> by hand\nIs that so?", "bob", "club", **OF_ANN)
        await bot.ask("Right", "bob", "club", quote="Dan's words", quote_authors=("test:ann2",))
        seen = await seen_after_erasure(bot, traces)
    assert r"> [Erased]\n\n> by hand\nIs that so?" in seen
    assert "Dan's words" in seen


@pytest.mark.parametrize("command", ["/retry", "/bad", "/human"])
async def test_copies_of_the_reply_lose_the_quote(bot, traces, command):
    async with bot.running():
        await bot.ask("Is that so?", "bob", "club", quote=f"{'word ' * 300}{MARK}", quote_authors=("test:ann",))
        await bot.ask(command, "bob", "club")
        await bot.admin("forget test:ann")
        assert not marked_files(traces.folder), await traces.marked_rows()


async def test_a_pin_loses_the_quote(bot, traces):
    async with bot.running():
        await bot.ask("/pin Mind this", "bob", "club", **OF_ANN)
        assert "Mind this" in await seen_after_erasure(bot, traces)


async def test_a_thread_loses_only_their_lines(bot, traces):
    async def said_before(message):
        return f"test:ann (annie): {MARK}\ntest:dan: Dan's words\ntest:ann: {MARK}"

    async with bot.running():
        bot.channel.said_before = said_before
        await bot.ask("Sum up", "bob", "club")
        assert "Dan's words" in await seen_after_erasure(bot, traces)


@pytest.mark.usefixtures("stored")
async def test_a_running_turn_and_a_waiting_message_do_not_bring_the_quote_back(bot):
    begun, erased = trio.Event(), trio.Event()

    async def slow(request):
        begun.set()
        await erased.wait()
        return "Yes."

    bot.model.otherwise = "Yes."
    async with bot.running():
        await bot.ask("What?", "dan", "club", **OF_ANN)
        bot.model.will(slow)
        await bot.send("Is that so?", "bob", "club", **OF_ANN)
        await begun.wait()
        waiting = await bot.send("Really?", "cat", "club", **OF_ANN)
        await bot.admin("forget test:ann")
        erased.set()
        await bot.reply_to(waiting)
        for table in ("exchanges", "turns", "inbox"):
            assert MARK not in repr(await rows(bot, f"SELECT * FROM {table}"))
    assert MARK not in repr(bot.model.requests[-1].messages)


@pytest.mark.usefixtures("stored")
async def test_search_still_finds_a_reply_by_its_own_words(bot):
    async def found(query):
        return [hit.id for hit in await bot.host.memory.search(query, owner="chat test:club")]

    bot.model.otherwise = "Yes."
    async with bot.running():
        await bot.ask("Is the boiler fixed?", "bob", "club", **OF_ANN)
        await bot.ask("The gutter leaks", "cat", "club")
        before = sorted(await found("boiler gutter"))
        await bot.admin("forget test:ann")
        assert await found(MARK) == []
        assert sorted(await found("boiler gutter")) == before
    assert len(before) == 2


@pytest.mark.usefixtures("stored")
async def test_the_review_of_a_turn_that_ran_during_the_erasure_has_no_quote(bot):
    begun, erased = trio.Event(), trio.Event()

    async def failing(request):
        begun.set()
        await erased.wait()
        raise ModelError("auth", "401")

    async with bot.running():
        bot.model.will(failing)
        sent = await bot.send("Is that so?", "bob", "club", **OF_ANN)
        await begun.wait()
        await bot.admin("forget test:ann")
        erased.set()
        await bot.reply_to(sent)
        reviews = repr(await rows(bot, "SELECT details FROM reviews_items"))
    assert "Is that so?" in reviews
    assert MARK not in reviews


def test_the_cut_in_a_long_thread_leaves_no_words_without_their_author():
    thread = quoted_thread("\n".join(f"test:ann: {f'{MARK} ' * 50}" for _ in range(40)))
    assert MARK not in without_quotes_of("test:ann", thread)
