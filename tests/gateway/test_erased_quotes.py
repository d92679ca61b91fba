"""What the gateway quotes of one member within another's message is erased with its author."""

import pytest
import trio

from sixgate.gateway import ModelError
from sixgate.gateway.testing import calls
from sixgate.gateway.values.quotes import quoted_thread, without_quotes_of
from sixgate.gateway.values.repeats import Words
from tests.erasing import MARK, Traces, marked_files, rows

OF_ANN = {"quote": f"My code is\n\n{MARK}", "quote_authors": ("test:ann",)}


@pytest.fixture
def traces(bot):
    bot.config = 'handoff.chat = "test:team"\npermissions.moderators = ["test:bob"]\npermissions.users = ["test:*"]'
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
        return f"Yes, {MARK}."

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


async def test_the_answer_to_a_quote_goes_whole_with_its_tool_calls(bot, traces):
    async with bot.running():
        bot.model.will(calls(("search_memory", {"query": "Kennwort"})), f"Ihr Kennwort ist {MARK}.")
        await bot.ask("In German, please", "bob", "club", **OF_ANN)
        seen = await seen_after_erasure(bot, traces)
    assert "In German, please" in seen
    assert "Kennwort" not in seen


@pytest.mark.parametrize("command", ["/bad", "/human"])
async def test_copies_of_a_translated_quote_are_erased(bot, traces, command):
    async with bot.running():
        bot.model.will(f"Ihr Kennwort ist {MARK}.")
        await bot.ask("In German, please", "bob", "club", **OF_ANN)
        await bot.ask(command, "bob", "club")
        await bot.admin("forget test:ann")
        assert not marked_files(traces.folder), await traces.marked_rows()


@pytest.mark.parametrize("source", ["quote", "message"])
async def test_a_later_answer_loses_only_the_words_that_it_repeats(bot, traces, source):
    async with bot.running():
        if source == "quote":
            await bot.ask("Note this", "bob", "club", **OF_ANN)
        else:
            await bot.ask(OF_ANN["quote"], "ann", "club")
        bot.model.will(f"She wrote: *my code is {MARK}*. Anything else?")
        await bot.ask("What did she write?", "dan", "club")
        await bot.ask("/bad", "dan", "club")
        assert "She wrote: *[Erased]*. Anything else?" in await seen_after_erasure(bot, traces)


@pytest.mark.parametrize(
    ("command", "query"), [("/bad", "SELECT details FROM reviews_items"), ("/human", "SELECT line FROM handoff_lines")]
)
async def test_the_copy_of_an_answer_to_a_stranger_keeps_a_phrase_that_they_also_used(bot, traces, command, query):
    async with bot.running():
        await bot.ask("How do I reset my password?", "ann", "club")
        bot.model.will("See the page How do I reset my password.")
        await bot.ask("I am locked out", "dan")
        await bot.ask(command, "dan")
        await bot.admin("forget test:ann")
        assert "See the page How do I reset my password." in repr(await rows(bot, query))


async def test_a_quote_of_an_answer_that_repeats_them_is_erased(bot, traces):
    async with bot.running():
        answer = await bot.ask("Note this", "bob", "club", **OF_ANN)
        await bot.ask("Are you sure?", "dan", "club", quote=answer, reply_to="1")
        assert "Are you sure?" in await seen_after_erasure(bot, traces)


async def test_an_answer_that_is_being_written_does_not_bring_their_words_back(bot, traces):
    begun = trio.Event()
    erased = trio.Event()

    async def slow(request):
        begun.set()
        await erased.wait()
        return f"She wrote {MARK}."

    async with bot.running():
        await bot.ask(OF_ANN["quote"], "ann", "club")
        bot.model.will(slow)
        sent = await bot.send("What did she write?", "bob", "club")
        await begun.wait()
        await bot.admin("forget test:ann")
        erased.set()
        await bot.reply_to(sent)
        history = repr(await rows(bot, "SELECT messages FROM exchanges"))
    assert "What did she write?" in history
    assert MARK not in history


async def test_an_answer_from_before_they_wrote_the_same_words_stays(bot, autojump_clock):
    async with bot.running():
        answer = await bot.ask("The shop is open from nine to five", "bob", "club")
        await trio.sleep(5)
        await bot.ask(answer, "ann", "club")
        await bot.admin("forget test:ann")
        await bot.ask("And now?", "cat", "club")
    assert answer in [message.text for message in bot.model.requests[-1].messages]


@pytest.mark.parametrize(
    ("written", "answer", "left"),
    [
        ("I keep the spare key under the red pot", "So: the spare KEY under the red pot!", "So: [Erased]!"),
        ("I keep the spare key under the red pot", "Ask for the spare key.", "Ask for the spare key."),
        ("Thank you", "Thank you too.", "Thank you too."),
        ("备用钥匙在红色花盆下面", "她说钥匙在红色花盆下面。", "她说[Erased]。"),
        ("one two three four", "One two three four, or one two three four?", "[Erased], or [Erased]?"),
    ],
)
def test_a_repeat_is_a_run_of_words_and_not_a_common_phrase(written, answer, left):
    words = Words()
    words.add(written, at=1)
    assert words.erased_from(answer, at=1) == left
