import pytest

from sixgate.gateway import AssistantMessage, Inference, ModelError, Opaque, ToolCall, ToolResult, UserMessage
from tests.plugins.providers.wire import WEATHER, Provider, block, messages_stream, request, sse

HI = UserMessage("Hi")
OPTIONS = {"system": "Be brief.", "tools": [WEATHER]}
THINKING = {"type": "thinking", "thinking": "hmm", "signature": "c2ln"}
REDACTED = {"type": "redacted_thinking", "data": "c2VjcmV0"}


async def thoughtful_round(provider, *history):
    stream = messages_stream(
        *block(0, {"type": "thinking", "thinking": ""}, {"thinking": "h"}, {"thinking": "mm"}, {"signature": "c2ln"}),
        *block(1, {"type": "text", "text": ""}, {"text": "Looking."}),
        *block(2, REDACTED),
        *block(
            3, {"type": "tool_use", "id": f"t{len(history)}", "name": "weather", "input": {}}, {"partial_json": "{}"}
        ),
        stop="tool_use",
    )
    message = (await provider.ask(stream, asking=request(*history, **OPTIONS))).message
    return message, ToolResult(message.calls[0].id, "Sun")


def kinds(turn):
    return [part["type"] for part in turn["content"]]


async def test_thinking_goes_back_unchanged_and_in_its_place():
    provider = Provider("anthropic")
    first = await thoughtful_round(provider, HI)
    second = await thoughtful_round(provider, HI, *first)
    turns = (await provider.sent(HI, *first, *second, may_call_tools=False, **OPTIONS))["messages"]
    call = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    assert turns[1]["content"] == [THINKING, {"type": "text", "text": "Looking."}, REDACTED, call]
    assert kinds(turns[3]) == kinds(turns[1])


@pytest.mark.parametrize(
    ("first", "change"),
    [
        (HI, {"system": "Be kind."}),
        (HI, {"tools": [WEATHER, WEATHER]}),
        (HI, {"model": "another"}),
        (HI, {"provider": "another"}),
        (UserMessage("A summary"), {}),
    ],
)
async def test_thinking_is_dropped_once_what_came_before_it_changes(first, change):
    provider = Provider("anthropic")
    body = await provider.sent(first, *await thoughtful_round(provider, HI), **OPTIONS | change)
    assert kinds(body["messages"][1]) == ["text", "tool_use"]


async def test_thinking_written_after_a_change_is_kept():
    provider = Provider("anthropic")
    history = [UserMessage("A summary"), *await thoughtful_round(provider, HI)]
    turns = (await provider.sent(*history, *await thoughtful_round(provider, *history), **OPTIONS))["messages"]
    assert ("thinking" in kinds(turns[1]), "thinking" in kinds(turns[3])) == (False, True)


async def test_blocks_from_another_protocol_or_plugin_under_the_same_name_are_dropped():
    body = await Provider("openai").sent(HI, *await thoughtful_round(Provider("anthropic"), HI), **OPTIONS)
    assert "c2ln" not in str(body)
    body = await Provider("anthropic").sent(HI, AssistantMessage("Yes", opaque=Opaque("main", b"\x00")), HI)
    assert kinds(body["messages"][1]) == ["text"]


async def test_results_come_first_in_one_user_message():
    calls = AssistantMessage(" ", (ToolCall("a", "weather", "{}"), ToolCall("b", "weather", "[]")))
    body = await Provider("anthropic").sent(
        HI, calls, ToolResult("a", "Sun"), ToolResult("b", "No", True), HI, **OPTIONS
    )
    _, asked, answered = body["messages"]
    assert [part["input"] for part in asked["content"]] == [{}, {}]
    assert [part.get("is_error") for part in answered["content"]] == [False, True, None]


async def test_the_user_has_the_first_and_the_last_word():
    turns = (await Provider("anthropic").sent(AssistantMessage("Good morning")))["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user"]


async def test_the_cache_is_marked_unless_it_is_turned_off():
    history = [HI, AssistantMessage("Yes")] * 2 + [HI]
    body = await Provider("anthropic").sent(*history, **OPTIONS)
    assert "cache_control" in body["system"][0]
    assert ["cache_control" in turn["content"][-1] for turn in body["messages"]] == [False, False, True, True, True]
    assert "cache_control" not in str(await Provider("anthropic", cache=False).sent(*history, **OPTIONS))


@pytest.mark.parametrize(
    ("model", "temperature"),
    [
        ("claude-haiku-4-5-20251001", 1),
        ("claude-opus-4-20250514", 1),
        ("claude-opus-4-7", None),
        ("claude-sonnet-5-6", None),
    ],
)
async def test_sampling_goes_only_to_models_that_take_it(model, temperature):
    body = await Provider("anthropic").sent(model=model, inference=Inference(temperature=1.5))
    assert body.get("temperature") == temperature


async def test_text_around_a_thought_is_two_paragraphs():
    before, after = ({"type": "text", "text": text} for text in ("One.", "Two."))
    stream = messages_stream(*block(0, before), *block(1, THINKING), *block(2, after))
    assert (await Provider("anthropic").ask(stream)).message.text == "One.\n\nTwo."


async def test_a_refusal_is_marked_and_a_schema_failure_runs_nothing():
    assert (await Provider("anthropic").ask(messages_stream(stop="refusal"))).finish == "refusal"
    call = block(0, {"type": "tool_use", "id": "a", "name": "weather", "input": {}})
    with pytest.raises(ModelError, match="schema"):
        await Provider("anthropic").ask(messages_stream(*call, stop="schema_enforcement_failed"))


async def test_the_reply_before_the_users_message_stays_marked_through_rounds_of_tools():
    history = [HI, AssistantMessage("Yes"), HI]
    for call_id in ("a", "b"):
        history += [AssistantMessage("", (ToolCall(call_id, "weather", "{}"),)), ToolResult(call_id, "Rain")]
    body = await Provider("anthropic").sent(*history, **OPTIONS)
    assert [at for at, turn in enumerate(body["messages"]) if "cache_control" in turn["content"][-1]] == [1, 4, 6]
    assert str(body).count("cache_control") == 4


async def test_the_stop_sequence_that_ended_a_reply_is_reported():
    ending = {"type": "message_delta", "delta": {"stop_reason": "stop_sequence", "stop_sequence": "END"}}
    completion = await Provider("anthropic").ask(sse(ending, {"type": "message_stop"}))
    assert (completion.finish, completion.stop_sequence) == ("stop", "END")
