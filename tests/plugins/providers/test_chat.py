"""The many dialects of Chat Completions."""

import pytest

from sixgate.gateway import AssistantMessage, Inference, ModelError, ToolCall, ToolResult, Usage, UserMessage
from tests.plugins.providers.wire import WEATHER, Provider, call_chunk, chat, chunk, png, request, sse

HI = UserMessage("Hi")
ONE, TWO = '{"n":1}', '{"n":2}'
FOREIGN_ROUND = [HI, AssistantMessage("", (ToolCall("toolu_01", "weather", "{}"),)), ToolResult("toolu_01", "Sun")]


async def replayed(provider, /, *chunks, first=HI, **changes):
    """The assistant message that the next request carries, after a reply made of these chunks."""
    message = (await provider.ask(chat(*chunks), asking=request(HI, tools=[WEATHER]))).message
    results = [ToolResult(call.id, "Sun") for call in message.calls]
    return (await provider.sent(first, message, *results, tools=[WEATHER], **changes))["messages"][1]


@pytest.mark.parametrize(
    "chunks",
    [
        pytest.param([call_chunk(ONE, "f", index=0, id="a"), call_chunk(TWO, "f", index=0, id="b")], id="one index"),
        pytest.param([call_chunk(ONE, "f", id="a"), call_chunk(TWO, "f", id="b")], id="no index"),
        pytest.param([call_chunk(ONE, "f", index=0, id="a"), call_chunk(TWO, "f", index=0, id="a")], id="one id"),
        pytest.param([call_chunk(ONE, "f"), call_chunk(TWO, "f")], id="neither"),
        pytest.param([call_chunk({"n": 1}, "f", index=0), call_chunk({"n": 2}, "f", index=1)], id="objects"),
        pytest.param(
            [
                call_chunk(text, name, index=0, id="a")
                for text, name in [("", "f"), (ONE, None), ("", "f"), (TWO, None)]
            ],
            id="one id, with names apart from arguments",
        ),
        pytest.param(
            [
                call_chunk(text, "f", index=n, id=f"c{n}")
                for n, text in [(0, '{"n"'), (1, '{"n"'), (0, ":1}"), (1, ":2}")]
            ],
            id="interleaved, repeating names",
        ),
        pytest.param(
            [
                call_chunk('{"n"', "f", index=0, id="a"),
                call_chunk(":1}", index=0, id="x"),
                call_chunk(TWO, "f", index=1),
            ],
            id="an id for each fragment",
        ),
        pytest.param(
            [
                call_chunk(ONE, "f", index=0, id="a"),
                call_chunk("", "f", index=0, id="a"),
                call_chunk(TWO, "f", index=1),
            ],
            id="a closing fragment that repeats the name",
        ),
    ],
)
async def test_parallel_calls_are_kept_apart(chunks):
    calls = (await Provider().ask(chat(*chunks))).message.calls
    assert [(call.name, call.arguments) for call in calls] == [("f", ONE), ("f", TWO)]
    assert len({call.id for call in calls}) == 2


@pytest.mark.parametrize(
    ("field", "text"), [("reasoning_content", "hmm"), ("reasoning_content", ""), ("reasoning", "hmm")]
)
async def test_reasoning_goes_back_under_its_own_name(field, text):
    message = await replayed(Provider(), chunk(**{field: text}), call_chunk("{}", "weather", id="a"))
    assert message[field] == text


async def test_reasoning_that_was_absent_stays_absent():
    assert set(await replayed(Provider(), call_chunk("{}", "weather", id="a"))) == {"role", "content", "tool_calls"}


async def test_reasoning_goes_to_no_other_provider():
    chunks = chunk(reasoning_content="hmm"), call_chunk("{}", "weather", id="a")
    assert "reasoning_content" not in await replayed(Provider(), *chunks, provider="other")


async def test_reasoning_without_tools_is_progress_but_is_not_kept():
    provider = Provider()
    completion = await provider.ask(sse(chunk(reasoning_content="hmm")), chat(chunk(content="Hi")))
    assert (completion.message, provider.shown.work) == (AssistantMessage("Hi"), 1)


async def test_a_thought_signature_goes_back_whatever_the_host():
    extra = {"vertex": {"thought_signature": "c2ln"}}
    chunks = call_chunk(ONE, "f", id="a", extra_content=extra), call_chunk(TWO, "f", id="b")
    message = await replayed(Provider(), *chunks, first=UserMessage("A summary"))
    assert [call.get("extra_content") for call in message["tool_calls"]] == [extra, None]


async def test_signed_reasoning_details_go_back_whole_while_the_prefix_holds():
    common = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    fragments = [{"text": "h"}, {"text": "mm"}, {"signature": "c2ln"}]
    chunks = [chunk(reasoning="h", reasoning_details=[common | fragment]) for fragment in fragments]
    chunks.append(call_chunk("{}", "weather", id="a"))
    message = await replayed(Provider("openrouter"), *chunks)
    assert message["reasoning_details"] == [common | {"text": "hmm", "signature": "c2ln"}]
    assert "reasoning" not in message
    assert "reasoning_details" not in await replayed(Provider("openrouter"), *chunks, first=UserMessage("A summary"))


async def test_deepseek_and_gemini_get_stand_ins_for_what_another_provider_wrote():
    assert (await Provider("deepseek").sent(*FOREIGN_ROUND))["messages"][1]["reasoning_content"] == ""
    [call] = (await Provider("gemini").sent(*FOREIGN_ROUND))["messages"][1]["tool_calls"]
    assert call["extra_content"] == {"google": {"thought_signature": "skip_thought_signature_validator"}}


async def test_mistral_gets_short_ids_and_roles_by_turns():
    body = await Provider("mistral").sent(*FOREIGN_ROUND, UserMessage("Stop"), UserMessage("Look", images=(png(),)))
    _, asked, result, _, last = body["messages"]
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "tool", "assistant", "user"]
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"]
    assert len(result["tool_call_id"]) == 9 and result["tool_call_id"].isalnum()
    assert [part.get("text") for part in last["content"]] == ["Stop", None, "Look"]
    assert "stream_options" not in body


async def test_openrouter_marks_the_cache_for_claude_alone():
    options = {"system": "Be brief.", "inference": Inference(reasoning_effort="low")}
    body = await Provider("openrouter").sent(model="anthropic/claude-opus-5.5", **options)
    assert [message["content"][0]["cache_control"] for message in body["messages"]] == [{"type": "ephemeral"}] * 2
    assert body["reasoning"] == {"effort": "low"}
    assert "cache_control" not in str(await Provider("openrouter").sent(model="openai/gpt-4.1", **options))


async def test_content_may_come_in_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hmm"}]}
    stream = chat(chunk(content=[thinking]), chunk(content=[{"type": "text", "text": "Hi"}]))
    assert (await Provider().ask(stream)).message.text == "Hi"


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 41}, Usage(9, 32)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 8}, Usage(9, 2, 8)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
    ],
)
async def test_usage_in_each_dialect(reported, usage):
    assert (await Provider().ask(chat(chunk(content="Hi") | {"usage": reported}))).usage == usage


async def test_refusals_are_marked_and_call_nothing():
    refused = await Provider().ask(chat(chunk(refusal="No.")))
    filtered = await Provider().ask(chat(call_chunk("{}", "f"), finish="content_filter"))
    assert (refused.message.text, refused.finish) == ("No.", "refusal")
    assert (filtered.message.calls, filtered.finish) == ((), "refusal")


@pytest.mark.parametrize("finish", ["error", "insufficient_system_resource"])
async def test_a_finish_that_means_failure_is_one(finish):
    with pytest.raises(ModelError, match=finish):
        await Provider().ask(chat(chunk(content="Hi"), finish=finish))


async def test_what_follows_the_end_is_ignored():
    assert (await Provider().ask(chat(chunk(content="Hi")) + sse("junk"))).message.text == "Hi"


@pytest.mark.parametrize(("model", "limit"), [("qwen-toy:1b", "max_tokens"), ("gpt-5.4", "max_completion_tokens")])
async def test_a_plain_request_has_nothing_to_spare(model, limit):
    assert await Provider().sent(model=model) == {
        "model": model,
        "messages": [{"role": "user", "content": "Hi"}],
        limit: 100,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
