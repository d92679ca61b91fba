import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from sixgate.gateway import (
    AssistantMessage,
    Completion,
    ContextSource,
    ModelError,
    ToolCall,
    ToolResult,
    Turn,
    UserMessage,
    tool,
)
from sixgate.gateway.testing import calls
from sixgate.gateway.values.history import well_formed


async def add(a: int, b: int) -> int:
    """Add two numbers, slowly."""
    await trio.sleep(10)
    return a + b


def results(request):
    return [message.text for message in request.messages if isinstance(message, ToolResult)]


async def test_calls_run_side_by_side_and_come_back_in_order(bot, autojump_clock):
    bot.offer(tools=[tool(add)])
    bot.model.will(calls(("add", {"a": 1, "b": 2}), ("add", {"a": "3", "b": 4}), ("add", {"a": "x"}), ("nope", {})))
    async with bot.running():
        began = trio.current_time()
        await bot.ask("Add", "owner")
        assert trio.current_time() - began == pytest.approx(10)
    three, seven, invalid, unknown = results(bot.model.requests[-1])
    assert (three, seven) == ("3", "7")
    assert "Invalid arguments" in invalid
    assert "not available" in unknown


async def test_after_fifty_rounds_the_model_has_to_answer(bot, autojump_clock):
    bot.offer(tools=[tool(add)])
    bot.model.otherwise = lambda r: calls(("add", {"a": len(r.messages), "b": 0})) if r.may_call_tools else "Enough."
    async with bot.running():
        assert await bot.ask("Add", "owner") == "Enough."
    assert len(bot.model.requests) == 51


async def test_each_call_is_given_its_own_turn(bot, autojump_clock):
    async def whoami(turn: Turn) -> str:
        await trio.sleep(5)
        return turn.origin.sender

    bot.offer(tools=[tool(whoami, group="web")])
    bot.model.will(calls(("whoami", {})), calls(("whoami", {})))
    async with bot.running():
        ann, bob = await bot.send("Who?"), await bot.send("Who?", "bob")
        assert [await bot.reply_to(ann), await bot.reply_to(bob)] == ["echo: test:ann", "echo: test:bob"]


@pytest.mark.parametrize("finish", ["length", "stop"])
async def test_cut_off_arguments_are_not_run_and_are_stored_as_valid_json(bot, autojump_clock, finish):
    bot.offer(tools=[tool(add)])
    bot.model.will(Completion(calls(("add", '{"a": 1, "b": "ab')), finish))
    async with bot.running():
        assert "cut off" in await bot.ask("Add", "owner")
    assert bot.model.requests[-1].messages[1].calls[0].arguments == "{}"


async def test_a_tool_that_hangs_raises_or_floods_becomes_a_short_result(bot, autojump_clock):
    async def misbehave(how: str) -> str:
        if how == "raise":
            raise KeyError("half \ud83e")
        await trio.sleep(1000 if how == "hang" else 0)
        return "\n".join(map(str, range(300_000)))

    bot.offer(tools=[tool(misbehave)])
    async with bot.running():
        assert "stopped after 60 seconds" in (await bot.use("misbehave", "owner", how="hang")).text
        assert "KeyError" in (await bot.use("misbehave", "owner", how="raise")).text
        flood = (await bot.use("misbehave", "owner", how="flood")).text
    assert len(flood) < 16_100
    assert "characters left out" in flood


async def test_many_results_are_fitted_to_a_small_window_in_mid_turn(bot, autojump_clock):
    bot.config = "providers.test.context_tokens = 16000"
    bot.offer(tools=[tool(lambda n: f"{n} " + "word " * 2400, name="read", description="Read")])
    bot.model.will(*(calls(("read", {"n": n})) for n in range(12)), "Read it all.")
    async with bot.running():
        assert await bot.ask("Read", "owner") == "Read it all."
    assert max(sum(len(m.text) for m in request.messages) for request in bot.model.requests) < 16_000 * 3


async def test_a_repeated_call_is_warned_of_and_the_turn_still_ends_in_an_answer(bot, autojump_clock):
    bot.offer(tools=[tool(add)])
    bot.config = "agents.default.loops.message = 'Again {tool_name}: {previous_result}'"
    bot.model.otherwise = lambda r: calls(("add", {"a": 1, "b": 1})) if r.may_call_tools else "It is 2."
    async with bot.running():
        with bot.host.events.subscribe(wanted=lambda event: event.component == "system:loop_prevention") as events:
            assert await bot.ask("Add", "owner") == "It is 2."
    assert results(bot.model.requests[-1]) == ["2", "Again add: 2", "Again add: 2"]
    assert [event.type for event in events.waiting()] == ["progress"] * 2


@pytest.mark.parametrize(
    ("failure", "tries", "said"),
    [
        (ModelError("unavailable", "503"), 3, "could not reach the model"),
        (ModelError("billing", "402"), 1, "out of credit"),
        (AssistantMessage(" "), 3, "was empty"),
        (RuntimeError("a bug"), 1, "on my side"),
    ],
)
async def test_a_failure_is_told_plainly_and_never_becomes_history(bot, autojump_clock, failure, tries, said):
    bot.model.will(*[failure] * tries)
    async with bot.running():
        assert said in await bot.ask("Hi")
        assert await bot.ask("Again") == "echo: Again"
    assert [message.text for message in bot.model.requests[tries].messages] == ["Again"]


async def test_a_hung_model_meets_its_deadline_and_a_slow_one_is_waited_for(bot, autojump_clock):
    async with bot.running():
        bot.model.delay = 150
        assert await bot.ask("Hi") == "echo: Hi"
        bot.model.delay, began = 10**6, trio.current_time()
        assert "too long" in await bot.ask("Hi")
        assert trio.current_time() - began <= 600


async def test_each_request_is_a_prefix_of_the_next_across_midnight_and_a_restart(bot, autojump_clock):
    for _ in range(2):
        async with bot.running():
            await bot.ask("Hi")
            await trio.sleep(13 * 3600)
    first, second = bot.model.requests
    assert (first.system, [t.name for t in first.tools]) == (second.system, [t.name for t in second.tools])
    assert second.messages[:1] == first.messages
    assert "2027-01-16" in second.messages[-1].content


async def test_broken_stages_and_context_cost_only_their_own_work(bot, autojump_clock, caplog):
    class Broken(ContextSource):
        async def fail(self, *arguments):
            raise RuntimeError("broken")

        async def classify(self, turn):
            await trio.sleep_forever()

        score = learn = notes = fail

    kind = {"broken": Broken}
    bot.offer(classifiers=kind, scorers=kind, learners=kind, context=[Broken()])
    bot.config = "[agents.default]\nclassifier = 'broken'\nscorer = 'broken'\nlearner = 'broken'"
    async with bot.running():
        assert await bot.ask("Hi") == "echo: Hi"
    for part in ("classifier", "scorer", "learner", "context source"):
        assert f"the {part} " in caplog.text


async def test_a_slow_scorer_holds_up_no_other_turns_review(bot, autojump_clock):
    began = []

    class Judge:
        async def score(self, outcome):
            began.append(trio.current_time())
            await trio.sleep(60)

    bot.offer(scorers={"slow": Judge})
    bot.config = "agents.default.scorer = 'slow'"
    async with bot.running():
        await bot.channel.inbox.accept([bot.message("Hi", sender) for sender in ("ann", "bob", "owner")])
        await trio.sleep(1)
        assert len(began) == 3


class Slow(ContextSource):
    def __init__(self, name, seconds):
        self.name, self.seconds = name, seconds

    async def say(self, turn):
        await trio.sleep(self.seconds)
        return self.name

    instructions = notes = transient = say


async def test_each_call_to_a_context_source_has_its_own_ten_seconds(bot, autojump_clock):
    bot.offer(context=[Slow("apple", 9.9), Slow("pear", 9.9)])
    async with bot.running():
        await bot.ask("Hi")
    [request] = bot.model.requests
    told = request.system + request.messages[-1].content
    assert (told.count("apple"), told.count("pear")) == (3, 3)


async def test_late_context_sources_are_left_out_and_later_ones_are_still_asked(bot, autojump_clock, caplog):
    bot.offer(context=[Slow("apple", 10.1), Slow("plum", 10**6), Slow("pear", 1)])
    async with bot.running():
        await bot.ask("Hi")
    [request] = bot.model.requests
    told = request.system + request.messages[-1].content
    assert (told.count("apple"), told.count("plum"), told.count("pear")) == (0, 0, 3)
    assert caplog.text.count("Slow failed to answer within 10 seconds") == 2


async def test_a_task_type_has_its_own_model_and_the_learner_sees_failures(bot, autojump_clock):
    bot.config = "[agents.default.tasks.code]\nmodel = 'test/coder'\nfallbacks = ['test/model']"
    bot.model.will(ModelError("auth", "401"))
    async with bot.running():
        await bot.ask("Fix this:\n```py\nprint(1\n```")
    assert [request.model.name for request in bot.model.requests] == ["coder", "model"]
    stats = bot.host.component("learner", "stats").models
    assert (stats["test/coder"].success, stats["test/model"].success > 0.9) == (0, True)


async def test_a_failing_model_is_rested_for_everyone_and_then_tried_again(bot, autojump_clock):
    bot.config = "agents.default.fallbacks = ['test/spare']"
    bot.model.otherwise = lambda request: "Fine." if request.model.name == "spare" else ModelError("unavailable", "503")
    async with bot.running():
        await bot.ask("Hi")
        await bot.ask("Hi", "bob")
        await trio.sleep(31)
        bot.model.otherwise = "Back."
        await bot.ask("Hi")
    assert [request.model.name for request in bot.model.requests] == ["model"] * 3 + ["spare", "spare", "model"]


IDS = st.sampled_from("abc")
TEXTS = st.sampled_from(["", " ", "text"])
MESSAGES = st.one_of(
    st.builds(UserMessage, TEXTS),
    st.builds(ToolResult, IDS, TEXTS),
    st.builds(
        lambda text, ids: AssistantMessage(text, tuple(ToolCall(id, "t", "{}") for id in ids)), TEXTS, st.sets(IDS)
    ),
)


@given(st.lists(MESSAGES))
def test_any_history_is_repaired_and_keeps_what_users_wrote(messages):
    repaired, waiting = well_formed(messages), set()
    for message in repaired:
        assert message.text.strip() or message.calls
        if isinstance(message, ToolResult):
            waiting.remove(message.call_id)
        else:
            assert not waiting
            waiting = {call.id for call in getattr(message, "calls", ())}
    assert not waiting
    assert repaired.count(UserMessage("text")) == messages.count(UserMessage("text"))


async def test_a_window_too_small_for_the_tools_still_answers(bot, autojump_clock, caplog):
    bot.config = "providers.test.context_tokens = 600"
    async with bot.running():
        assert await bot.ask("Hi") == "echo: Hi"
    assert "do not all fit" in caplog.text
