"""OpenAI's `/v1/responses`. It translates, and `running` does the work."""

import itertools
import secrets
from collections.abc import Iterable, Iterator
from functools import partial

import trio
from msgspec import structs

from sixgate.channels.http import responses_types as wire
from sixgate.channels.http.api import EVENT_STREAM, event, failure_of
from sixgate.channels.http.request import (
    ClientAnswer,
    ClientMessage,
    ClientRequest,
    ClientTool,
    Sampling,
    UserInput,
    file_of,
    image_of_url,
)
from sixgate.channels.http.running import Run, Write, admit, opened_with
from sixgate.gateway import (
    ApiCall,
    ApiError,
    AssistantMessage,
    Endpoint,
    Host,
    HttpResponse,
    OutputFormat,
    SixgateError,
    ToolCall,
    ToolResult,
)

_NEED_STORAGE = ("previous_response_id", "conversation", "store", "background")
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}


class Responses:
    """The endpoint that clients of OpenAI's Responses API call."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def endpoints(self) -> list[Endpoint]:
        return [Endpoint("POST", "/v1/responses", self.create_response)]

    async def create_response(self, call: ApiCall, body: wire.ResponseRequest) -> wire.Response | HttpResponse:
        """Answer a conversation that the caller keeps, in the form of OpenAI's Responses API."""
        request = await _request(body)
        run = await admit(self._host, call, request)
        begun = wire.Response(
            id=run.id,
            created_at=run.created,
            model=body.model,
            tools=body.tools or [],
            tool_choice=body.tool_choice or "auto",
            parallel_tool_calls=request.parallel_tool_calls,
            metadata=body.metadata or {},
        )
        if body.stream:
            return HttpResponse(200, partial(_stream, run, begun), EVENT_STREAM)
        return _finished(begun, await run.whole())


async def _request(body: wire.ResponseRequest) -> ClientRequest:
    for name in _NEED_STORAGE:
        if getattr(body, name):
            advice = "Leave it out, and send the whole conversation as `input`."
            raise ApiError(400, f"`{name}` is not supported, since responses are not stored. {advice}")
    items = [wire.InputItem(role="user", content=body.input)] if isinstance(body.input, str) else body.input
    system = [body.instructions or ""]
    messages: list[ClientMessage] = []
    # What a model wrote and the calls that it made are separate items here, but one message to a provider.
    for is_models, group in itertools.groupby(items, _is_from_model):
        if is_models:
            messages.append(_assistant_message(list(group)))
            continue
        for item in group:
            if item.role in ("system", "developer"):
                system.append(_only_text(item.content, f"A {item.role} message"))
            else:
                messages.append(_callers_message(item))
            if isinstance(item.content, list):  # it may have had images to decode
                await trio.lowlevel.checkpoint()
    choice = body.tool_choice or "auto"
    effort = body.reasoning.effort if body.reasoning else None
    return ClientRequest(
        id=f"resp_{secrets.token_hex(12)}",
        target=body.model,
        messages=messages,
        system="\n\n".join(filter(None, system)),
        tools=[
            ClientTool(tool.name, tool.description or "", tool.parameters, bool(tool.strict))
            for tool in body.tools or ()
        ],
        tool_choice="required" if isinstance(choice, wire.NamedFunction) else choice,
        required_tool=choice.name if isinstance(choice, wire.NamedFunction) else "",
        parallel_tool_calls=body.parallel_tool_calls is not False,
        output=_format(body.text),
        sampling=Sampling(temperature=body.temperature, top_p=body.top_p, reasoning_effort=effort),
        max_tokens=body.max_output_tokens,
    )


def _is_from_model(item: wire.InputItem) -> bool:
    return item.type == "function_call" or item.role == "assistant"


def _assistant_message(items: Iterable[wire.InputItem]) -> AssistantMessage:
    texts = []
    calls = []
    for item in items:
        if item.type != "function_call":
            texts.append(_only_text(item.content, "An assistant message"))
        elif item.call_id and item.name:
            calls.append(ToolCall(item.call_id, item.name, item.arguments))
        else:
            raise ApiError(400, "A `function_call` needs a `call_id` and a `name`.")
    return AssistantMessage("\n\n".join(texts), tuple(calls))


def _callers_message(item: wire.InputItem) -> UserInput | ToolResult:
    if item.type == "function_call_output":
        if not item.call_id:
            raise ApiError(400, "A `function_call_output` needs a `call_id`.")
        return ToolResult(item.call_id, _only_text(item.output, "A `function_call_output`"))
    if item.role is None:
        raise ApiError(400, "A message in `input` needs a `role`.")
    parts = item.content if isinstance(item.content, list) else []
    images = [image_of_url(part.image_url or "") for part in parts if isinstance(part, wire.InputImage)]
    files = [file_of(part.filename or "file", part.file_data) for part in parts if isinstance(part, wire.InputFile)]
    return UserInput(_text(item.content), tuple(images), tuple(files))


def _text(content: wire.Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.text for part in content if isinstance(part, wire.InputText | wire.OutputText))


def _only_text(content: wire.Content, holder: str) -> str:
    if isinstance(content, list) and any(isinstance(part, wire.InputImage | wire.InputFile) for part in content):
        raise ApiError(400, f"{holder} cannot hold an `input_image` or `input_file`. Send it in a user's message.")
    return _text(content)


def _format(options: wire.TextOptions | None) -> OutputFormat | None:
    match options.format if options else None:
        case wire.SchemaFormat(name=name, schema=schema, description=description, strict=strict):
            described = {"description": description} | schema if description else schema
            return OutputFormat(described, name, strict=bool(strict))
        case wire.ObjectFormat():
            return OutputFormat()
    return None


def _message_id(response: wire.Response) -> str:
    return response.id.replace("resp_", "msg_")


def _finished(begun: wire.Response, answer: ClientAnswer) -> wire.Response:
    reason = _INCOMPLETE.get(answer.finish)
    status = "incomplete" if reason else "completed"
    output: list[wire.OutputMessage | wire.OutputCall] = []
    if answer.text:
        output.append(wire.OutputMessage(_message_id(begun), status, [wire.OutputText(answer.text)]))
    output += [wire.OutputCall(f"fc_{call.id}", status, call.id, call.name, call.arguments) for call in answer.calls]
    used = answer.usage
    cache = wire.InputDetails(used.cached_tokens, used.cache_write_tokens)
    reasoning = wire.OutputDetails(used.reasoning_tokens)
    usage = wire.ResponseUsage(used.input_tokens, used.output_tokens, used.total, cache, reasoning)
    details = wire.Incomplete(reason) if reason else None
    return structs.replace(begun, status=status, output=output, usage=usage, incomplete_details=details)


class _Events:
    """Encodes the numbered events of one stream."""

    def __init__(self, begun: wire.Response) -> None:
        self._begun = begun
        self._numbers = itertools.count()
        self._message_id = _message_id(begun)
        self._text_has_begun = False

    def opening(self) -> bytes:
        return self._event("created", response=self._begun) + self._event("in_progress", response=self._begun)

    def text(self, piece: str) -> bytes:
        data = b""
        if not self._text_has_begun:
            self._text_has_begun = True
            message = wire.OutputMessage(self._message_id, "in_progress", [])
            data += self._event("output_item.added", output_index=0, item=message)
            data += self._text_event("content_part.added", part=wire.OutputText(""))
        return data + self._text_event("output_text.delta", delta=piece, logprobs=[])

    def ending(self, response: wire.Response) -> Iterator[bytes]:
        for index, item in enumerate(response.output):
            if isinstance(item, wire.OutputMessage):
                yield self._text_event("output_text.done", text=item.content[0].text, logprobs=[])
                yield self._text_event("content_part.done", part=item.content[0])
            else:
                empty = structs.replace(item, status="in_progress", arguments="")
                call_event = partial(self._event, item_id=item.id, output_index=index)
                yield self._event("output_item.added", output_index=index, item=empty)
                yield call_event("function_call_arguments.delta", delta=item.arguments)
                yield call_event("function_call_arguments.done", name=item.name, arguments=item.arguments)
            yield self._event("output_item.done", output_index=index, item=item)
        yield self._event(response.status, response=response)

    def failure(self, error: SixgateError) -> bytes:
        problem = failure_of(error).error
        code = {429: "rate_limit_exceeded", 400: "invalid_prompt"}.get(problem.code, "server_error")
        failed = structs.replace(self._begun, status="failed", error=wire.ResponseError(code, problem.message))
        # OpenAI's client raises only for an event with `error`, and would otherwise pass half a text for the whole.
        return self._event("failed", response=failed, error=problem)

    def _text_event(self, kind: str, **fields: object) -> bytes:
        return self._event(kind, item_id=self._message_id, output_index=0, content_index=0, **fields)

    def _event(self, kind: str, **fields: object) -> bytes:
        name = f"response.{kind}"
        return f"event: {name}\n".encode() + event({"type": name, "sequence_number": next(self._numbers), **fields})


async def _stream(run: Run, begun: wire.Response, write: Write) -> None:
    events = _Events(begun)
    write = opened_with(events.opening(), write)
    try:
        answer = await run.streamed(lambda piece: write(events.text(piece)))
        ending = b"".join(events.ending(_finished(begun, answer)))
    except SixgateError as error:
        ending = events.failure(error)
    await write(ending)
