import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from sixgate.gateway import AssistantMessage, Completion, ModelError, UserMessage, tool
from sixgate.gateway.testing import Harness, calls
from sixgate.gateway.text import estimate_tokens, message_tokens
from sixgate.gateway.values.history import well_formed

SMALL = "providers.test.context_tokens = 2000\nagents.default.tools = []\n"


def is_summary(request):
    return request.system.startswith("Summarise")


def size(request):
    return (
        estimate_tokens(request.system) + message_tokens(request.messages) + sum(tool.tokens for tool in request.tools)
    )


def answering(summary="They talked."):
    return lambda request: summary if is_summary(request) else "Fine."


async def chat(bot, turns, words=60):
    for turn in range(turns):
        await bot.ask(" ".join(f"w{turn}x{n}" for n in range(words)), "owner")


STEPS = st.lists(
    st.tuples(st.sampled_from(["say", "tool", "/pin", "/compact", "/context"]), st.integers(1, 900)), max_size=25
)


@settings(max_examples=40)
@given(STEPS, st.integers(1000, 5000), st.sampled_from(["window", "summary", "novelty"]), st.booleans())
def test_every_request_is_valid_fits_and_keeps_the_pins(tmp_path_factory, steps, window, strategy, summariser_works):
    bot = Harness(tmp_path_factory.mktemp("context"))
    bot.offer(tools=[tool(lambda words: "data " * 5 * words, name="read")])
    bot.config = (
        f"providers.test.context_tokens = {window}\nagents.default = {{ strategy = '{strategy}', tools = ['read'] }}"
    )
    pins = []

    def answer(request):
        assert list(request.messages) == well_formed(request.messages)
        assert size(request) + request.output_tokens <= window
        if is_summary(request):
            return "So far. " * 30 if summariser_works else ModelError("overflow", "400")
        assert set(pins) <= {message.text for message in request.messages}
        last = request.messages[-1].text
        return calls(("read", {"words": len(last)})) if last.startswith("tool") else "Fine."

    async def main():
        bot.model.otherwise = answer
        async with bot.running():
            for number, (kind, words) in enumerate(steps):
                text = f"note{number}" + " word" * words
                if kind == "/context":
                    text = ["window", "summary", "novelty"][words % 3]
                reply = await bot.ask(f"{kind} {text}", "owner")
                assert "on my side" not in reply
                pins.extend([text] * (reply == "Pinned."))
            assert (await bot.ask("Hi", "owner")).endswith("Fine.")

    trio.run(main)


async def test_a_summary_replaces_the_oldest_rarely_is_paid_for_and_is_remembered(bot, autojump_clock):
    bot.config, bot.model.otherwise = SMALL + "agents.default.strategy = 'summary'", answering()
    async with bot.running():
        await chat(bot, 30, words=25)
        summaries = list(filter(is_summary, bot.model.requests))
        assert 2 <= len(summaries) <= 6
        assert "Earlier summary: They talked." in summaries[1].messages[0].text
        assert bot.model.requests[-1].messages[0].text == "They talked."
        assert (await bot.host.people.spending.report(1))[0].calls == 30 + len(summaries)
        assert (await bot.ask("/memory", "owner")).count("summary") == len(summaries)


async def test_when_the_summariser_hangs_the_oldest_are_dropped_and_the_user_is_told(bot, autojump_clock):
    async def hanging(request):
        return await trio.sleep_forever() if is_summary(request) else "Fine."

    bot.config, bot.model.otherwise = SMALL + "agents.default.strategy = 'summary'", hanging
    async with bot.running():
        await chat(bot, 8)
    assert any("could not summarise" in text and text.endswith("Fine.") for text in bot.channel.texts("owner"))


async def test_repetition_is_compacted_sooner(bot, autojump_clock):
    bot.config, bot.model.otherwise = SMALL + "agents.default.strategy = 'novelty'", answering()
    async with bot.running():
        await chat(bot, 11, words=15)
        assert not any(map(is_summary, bot.model.requests))
        await bot.ask("/new", "owner")
        for _ in range(11):
            await chat(bot, 1, words=15)
        assert any(map(is_summary, bot.model.requests))


async def test_an_overflow_compacts_retries_and_teaches_the_real_window(bot, autojump_clock):
    bot.config = "agents.default.tools = []"
    bot.model.otherwise = lambda r: ModelError("overflow", "400", window=2000) if size(r) > 2000 else "Fine."
    async with bot.running():
        await chat(bot, 20)
    assert (set(bot.channel.texts("owner")), len(bot.model.requests)) == ({"Fine."}, 21)


async def test_too_much_at_once_is_explained_and_costs_no_history(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await bot.ask("Hello")
        assert "more than I can take in" in await bot.ask("word " * 5000)
        assert "no room to pin" in await bot.ask("/pin " + "word " * 700)
        await bot.ask("/pin " + "word " * 400)
        assert "pinned messages leave no room" in await bot.ask("word " * 800)
        await bot.ask("/unpin 1")
        await bot.ask("Hi")
    assert bot.model.requests[-1].messages[0].text == "Hello"


async def test_history_is_exported_imported_added_to_and_cleared(bot, tmp_path, autojump_clock):
    async with bot.running():
        for text in ("Old", "/new", "Kept", "/pin"):
            await bot.ask(text)
        await bot.ask("Bob's", "bob")
        (tmp_path / "ann.jsonl").write_text(await bot.admin("sessions export 1"))
        for _ in range(2):
            await bot.admin(f"sessions import 2 --file {tmp_path}/ann.jsonl")
        await bot.admin("sessions add 2 --text Added")
        await bot.ask("Hi", "bob")
        said = [message.text for message in bot.model.requests[-1].messages if isinstance(message, UserMessage)]
        assert said == ["Bob's", "Kept", "Kept", "Added", "Hi"]
        assert (await bot.admin("sessions show 2")).count("User: Old") == 2
        await bot.admin("sessions clear 2")
        await bot.ask("Hi", "bob")
        assert len(bot.model.requests[-1].messages) == 1
        assert "test:bob" not in await bot.admin("sessions list --sender test:ann")


async def test_retention_erases_old_history_but_not_pins(bot, autojump_clock):
    bot.config = "retention.history_days = 1"
    async with bot.running():
        for text in ("Pelican", "/pin Heron"):
            await bot.ask(text)
        await trio.sleep(2 * 86400)
        assert await bot.host.memory.search("pelican", owner="test:ann") == []
        await bot.ask("Hi")
    assert [message.text for message in bot.model.requests[-1].messages] == ["Heron", "Noted.", "Hi"]
    assert not any("pelican" in line.lower() or b"Pelican".hex() in line.lower() for line in bot.store.sql.iterdump())


async def test_retention_holds_in_a_daemon_that_is_reloaded_every_few_minutes(bot, autojump_clock):
    bot.config = "retention.history_days = 0.01"
    async with bot.running():
        await bot.ask("Pelican")
        for _ in range(3):
            await trio.sleep(600)
            await bot.reload()
        await bot.ask("Hi")
    assert [message.text for message in bot.model.requests[-1].messages] == ["Hi"]


async def test_a_summary_has_room_for_hidden_reasoning(bot, autojump_clock):
    def thinking_first(request):
        if is_summary(request) and request.output_tokens < 5000:
            return Completion(AssistantMessage("They"), "length")
        return "They talked."

    bot.model.otherwise = thinking_first
    async with bot.running():
        await chat(bot, 4)
        assert "Compacted" in await bot.ask("/compact", "owner")


async def test_a_summary_that_was_cut_off_replaces_nothing(bot, autojump_clock):
    bot.model.otherwise = answering(Completion(AssistantMessage("They agreed not to"), "length"))
    async with bot.running():
        await chat(bot, 4)
        assert "nothing has changed" in await bot.ask("/compact", "owner")
        await bot.ask("Hi", "owner")
    assert bot.model.requests[-1].messages[0].text.startswith("w0x0")


async def test_a_summary_that_is_too_long_is_shortened(bot, autojump_clock):
    async with bot.running():
        await chat(bot, 4)
        bot.model.will("They talked at length. " * 1000, "They talked.")
        await bot.ask("/compact", "owner")
        await bot.ask("Hi", "owner")
    assert bot.model.requests[-1].messages[0].text == "They talked."


async def test_an_agent_without_a_clock_is_not_told_the_time(bot):
    bot.config = "agents.default.clock = false"
    async with bot.running():
        await bot.ask("Hello")
    assert bot.model.requests[0].messages[-1].content == "Hello"
