"""OpenAI's Responses API and Anthropic's Messages API, through their own clients. The tests share one daemon."""

import base64
import json

import pytest
from aiohttp import web
from pydantic import BaseModel

from tests.daemon import running_daemon
from tests.standins.model import FILLER, reply

KEY = "ops-key-0123456789"
SPENT_KEY = "spent-key-0123456789"
SETTINGS = f"""
http.keys = {{ ops = '{KEY}', spent = '{SPENT_KEY}' }}
permissions.owners = ['http:ops', 'http:spent']
permissions.people.'http:spent'.tokens_per_hour = 1
models.'rig/rig'.vision = true
"""
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
NOTE = base64.b64encode(b"The gate is green.").decode()
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"type": "function", "name": "weather", "parameters": SCHEMA}
TOOL = {"name": "weather", "input_schema": SCHEMA}
seen = []
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


class Place(BaseModel):
    city: str


async def script(request, body):
    seen.append(body)
    last = body["messages"][-1]
    if last["role"] == "tool":
        return reply(body, ["It is ", last["content"]])
    if "Weather?" in str(last["content"]):
        return reply(body, ["Looking."], [("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})])
    if "Where?" in str(last["content"]):
        return reply(body, ['{"city":', '"Oslo"}'])
    if "Count." in str(last["content"]):  # as vLLM answers
        choice = {"index": 0, "delta": {"content": "1 2 "}, "finish_reason": "stop", "stop_reason": "3"}
        return web.Response(
            text=f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
        )
    if "Think." in str(last["content"]):
        choice = {"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 9, "completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 25}}
        chunk = json.dumps({"choices": [choice], "usage": usage})
        return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
    if "Fail." in str(last["content"]):
        return web.json_response({"error": {"message": "No."}}, status=400)
    return None


@pytest.fixture(scope="module")
def daemon():
    with running_daemon(SETTINGS, script) as daemon:
        yield daemon
        assert "Traceback" not in daemon.stage.log()


@pytest.fixture
def responses(daemon):
    import openai

    http_client = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{daemon.url}/v1", api_key=KEY, http_client=http_client, max_retries=0) as client:
        yield client.responses


@pytest.fixture
def claude(daemon):
    import anthropic

    http_client = anthropic.DefaultHttpxClient(trust_env=False)
    with anthropic.Anthropic(base_url=daemon.url, api_key=KEY, http_client=http_client, max_retries=0) as client:
        yield client


def respond(responses, input, streamed=False, **fields):
    if not streamed:
        return responses.create(model="default", input=input, **fields)
    with responses.stream(model="default", input=input, **fields) as stream:
        return stream.get_final_response()


def user(content):
    return [{"role": "user", "content": content}]


def message(claude, messages, streamed=False, **fields):
    fields |= {"model": "default", "max_tokens": 100, "messages": messages}
    if not streamed:
        return claude.messages.create(**fields)
    with claude.messages.stream(**fields) as stream:
        return stream.get_final_message()


@both_ways
def test_a_response_has_the_text_and_its_usage(responses, streamed):
    response = respond(responses, "Hi", streamed, instructions="Be brief.")
    assert (response.output_text, response.status, response.usage.output_tokens) == (FILLER, "completed", 20)
    assert "Be brief." in seen[-1]["messages"][0]["content"]


def test_a_responses_events_are_numbered_and_valid_for_the_client(responses):
    events = list(responses.create(model="default", input="Weather?", tools=[FUNCTION], stream=True))
    for each in events:
        type(each).model_validate(each.to_dict())
    assert [each.sequence_number for each in events] == list(range(len(events)))
    assert "".join(each.delta for each in events if each.type == "response.output_text.delta") == "Looking."


@both_ways
def test_a_responses_calls_come_back_with_their_results(responses, streamed):
    output = respond(responses, "Weather?", streamed, tools=[FUNCTION]).output
    assert [json.loads(call.arguments)["city"] for call in output[1:]] == ["Oslo", "Rome"]
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "cold"} for call in output[1:]]
    answer = respond(responses, [*user("Weather?"), *output, *results], streamed, tools=[FUNCTION])
    assert answer.output_text == "It is cold"
    assert [each["role"] for each in seen[-1]["messages"][-4:]] == ["user", "assistant", "tool", "tool"]


def test_a_response_takes_an_image(responses):
    respond(responses, user([{"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}]))
    assert PIXEL in json.dumps(seen[-1])


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"store": True}, "store"),
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"input": user([{"type": "input_file", "file_id": "file_1"}])}, "file_id"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
    ],
)
def test_what_a_response_cannot_have_is_refused_by_name(responses, fields, name):
    import openai

    with pytest.raises(openai.BadRequestError, match=name):
        respond(responses, **{"input": "Hi"} | fields)


def test_a_responses_stream_raises_when_the_model_fails(responses):
    import openai

    with pytest.raises(openai.APIError):
        list(responses.create(model="default", input="Fail.", stream=True))


@both_ways
def test_a_message_has_the_text_and_its_usage(claude, streamed):
    answer = message(claude, user("Hi"), streamed, system=[{"type": "text", "text": "Be brief."}])
    assert (answer.content[0].text, answer.stop_reason, answer.usage.output_tokens) == (FILLER, "end_turn", 20)
    assert "Be brief." in seen[-1]["messages"][0]["content"]


@both_ways
def test_a_messages_calls_come_back_with_their_results(claude, streamed):
    first = message(claude, user("Weather?"), streamed, tools=[TOOL])
    assert (first.stop_reason, [use.input["city"] for use in first.content[1:]]) == ("tool_use", ["Oslo", "Rome"])
    results = [{"type": "tool_result", "tool_use_id": use.id, "content": "cold"} for use in first.content[1:]]
    messages = [*user("Weather?"), {"role": "assistant", "content": first.content}, *user(results)]
    assert message(claude, messages, streamed, tools=[TOOL]).content[0].text == "It is cold"


@both_ways
@pytest.mark.parametrize(("given", "ending"), [("3", ("stop_sequence", "3")), ("9", ("end_turn", None))])
def test_a_message_names_the_stop_sequence_that_ended_it(claude, streamed, given, ending):
    answer = message(claude, user("Count."), streamed, stop_sequences=[given])
    assert (answer.stop_reason, answer.stop_sequence) == ending


def test_a_message_takes_an_image(claude):
    message(claude, user([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}]))
    assert PIXEL in json.dumps(seen[-1])


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search_20250305"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "thinking"),
        ({"container": "container_1"}, "container"),
        ({"messages": user([{"type": "tool_use", "id": "1", "name": "weather", "input": {}}])}, "tool_use"),
    ],
)
def test_what_a_message_cannot_have_is_refused_by_name(claude, fields, name):
    import anthropic

    with pytest.raises(anthropic.BadRequestError, match=name):
        message(claude, **{"messages": user("Hi")} | fields)


def test_a_wrong_key_gets_anthropics_error(claude):
    import anthropic

    with pytest.raises(anthropic.AuthenticationError) as caught:
        message(claude.with_options(api_key="wrong"), user("Hi"))
    assert (caught.value.body["type"], caught.value.body["error"]["type"]) == ("error", "authentication_error")


def test_a_messages_stream_raises_when_the_model_fails(claude):
    import anthropic

    with pytest.raises(anthropic.APIStatusError, match="invalid_request_error"):
        message(claude, user("Fail."), streamed=True)


def test_tokens_are_counted_without_a_model(claude):
    seen.clear()
    count = claude.messages.count_tokens(model="default", messages=user("word " * 1000))
    assert 900 < count.input_tokens < 2000
    assert not seen


def test_a_response_is_parsed_by_its_schema(responses):
    assert responses.parse(model="default", input="Where?", text_format=Place).output_parsed == Place(city="Oslo")
    assert "Place" in json.dumps(seen[-1])


def test_a_message_is_parsed_by_its_schema(claude):
    answer = claude.messages.parse(model="default", max_tokens=100, messages=user("Where?"), output_format=Place)
    assert answer.parsed_output == Place(city="Oslo")
    assert "Place" in json.dumps(seen[-1])


def test_a_response_can_require_a_tool(responses):
    respond(responses, "Weather?", tools=[FUNCTION], tool_choice={"type": "function", "name": "weather"})
    assert seen[-1]["tool_choice"]["function"]["name"] == "weather"


def test_a_message_can_require_a_tool(claude):
    message(claude, user("Weather?"), tools=[TOOL], tool_choice={"type": "tool", "name": "weather"})
    assert seen[-1]["tool_choice"]["function"]["name"] == "weather"


def test_a_response_takes_a_file(responses):
    respond(responses, user([{"type": "input_file", "filename": "note.txt", "file_data": NOTE}]))
    assert "The gate is green." in json.dumps(seen[-1])


def test_a_message_takes_a_document_and_its_context(claude):
    source = {"type": "text", "media_type": "text/plain", "data": "The gate is green."}
    message(claude, user([{"type": "document", "source": source, "context": "From May."}]))
    assert "The gate is green." in json.dumps(seen[-1])
    assert "From May." in json.dumps(seen[-1])


def test_the_effort_of_reasoning_reaches_the_model(responses, claude):
    respond(responses, "Hi", reasoning={"effort": "low"})
    message(claude, user("Hi"), output_config={"effort": "high"})
    assert [body["reasoning_effort"] for body in seen[-2:]] == ["low", "high"]


def test_anthropics_client_lists_the_agents(claude):
    assert [(model.type, model.display_name) for model in claude.models.list()] == [("model", "default")]


def test_a_response_takes_the_verbosity_hint(responses):
    assert respond(responses, "Hi", text={"verbosity": "low"}).output_text == FILLER


def test_a_stream_over_budget_is_a_rate_limit_error_to_anthropics_client(claude):
    import anthropic

    spent = claude.with_options(api_key=SPENT_KEY)
    with pytest.raises(anthropic.RateLimitError, match="budget") as raised:
        spent.messages.create(model="default", max_tokens=100, messages=user("Hi"), stream=True)
    assert raised.value.body["error"]["type"] == "rate_limit_error"


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_a_stream_over_budget_is_a_rate_limit_error_to_openais_client(daemon, api):
    import openai

    http_client = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(
        base_url=f"{daemon.url}/v1", api_key=SPENT_KEY, http_client=http_client, max_retries=0
    ) as client:
        create = client.responses.create if api == "responses" else client.chat.completions.create
        fields = {"input" if api == "responses" else "messages": user("Hi")}
        with pytest.raises(openai.RateLimitError, match="budget"):
            create(model="default", stream=True, **fields)


@both_ways
def test_reasoning_tokens_are_those_that_the_provider_counted(responses, streamed):
    usage = respond(responses, "Think.", streamed).usage
    assert (usage.output_tokens, usage.output_tokens_details.reasoning_tokens) == (30, 25)
