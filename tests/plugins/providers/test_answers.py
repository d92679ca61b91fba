"""What every protocol does with an answer, good or bad."""

import json
from contextlib import suppress

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from sixgate.gateway import (
    AssistantMessage,
    Completion,
    HttpError,
    HttpResponse,
    Inference,
    ModelError,
    ToolCall,
    Usage,
)
from sixgate.gateway.testing import MemoryHttp
from sixgate.plugins.providers import partial
from tests.plugins.providers.wire import (
    KEY,
    KINDS,
    PROTOCOLS,
    URL,
    Provider,
    Shown,
    answer,
    build,
    chunk,
    cut_at,
    output_message,
    request,
    sse,
)

USAGE = Usage(input_tokens=100, output_tokens=7, cached_tokens=80, cache_write_tokens=10, reasoning_tokens=3)
JSON = {"content-type": "application/json; charset=utf-8"}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_protocol = pytest.mark.parametrize("kind", PROTOCOLS)


async def failure(kind, *batches, **options):
    with pytest.raises(ModelError) as caught:
        await Provider(kind).ask(*batches, **options)
    return caught.value


@every_kind
async def test_text_is_reported_once_a_batch_with_its_usage(kind):
    provider = Provider(kind)
    completion = await provider.ask(answer(kind, ["Hel", "lo\u2028", "you"]))
    assert completion == Completion(AssistantMessage("Hello\u2028you"), "stop", USAGE)
    assert provider.shown.pieces == ["Hello\u2028you"]


@every_kind
async def test_a_watched_reply_is_not_batched(kind):
    provider = Provider(kind)
    await provider.ask(answer(kind, ["Hello"]))
    assert provider.batch_until == b""


@every_kind
async def test_an_unwatched_reply_is_batched_until_its_last_event(kind, monkeypatch):
    monkeypatch.setattr("tests.plugins.providers.wire.Shown.watched", False)
    provider, stream = Provider(kind), answer(kind, ["Hello"])
    await provider.ask(stream)
    events = stream.strip().split(b"\n\n")
    assert provider.batch_until in events[-1]
    assert not any(provider.batch_until in event for event in events[1:-1] if b"delta" in event)


@every_protocol
@given(points=st.lists(st.integers(0, 3000), max_size=30))
def test_chunking_does_not_change_the_reply(kind, points):
    calls = [("a", "weather", '{"city": "Oslo"}'), ("b", "now", "")]
    provider = Provider(kind)
    completion = trio.run(provider.ask, *cut_at(answer(kind, ["<thi", "nk>hmm</th", "ink>Hi", " 🦊"], calls), points))
    assert completion.message == AssistantMessage("Hi 🦊", (ToolCall(*calls[0]), ToolCall("b", "now", "{}")))
    assert "".join(provider.shown.pieces) == "Hi 🦊"


@every_protocol
@pytest.mark.parametrize("arguments", ['{"path":"n.md","text":"ab', ""])
async def test_arguments_that_were_cut_off_are_passed_on_as_written(kind, arguments):
    completion = await Provider(kind).ask(answer(kind, calls=[("a", "write", arguments)], cut=True))
    assert (completion.finish, completion.message.calls) == ("length", (ToolCall("a", "write", arguments),))


@every_protocol
async def test_calls_get_unique_ids_and_names_that_can_be_sent_back(kind):
    calls = [("a", "fs.read file", "{}"), ("a", "", "{}"), ("", "f", "{}")]
    completion = await Provider(kind).ask(answer(kind, calls=calls))
    assert [call.name for call in completion.message.calls] == ["fs_read_file", "unnamed", "f"]
    assert len({call.id for call in completion.message.calls} - {""}) == 3


@every_protocol
async def test_lone_surrogates_are_replaced_in_text_and_arguments(kind):
    message = (await Provider(kind).ask(answer(kind, ["a\ud83e"], [("a", "f", '{"x": "\\ud83e"}')]))).message
    assert (message.text, json.loads(message.calls[0].arguments)) == ("a\ufffd", {"x": "\ufffd"})


@every_kind
async def test_a_stream_cut_anywhere_before_its_finish_is_broken(kind):
    whole = answer(kind, ["Hello", " there"])
    finish = whole.index({"anthropic": b"message_stop", "responses": b"total_tokens"}.get(kind, b'"stop"'))
    for end in range(0, finish, 7):
        assert (await failure(kind, whole[:end])).fault == "broken"


@every_kind
@pytest.mark.parametrize("pieces", [[], [" \n"], ["<think>hmm</think>"]])
async def test_an_empty_reply_is_returned_so_that_it_is_paid_for(kind, pieces):
    assert await Provider(kind).ask(answer(kind, pieces)) == Completion(AssistantMessage(""), "stop", USAGE)


@every_kind
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", sse("not json"), sse([1]), sse({"choices": 1, "type": 1})])
@pytest.mark.parametrize("headers", [{}, JSON])
async def test_a_malformed_answer_is_broken(kind, body, headers):
    assert (await failure(kind, body, headers=headers)).fault == "broken"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("openai", {"choices": [{"message": {"content": "Hi"}}]}),
        ("completion", {"choices": [{"text": "Hi", "finish_reason": "stop"}]}),
        ("anthropic", {"type": "message", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}),
        ("responses", {"status": "completed", "output": [output_message("Hi")]}),
    ],
)
async def test_a_server_may_answer_in_one_piece(kind, body):
    whole = b"\n \n" + json.dumps(body, indent=1).encode()
    completion = await Provider(kind).ask(whole[:20], whole[20:], headers=JSON)
    assert (completion.message, completion.finish, completion.usage) == (AssistantMessage("Hi"), "stop", None)


@every_kind
@pytest.mark.parametrize(("model", "effort"), [("toy", None), ("toy", "high"), ("gemini-3.8-flash", None)])
async def test_keep_alives_are_progress_only_if_the_model_may_think_unseen(kind, model, effort):
    provider = Provider(kind)
    idle = [
        b": still here\n\n",
        sse({"type": "ping"}, {"type": "response.in_progress"}, chunk(content="", reasoning_content="")),
    ]
    with pytest.raises(ModelError):
        await provider.ask(*idle, asking=request(model=model, inference=Inference(reasoning_effort=effort)))
    may_think = kind == "anthropic" or (model, effort) != ("toy", None)
    assert (provider.shown.pieces, bool(provider.shown.work)) == ([], may_think)


@every_kind
async def test_a_server_that_stays_connected_after_the_end_does_not_hold_the_reply(kind, autojump_clock):
    completion = await Provider(kind).ask(answer(kind, ["Hi"]), trio.sleep_forever)
    assert completion.message.text == "Hi"
    assert trio.current_time() < 1


async def test_a_connection_lost_before_the_end_may_be_retried():
    assert (await failure("openai", sse(chunk(content="Hi")), HttpError("reset"))).fault == "unavailable"


@pytest.mark.parametrize(
    ("drops", "seconds", "requests", "answered"), [(1, 0, 2, True), (2, 0, 2, False), (1, 30, 1, False)]
)
async def test_only_a_connection_that_drops_at_once_is_replaced(drops, seconds, requests, answered, autojump_clock):
    async def server(_):
        if len(http.requests) <= drops:
            await trio.sleep(seconds)
            raise HttpError("reset")
        return HttpResponse(200, answer("openai", ["Hi"]))

    http, completion = MemoryHttp({URL: server}), None
    with suppress(ModelError):
        completion = await build("openai", http, base_url=URL).complete(request(), Shown())
    assert (len(http.requests), bool(completion)) == (requests, answered)


@every_kind
async def test_a_reply_has_a_size_limit(kind):
    assert "longer than" in str(await failure(kind, answer(kind, ["x" * (partial.MAX_REPLY_CHARACTERS + 1)])))


@every_protocol
async def test_a_reply_has_a_limit_on_calls(kind):
    calls = [(f"c{n}", "f", "{}") for n in range(partial.MAX_CALLS + 1)]
    assert "tool calls" in str(await failure(kind, answer(kind, calls=calls)))


@every_kind
@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ({"code": 503}, "unavailable"),
        ({"code": 402, "message": "Top up"}, "billing"),
        ({"code": "429"}, "rate_limit"),
        ({"type": "overloaded_error", "message": "Overloaded"}, "unavailable"),
        ({"type": "rate_limit_error"}, "rate_limit"),
        ({"type": "invalid_request_error", "code": "context_length_exceeded"}, "overflow"),
        ({"type": "invalid_request_error", "message": "No"}, "rejected"),
        ("the runner crashed", "unavailable"),
    ],
)
async def test_an_error_inside_a_200_is_classified_like_any_other(kind, error, fault):
    assert (await failure(kind, sse({"error": error}), sse("[DONE]"))).fault == fault
    assert (await failure(kind, json.dumps({"error": error}).encode(), headers=JSON)).fault == fault


@pytest.mark.parametrize(
    ("status", "error", "fault"),
    [
        (400, {"code": "context_length_exceeded"}, "overflow"),
        (400, {"type": "exceed_context_size_error"}, "overflow"),
        (400, {"message": "This model's maximum context length is 4096 tokens"}, "overflow"),
        (400, {"message": "prompt is too long: 250000 tokens > 200000"}, "overflow"),
        (400, {"message": "Your credit balance is too low"}, "billing"),
        (400, {"message": "API key not valid. Please pass a valid API key."}, "auth"),
        (400, {"message": "Unknown parameter"}, "rejected"),
        (401, {}, "auth"),
        (402, {}, "billing"),
        (404, {"message": "No such model"}, "rejected"),
        (408, {}, "timeout"),
        (413, {}, "overflow"),
        (429, {"code": "rate_limit_exceeded", "message": "Check your plan and billing details"}, "rate_limit"),
        (429, {"type": "insufficient_quota"}, "billing"),
        (429, {"code": "project_spend_limit_exceeded"}, "billing"),
        (429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}, "billing"),
        (307, {}, "rejected"),
        (529, {"type": "overloaded_error"}, "unavailable"),
    ],
)
async def test_statuses_and_wordings_become_faults(status, error, fault):
    assert (await failure("openai", json.dumps({"error": error}).encode(), status=status)).fault == fault


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
async def test_the_wait_that_a_provider_asks_for_is_passed_on(headers, seconds):
    assert (await failure("openai", status=429, headers=headers)).retry_after == seconds


@pytest.mark.parametrize(("status", "should", "fault"), [(500, "false", "rejected"), (400, "true", "unavailable")])
async def test_a_provider_may_say_whether_to_retry(status, should, fault):
    assert (await failure("openai", status=status, headers={"x-should-retry": should})).fault == fault


@every_kind
async def test_errors_are_one_short_line_without_the_key(kind):
    message = f"Bad key {KEY}\n" * 500
    for error in (await failure(kind, message.encode(), status=401), await failure(kind, sse({"error": message}))):
        assert "Bad key" in str(error) and "canary" not in str(error) and "\n" not in str(error)
        assert len(str(error)) < 700


async def test_a_token_from_a_custom_header_is_kept_out_of_errors_too():
    provider = Provider(api_key="x", headers={"X-Auth": f"Bearer {KEY}"})
    with pytest.raises(ModelError, match=r"^HTTP 401: expired: \[secret\]$"):
        await provider.ask(f"expired: {KEY}".encode(), status=401)


@every_kind
async def test_an_absurd_token_count_is_malformed(kind):
    whole = answer(kind, ["Hi"]).replace(b'_tokens": 7', b'_tokens": 7' + b"0" * 30)
    assert (await failure(kind, whole)).fault == "broken"
