"""Encodes Responses requests."""

import functools

import msgspec

from sixgate.gateway import Http, Message, ModelRequest, Tool, ToolResult, Usage, UserMessage
from sixgate.plugins.providers.base import HttpTransport, Json, sampling
from sixgate.plugins.providers.demands import named_schema, refuse_seed_and_penalties
from sixgate.plugins.providers.images import data_url
from sixgate.plugins.providers.names import is_openai_reasoner
from sixgate.plugins.providers.own_tools import may_offer
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.presets import Preset
from sixgate.plugins.providers.responses.fees import usual_price
from sixgate.plugins.providers.responses.reader import ResponsesReader
from sixgate.plugins.providers.settings import ResponsesSettings
from sixgate.plugins.providers.transcript import Transcript, with_calls

MIN_OUTPUT_TOKENS = 16  # fewer is refused
_MAX_TOOL_CALLS = 5
_TOKENS_A_TOOL_CALL = 8000  # an estimate: results are billed as prompt, and no setting bounds them


class ResponsesTransport(HttpTransport):
    path = "/responses"

    def __init__(self, settings: ResponsesSettings, http: Http, preset: Preset | None = None) -> None:
        super().__init__(settings, http, preset)
        self._server_tools = settings.server_tools
        self._max_tool_calls: int = settings.extra_body.get("max_tool_calls", _MAX_TOOL_CALLS)
        usual = {tool["type"]: usual_price(self._preset.name, tool["type"]) for tool in settings.server_tools}
        self._tool_prices = usual | settings.usd_per_tool_call

    def tool_allowance(self, request: ModelRequest) -> Usage:
        """The most that the provider's own tools, and its least `max_output_tokens`, can add to this call."""
        least = super().tool_allowance(request) + Usage(output_tokens=max(MIN_OUTPUT_TOKENS - request.output_tokens, 0))
        offered = self._offered(request)
        if not (offered and request.may_call_tools):
            return least
        dearest = max(self._tool_prices[tool["type"]] for tool in offered)
        return least + Usage(self._max_tool_calls * _TOKENS_A_TOOL_CALL, fees=self._max_tool_calls * dearest)

    def tools_that_open_pages(self) -> list[str]:
        """The searches that cannot be kept from opening pages, and so need an approval rule."""
        names = (tool["type"] for tool in self._server_tools)
        return [name for name in names if name.startswith("web_search") and not self._can_keep_to_index(name)]

    def _can_keep_to_index(self, name: str) -> bool:
        return self._preset.name == "openai" and name.startswith("web_search") and "preview" not in name

    def _offered(self, request: ModelRequest) -> list[Json]:
        offered = []
        for tool in self._server_tools:
            name = tool["type"]
            if may_offer(name, request, opens_pages=name.startswith("web_search")):
                offered.append(tool)
            elif self._can_keep_to_index(name) and may_offer(name, request):
                offered.append(tool | {"external_web_access": False})  # it then reads only OpenAI's own index
        return offered

    async def _body(self, transcript: Transcript, reply: PartialCompletion) -> Json:
        request = transcript.request
        refuse_seed_and_penalties(request)
        reply.stop_at(request.inference.stop)
        body = {
            "model": request.model.name,
            "input": [item for at, message in enumerate(request.messages) for item in _items(transcript, at, message)],
            "max_output_tokens": max(request.output_tokens, MIN_OUTPUT_TOKENS),
            "store": False,
            "stream": True,
            **sampling(request),
        }
        if request.system:
            body["instructions"] = request.system
        if effort := request.inference.reasoning_effort:
            body["reasoning"] = {"effort": effort}
        if effort or self._preset.name == "xai" or is_openai_reasoner(request.model.name):
            body["include"] = ["reasoning.encrypted_content"]
        offered = self._offered(request)
        if offered:
            body["max_tool_calls"] = self._max_tool_calls
        if tools := [*map(_tool, request.tools), *offered]:
            body["tools"] = tools
            if not request.may_call_tools:
                body["tool_choice"] = "none"
            elif choice := request.tool_choice:
                body["tool_choice"] = {"type": "function", "name": choice.name} if choice.name else "required"
            if request.inference.parallel_tool_calls is not None:
                body["parallel_tool_calls"] = request.inference.parallel_tool_calls
        if request.output_format and request.output_format.schema is None:
            body["text"] = {"format": {"type": "json_object"}}
        elif request.output_format:
            body["text"] = {"format": {"type": "json_schema", **named_schema(request)}}
        return body

    def _reader(self, transcript: Transcript, reply: PartialCompletion) -> ResponsesReader:
        prices = {tool["type"]: self._tool_prices[tool["type"]] for tool in self._offered(transcript.request)}
        return ResponsesReader(transcript, reply, prices)


def _items(transcript: Transcript, position: int, message: Message) -> list[Json]:
    if isinstance(message, ToolResult):
        return [
            {"type": "function_call_output", "call_id": transcript.result_id(message.call_id), "output": message.text}
        ]
    if isinstance(message, UserMessage):
        content = _parts(transcript.user(position)) if message.images else message.content
        return [{"type": "message", "role": "user", "content": content}]
    calls = [
        {
            "type": "function_call",
            "call_id": transcript.call_id(call.id),
            "name": call.name,
            "arguments": call.arguments,
        }
        for call in message.calls
    ]
    text = [{"type": "message", "role": "assistant", "content": message.text}] if message.text.strip() else []
    kept = transcript.unseal(position, message)
    return (kept and with_calls(kept, calls, "function_call")) or text + calls


def _parts(message: UserMessage) -> list[Json]:
    images = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in message.images]
    return [*images, {"type": "input_text", "text": message.content}] if message.content.strip() else images


@functools.lru_cache(maxsize=1024)
def _tool(tool: Tool) -> msgspec.Raw:
    """Strict mode is the default here, and would make every optional parameter required."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters or None}
    return msgspec.Raw(msgspec.json.encode({"type": "function", "strict": tool.strict, **function}))
