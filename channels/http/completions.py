"""`/v1/chat/completions` and `/v1/models`, with agents as models. It translates, and `running` does the work."""

import secrets
from functools import partial

import trio

from sixgate.channels.http import openai_types as wire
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
from sixgate.channels.http.running import Run, Write, admit, require_target
from sixgate.gateway import (
    ApiCall,
    ApiError,
    AssistantMessage,
    Endpoint,
    Host,
    HttpResponse,
    JsonObject,
    OutputFormat,
    SixgateError,
    ToolCall,
    ToolResult,
)

_SYSTEM_ROLES = ("system", "developer")


class Completions:
    """The endpoints that OpenAI's chat clients call."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("GET", "/v1/models", self.list_models),
            Endpoint("GET", "/v1/models/{id}", self.get_model),
            Endpoint("POST", "/v1/chat/completions", self.complete),
        ]

    async def list_models(self, call: ApiCall) -> wire.ModelList:
        """The agents, workflows and teams that the caller may use."""
        targets = self._host.turns.targets(call.rights)
        return wire.ModelList([wire.ModelEntry(id, about, display_name=id) for id, about in targets.items()])

    async def get_model(self, call: ApiCall, id: str) -> wire.ModelEntry:
        """One agent, workflow or team that the caller may use."""
        require_target(self._host, call, id)
        return wire.ModelEntry(id, self._host.turns.targets(call.rights).get(id, ""), display_name=id)

    async def complete(self, call: ApiCall, body: wire.ChatRequest) -> wire.ChatCompletion | HttpResponse:
        """Answer a conversation that the caller keeps."""
        run = await admit(self._host, call, await _request(body))
        if body.stream:
            return HttpResponse(200, partial(_stream, run, body), EVENT_STREAM)
        answer = await run.whole()
        choice = wire.Choice(wire.Said("assistant", answer.text or None, _calls(answer)), _finish(answer))
        return wire.ChatCompletion(run.id, run.created, body.model, [choice], _usage(answer))


async def _stream(run: Run, body: wire.ChatRequest, write: Write) -> None:
    frame: JsonObject = {"id": run.id, "object": "chat.completion.chunk", "created": run.created, "model": body.model}
    role = {"role": "assistant"}

    def chunk(delta: JsonObject, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta | role, "finish_reason": finish}
        role.clear()  # only the first chunk names it
        return event(frame | {"choices": [choice]})

    try:
        answer = await run.streamed(lambda text: write(chunk({"content": text})))
        ending = chunk({"tool_calls": _calls(answer)}) if answer.calls else b""
        ending += chunk({}, _finish(answer))
        if body.stream_options and body.stream_options.include_usage:
            ending += event(frame | {"choices": [], "usage": _usage(answer)})
    except SixgateError as error:
        ending = event(failure_of(error))
    await write(ending + b"data: [DONE]\n\n")


async def _request(body: wire.ChatRequest) -> ClientRequest:
    for name, reason in wire.UNSUPPORTED.items():
        if getattr(body, name):
            raise ApiError(400, f"`{name}` is not supported: {reason}.")
    messages = []
    for message in body.messages:
        if message.role not in _SYSTEM_ROLES:
            messages.append(_message(message))
        if isinstance(message.content, list):  # it may have had images or files to decode
            await trio.lowlevel.checkpoint()
    stop = tuple([body.stop] if isinstance(body.stop, str) else body.stop or ())
    sampling = Sampling(
        temperature=body.temperature,
        top_p=body.top_p,
        stop=stop or None,
        seed=body.seed,
        frequency_penalty=body.frequency_penalty,
        presence_penalty=body.presence_penalty,
        reasoning_effort=body.reasoning_effort,
    )
    choice = body.tool_choice or "auto"
    return ClientRequest(
        id=f"chatcmpl-{secrets.token_hex(12)}",
        target=body.model,
        messages=messages,
        system="\n\n".join(each.text for each in body.messages if each.role in _SYSTEM_ROLES),
        tools=[_tool(each.function) for each in body.tools or ()],
        tool_choice="required" if isinstance(choice, wire.NamedChoice) else choice,
        required_tool=choice.function.name if isinstance(choice, wire.NamedChoice) else "",
        parallel_tool_calls=body.parallel_tool_calls is not False,
        output=_output(body),
        sampling=sampling,
        max_tokens=body.max_completion_tokens or body.max_tokens,
    )


def _message(message: wire.ChatMessage) -> ClientMessage:
    if message.role == "tool":
        return ToolResult(message.tool_call_id, message.text)
    if message.role == "assistant":
        calls = (ToolCall(each.id, each.function.name, each.function.arguments) for each in message.tool_calls or ())
        return AssistantMessage(message.text, tuple(calls))
    parts = message.content if isinstance(message.content, list) else ()
    images = tuple(image_of_url(part.image_url.url) for part in parts if isinstance(part, wire.ImagePart))
    sent = (part.file for part in parts if isinstance(part, wire.FilePart))
    return UserInput(message.text, images, tuple(file_of(each.filename or "file", each.file_data) for each in sent))


def _tool(function: wire.Function) -> ClientTool:
    return ClientTool(function.name, function.description or "", function.parameters, bool(function.strict))


def _output(body: wire.ChatRequest) -> OutputFormat | None:
    match body.response_format:
        case wire.SchemaFormat(wanted):
            schema = wanted.schema
            if wanted.description:  # every provider shows the model a schema's own description
                schema = {"description": wanted.description} | (schema or {"type": "object"})
            return OutputFormat(schema, wanted.name, strict=bool(wanted.strict))
        case wire.ObjectFormat():
            return OutputFormat()
        case _:
            return None


def _calls(answer: ClientAnswer) -> list[wire.ChatCall] | None:
    calls = [
        wire.ChatCall(index=index, id=call.id, function=wire.FunctionCall(call.name, call.arguments))
        for index, call in enumerate(answer.calls)
    ]
    return calls or None


def _finish(answer: ClientAnswer) -> str:
    return "content_filter" if answer.finish == "refusal" else answer.finish


def _usage(answer: ClientAnswer) -> wire.ChatUsage:
    return wire.ChatUsage(answer.usage.input_tokens, answer.usage.output_tokens, answer.usage.total)
