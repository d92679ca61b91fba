"""Encodes Chat Completions requests."""

import functools

import msgspec

from sixgate.gateway import AssistantMessage, Message, ModelRequest, Tool, UserMessage
from sixgate.plugins.providers.base import HttpTransport, Json, sampling
from sixgate.plugins.providers.chat.quirks import QUIRKS
from sixgate.plugins.providers.chat.reader import ChatReader
from sixgate.plugins.providers.demands import named_schema, seed_and_penalties
from sixgate.plugins.providers.names import is_openai_reasoner
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.transcript import Transcript
lazy from sixgate.plugins.providers.images import data_url


class ChatTransport(HttpTransport):
    path = "/chat/completions"

    async def _body(self, transcript: Transcript, reply: PartialCompletion) -> Json:
        request = transcript.request
        messages = [_message(transcript, position, message) for position, message in enumerate(request.messages)]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        reasoner = is_openai_reasoner(request.model.name)
        newer = reasoner or self._preset.name in ("openai", "azure")
        body = {
            "model": request.model.name,
            "messages": messages,
            "max_completion_tokens" if newer else "max_tokens": request.output_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            **sampling(request),
            **seed_and_penalties(request),
        }
        if reasoner:
            reply.stop_at(request.inference.stop)
        elif request.inference.stop:
            body["stop"] = request.inference.stop
        if request.inference.reasoning_effort:
            body["reasoning_effort"] = request.inference.reasoning_effort
        if request.tools:
            body |= self._tool_fields(request)
        if request.output_format and request.output_format.schema is None:
            body["response_format"] = {"type": "json_object"}
        elif request.output_format:
            body["response_format"] = {"type": "json_schema", "json_schema": named_schema(request)}
        for adapt in QUIRKS.get(self._preset.name, ()):
            adapt(body)
        return body

    def _takes_output_format(self, request: ModelRequest) -> bool:
        """DeepSeek has only the format without a schema."""
        if self._preset.name == "deepseek" and request.output_format and request.output_format.schema is not None:
            return False
        return super()._takes_output_format(request)

    def _tool_fields(self, request: ModelRequest) -> Json:
        fields: Json = {"tools": list(map(_tool, request.tools))}
        choice = request.tool_choice
        if not request.may_call_tools:
            fields["tool_choice"] = "none"
        elif choice and choice.name and self._preset.name not in ("llamacpp", "lmstudio"):
            fields["tool_choice"] = {"type": "function", "function": {"name": choice.name}}
        elif choice:  # those two take no name, so the named tool is the only one listed
            fields["tools"] = [_tool(tool) for tool in request.tools if choice.name in (None, tool.name)]
            fields["tool_choice"] = "required"
        if request.inference.parallel_tool_calls is not None:
            fields["parallel_tool_calls"] = request.inference.parallel_tool_calls
        return fields

    def _reader(self, transcript: Transcript, reply: PartialCompletion) -> ChatReader:
        return ChatReader(transcript, reply)


def _message(transcript: Transcript, position: int, message: Message) -> Json:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": _parts(transcript.user(position)) if message.images else message.content}
    if not isinstance(message, AssistantMessage):
        return {"role": "tool", "tool_call_id": transcript.result_id(message.call_id), "content": message.text}
    if message.calls or message.opaque:
        return _tool_turn(transcript, position, message)
    return {"role": "assistant", "content": message.text}


def _parts(message: UserMessage) -> str | list[Json]:
    if not message.images:
        return message.content
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return [*images, {"type": "text", "text": message.content}] if message.content.strip() else images


def _tool_turn(transcript: Transcript, position: int, message: AssistantMessage) -> Json:
    wire: Json = {"role": "assistant", "content": message.text if message.text.strip() else None}
    calls = [
        {
            "id": transcript.call_id(call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        for call in message.calls
    ]
    if calls:
        wire["tool_calls"] = calls
    if kept := transcript.unseal(position, message):
        wire |= kept["fields"]
        for index, extra in kept["extra_content"]:
            if index < len(calls):
                calls[index]["extra_content"] = extra
    return wire


@functools.lru_cache(maxsize=1024)
def _tool(tool: Tool) -> msgspec.Raw:
    function: Json = {"name": tool.name, "description": tool.description}
    if tool.parameters:  # Gemini refuses an object without properties here
        function["parameters"] = tool.parameters
    if tool.strict:
        function["strict"] = True
    return msgspec.Raw(msgspec.json.encode({"type": "function", "function": function}))
