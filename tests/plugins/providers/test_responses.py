import pytest
from msgspec import structs

from sixgate.gateway import Allowed, ModelError, ToolCall, ToolResult, UserMessage
from sixgate.gateway.values.rights import UNLIMITED
from tests.plugins.providers.wire import WEATHER, Provider, output_message, responses_stream, sse

HI = UserMessage("Hi")
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VjcmV0"}
SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "Oslo"}}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "weather", "arguments": '{"city":"Os'}
ITEMS = [REASONING, SEARCH, output_message("Looking.", phase="commentary"), CALL]


async def replayed(items, **changes):
    provider = Provider("responses")
    message = (await provider.ask(responses_stream(*items))).message
    as_stored = structs.replace(message, calls=(ToolCall("call_1", "weather", "{}"),))
    return (await provider.sent(HI, as_stored, ToolResult("call_1", "Invalid"), **changes))["input"][1:-1]


async def test_output_items_go_back_as_issued_but_with_the_stored_arguments():
    assert await replayed(ITEMS) == [*ITEMS[:-1], CALL | {"arguments": "{}"}]


@pytest.mark.parametrize(
    ("items", "change"),
    [
        (ITEMS, {"model": "another"}),
        (ITEMS, {"provider": "another"}),
        ([REASONING | {"encrypted_content": None}, *ITEMS[1:]], {}),
    ],
)
async def test_no_item_id_goes_back_without_its_reasoning(items, change):
    assert await replayed(items, **change) == [
        {"type": "message", "role": "assistant", "content": "Looking."},
        {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": "{}"},
    ]


async def test_nothing_is_stored_and_server_tools_are_forwarded():
    search = {"type": "x_search", "allowed_x_handles": ["nasa"]}
    body = await Provider("xai", server_tools=(search,), extra_body={"store": True, "max_tool_calls": 3}).sent(
        tools=[WEATHER], rights=UNLIMITED
    )
    assert (body["store"], body["max_tool_calls"], body["include"]) == (False, 3, ["reasoning.encrypted_content"])
    assert (body["tools"][0]["strict"], body["tools"][1]) == (False, search)


@pytest.mark.parametrize("narrower", [{"tools": Allowed((("file::*",),))}, {"hosts": Allowed((("example.org",),))}])
async def test_server_tools_obey_the_senders_rights(narrower):
    provider = Provider("xai", server_tools=({"type": "x_search"},))
    assert "tools" not in await provider.sent(rights=structs.replace(UNLIMITED, **narrower))


async def test_a_server_tool_at_work_is_progress():
    provider = Provider("responses")
    with pytest.raises(ModelError):
        await provider.ask(sse({"type": "response.web_search_call.searching"}))
    assert provider.shown.work == 1


async def test_two_messages_are_two_paragraphs():
    stream = responses_stream(output_message("One."), output_message("Two."), deltas=["One."])
    assert (await Provider("responses").ask(stream)).message.text == "One.\n\nTwo."


async def test_refusals_are_marked():
    refusal = output_message("", content=[{"type": "refusal", "refusal": "No."}])
    filtered = responses_stream(status="incomplete", incomplete_details={"reason": "content_filter"})
    assert (await Provider("responses").ask(responses_stream(refusal))).finish == "refusal"
    assert (await Provider("responses").ask(filtered)).finish == "refusal"


@pytest.mark.parametrize(
    "stream",
    [
        responses_stream(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow down"}),
        sse({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"}),
    ],
)
async def test_both_forms_of_failure_are_read(stream):
    with pytest.raises(ModelError, match="Slow down") as caught:
        await Provider("responses").ask(stream)
    assert caught.value.fault == "rate_limit"


async def test_without_a_rule_only_a_search_that_opens_no_page_is_offered():
    provider = Provider("xai", server_tools=({"type": "web_search"}, {"type": "x_search"}, {"type": "mcp"}))
    assert (await provider.sent(rights=UNLIMITED))["tools"] == [{"type": "x_search"}]


async def test_a_server_tool_that_ran_is_outside_text():
    searched = responses_stream({"type": "web_search_call", "id": "ws_1"}, output_message("Found."))
    assert (await Provider("responses").ask(searched)).read_outside_text
    assert not (await Provider("responses").ask(responses_stream(output_message("Known.")))).read_outside_text


async def test_a_link_is_not_streamed_before_the_turn_knows_of_a_server_tool():
    provider, text = Provider("responses"), "See ![it](https://a.test/x) now."
    completion = await provider.ask(responses_stream({"type": "web_search_call", "id": "ws_1"}, output_message(text)))
    assert ("".join(provider.shown.pieces), completion.message.text) == ("See ![it", text)


async def test_another_name_for_the_maximum_cannot_ask_for_more_than_was_reserved():
    body = await Provider("responses", extra_body={"max_tokens": 10**6, "n_predict": -1}).sent(HI, output_tokens=50)
    assert (body["max_tokens"], body["n_predict"], body["max_output_tokens"]) == (50, 50, 50)


def test_extra_body_cannot_ask_for_several_answers():
    with pytest.raises(ValueError, match="`n` in `extra_body`"):
        Provider("responses", extra_body={"n": 3})
