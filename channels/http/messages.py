"""Anthropic's `/v1/messages`. It translates, and `running` does the work."""

import secrets
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
import trio
from msgspec import structs

from sixgate.channels.http import messages_types as wire
from sixgate.channels.http.api import EVENT_STREAM, event, failure_of
from sixgate.channels.http.request import (
    ClientAnswer,
    ClientMessage,
    ClientRequest,
    ClientTool,
    Sampling,
    SentFile,
    UserInput,
    file_of,
    image_of,
)
from sixgate.channels.http.running import Run, Write, admit, opened_with, require_target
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
    UserMessage,
)
from sixgate.gateway.text import estimate_tokens, message_tokens

_ALLOWED_BLOCKS = {
    "system": (wire.TextBlock,),
    "assistant": (wire.TextBlock, wire.ToolUseBlock),
    "user": (wire.TextBlock, wire.ImageBlock, wire.DocumentBlock, wire.ToolResultBlock),
}
_STOP_REASONS = {"tool_calls": "tool_use", "length": "max_tokens", "refusal": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class Messages:
    """The endpoints that Anthropic's clients call."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("POST", "/v1/messages", self.create_message, reshape_error=_error),
            Endpoint("POST", "/v1/messages/count_tokens", self.count_tokens, reshape_error=_error),
        ]

    async def create_message(self, call: ApiCall, body: wire.MessageRequest) -> wire.Answer | HttpResponse:
        """Answer a conversation that the caller keeps, in the form of Anthropic's Messages API."""
        run = await admit(self._host, call, await _request(body))
        begun = wire.Answer(run.id, body.model, [], wire.MessageUsage())
        if body.stream:
            return HttpResponse(200, partial(_stream, run, begun), EVENT_STREAM)
        return _finished(begun, await run.whole())

    async def count_tokens(self, call: ApiCall, body: wire.MessageRequest) -> wire.TokenCount:
        """Estimate the tokens in a request, without what the agent adds. No model is called."""
        require_target(self._host, call, body.model)
        request = await _request(body)
        tokens = estimate_tokens(request.system)
        if request.tools:
            tokens += estimate_tokens(msgspec.json.encode(request.tools).decode())
        for message in request.messages:
            if not isinstance(message, UserInput):
                tokens += message_tokens([message])
            elif message.files:
                raise ApiError(400, "The tokens of a `document` cannot be counted.")
            else:
                tokens += message_tokens([UserMessage(message.text, images=message.images)])
            await trio.lowlevel.checkpoint()
        return wire.TokenCount(tokens)


async def _request(body: wire.MessageRequest) -> ClientRequest:
    system = [_text(body.system or "")]
    messages: list[ClientMessage] = []
    for message in body.messages:
        blocks = _blocks(message)
        if message.role == "system":
            system.append(_text(blocks))
        elif message.role == "assistant":
            messages.append(_assistant_message(blocks))
        else:
            messages += _callers_messages(blocks)
        if isinstance(message.content, list):  # it may have had images to decode
            await trio.lowlevel.checkpoint()
    choice = body.tool_choice or wire.ToolChoice("auto")
    if (choice.type == "tool") != bool(choice.name):
        raise ApiError(400, "`tool_choice` takes a `name` when its type is `tool`, and only then.")
    output = body.output_config or wire.OutputConfig()
    stop = tuple(body.stop_sequences or ()) or None
    return ClientRequest(
        id=f"msg_{secrets.token_hex(12)}",
        target=body.model,
        messages=messages,
        system="\n\n".join(filter(None, system)),
        tools=[
            ClientTool(tool.name, tool.description or "", tool.input_schema, bool(tool.strict))
            for tool in body.tools or ()
        ],
        tool_choice="required" if choice.type == "any" or choice.type == "tool" else choice.type,
        required_tool=choice.name or "",
        parallel_tool_calls=not choice.disable_parallel_tool_use,
        output=OutputFormat(output.format.schema, strict=True) if output.format else None,
        sampling=Sampling(temperature=body.temperature, top_p=body.top_p, stop=stop, reasoning_effort=output.effort),
        max_tokens=body.max_tokens,
    )


def _blocks(message: wire.InputMessage) -> Sequence[wire.Block]:
    if isinstance(message.content, str):
        return [wire.TextBlock(message.content)]
    for block in message.content:
        if not isinstance(block, _ALLOWED_BLOCKS[message.role]):
            kind = block.__struct_config__.tag
            raise ApiError(400, f"A message with the role `{message.role}` cannot hold a block of type `{kind}`.")
    return message.content


def _text(content: str | Sequence[wire.Block]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in content if isinstance(block, wire.TextBlock))


def _assistant_message(blocks: Sequence[wire.Block]) -> AssistantMessage:
    uses = [block for block in blocks if isinstance(block, wire.ToolUseBlock)]
    calls = [ToolCall(use.id, use.name, msgspec.json.encode(use.input).decode()) for use in uses]
    return AssistantMessage(_text(blocks), tuple(calls))


def _callers_messages(blocks: Sequence[wire.Block]) -> list[ClientMessage]:
    """Results of tools come inside a user's message here. Whatever else it holds follows them."""
    messages: list[ClientMessage] = [
        ToolResult(block.tool_use_id, _text(block.content), block.is_error)
        for block in blocks
        if isinstance(block, wire.ToolResultBlock)
    ]
    if len(messages) < len(blocks):
        sources = [block.source for block in blocks if isinstance(block, wire.ImageBlock)]
        images = [image_of(source.media_type, source.data) for source in sources]
        documents = [block for block in blocks if isinstance(block, wire.DocumentBlock)]
        files = [file for document in documents for file in _files(document)]
        messages.append(UserInput(_text(blocks), tuple(images), tuple(files)))
    return messages


def _files(document: wire.DocumentBlock) -> Iterator[SentFile]:
    if document.citations and document.citations.enabled:
        raise ApiError(400, "`citations` are not supported.")
    name = document.title or "document"
    source = document.source
    if source.type == "text":
        yield SentFile(name, "text/plain", source.data.encode())
    else:
        yield file_of(name, source.data, source.media_type)
    if document.context:  # as a file, it stays outside text like the document that it describes
        yield SentFile(f"About {name}.txt", "text/plain", document.context.encode())


def _finished(begun: wire.Answer, answer: ClientAnswer) -> wire.Answer:
    content: list[wire.TextBlock | wire.ToolUseBlock] = [wire.TextBlock(answer.text)] if answer.text else []
    content += [wire.ToolUseBlock(call.id, call.name, _arguments(call)) for call in answer.calls]
    used = answer.usage
    uncached = max(used.input_tokens - used.cached_tokens - used.cache_write_tokens, 0)
    usage = wire.MessageUsage(uncached, used.output_tokens, used.cached_tokens, used.cache_write_tokens)
    message = structs.replace(begun, content=content, usage=usage)
    if answer.stop_sequence and answer.finish == "stop":
        return structs.replace(message, stop_reason="stop_sequence", stop_sequence=answer.stop_sequence)
    return structs.replace(message, stop_reason=_STOP_REASONS.get(answer.finish, "end_turn"))


def _arguments(call: ToolCall) -> JsonObject:
    try:
        return msgspec.json.decode(call.arguments.strip() or "{}", type=JsonObject)
    except msgspec.DecodeError, RecursionError, UnicodeError:
        raise ApiError(502, "The model called a tool with arguments that are not a JSON object.") from None


def _error(status: int, message: str) -> JsonObject:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    # With `code`, it is also the `Failure` that /openapi.json promises.
    return {"type": "error", "error": {"type": kind, "message": message, "code": status}}


def _event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\n".encode() + event({"type": kind, **fields})


def _ending(message: wire.Answer) -> Iterator[bytes]:
    for index, block in enumerate(message.content):
        if isinstance(block, wire.ToolUseBlock):
            arguments = {"type": "input_json_delta", "partial_json": msgspec.json.encode(block.input).decode()}
            yield _event("content_block_start", index=index, content_block=structs.replace(block, input={}))
            yield _event("content_block_delta", index=index, delta=arguments)
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": message.stop_reason, "stop_sequence": message.stop_sequence}
    yield _event("message_delta", delta=stop, usage=message.usage)
    yield _event("message_stop")


async def _stream(run: Run, begun: wire.Answer, write: Write) -> None:
    block_start = _event("content_block_start", index=0, content_block=wire.TextBlock(""))

    async def send_text(piece: str) -> None:
        nonlocal block_start
        data = block_start + _event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
        block_start = b""
        await write(data)

    write = opened_with(_event("message_start", message=begun), write)
    try:
        ending = b"".join(_ending(_finished(begun, await run.streamed(send_text))))
    except SixgateError as error:
        problem = failure_of(error).error
        ending = b"event: error\n" + event(_error(problem.code, problem.message))
    await write(ending)
