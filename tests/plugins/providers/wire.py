"""A provider in memory, and answers in each protocol's own shape."""

import contextlib
import itertools
import json
import struct
import types
import typing
import zlib

import msgspec
import trio

from sixgate.gateway import Image, Model, ModelRequest, Tool, UserMessage
from sixgate.plugins.providers import sixgate_transports
from tests.plugins.providers.schema_rules import schema_fault
from tests.standins.model import parameter_fault

KEY = "sk-canary-0123456789"
URL = "http://model.test/v1"
PROTOCOLS = ["openai", "anthropic", "responses"]
KINDS = [*PROTOCOLS, "completion"]

WEATHER = Tool(
    "weather", "The weather in a city.", {"type": "object", "properties": {"city": {"type": "string"}}}, None
)


def build(kind, http, **settings):
    factory = sixgate_transports()[kind]
    settings_type = typing.get_type_hints(factory)["settings"]
    return factory(settings_type(**settings), types.SimpleNamespace(http=http))


class Shown:
    watched = True

    def __init__(self):
        self.pieces, self.work = [], 0

    def text(self, delta):
        self.pieces.append(delta)

    def working(self):
        self.work += 1

    def counted(self, usage, *, final):
        self.count = usage, final


def request(*messages, provider="main", model="toy", vision=True, model_tools=True, output_tokens=100, **options):
    described = Model(f"{provider}/{model}", provider, model, vision=vision, tools=model_tools)
    return ModelRequest(
        model=described, messages=messages or [UserMessage("Hi")], output_tokens=output_tokens, **options
    )


class Provider:
    """A transport, and the `Http` that it talks to. Each call is given the batches that the server will send."""

    def __init__(self, kind="openai", **settings):
        self.kind = kind
        self.batch_until = None
        settings = {"base_url": URL, "api_key": KEY} | settings
        self.transport = build(kind, self, **settings)

    async def ask(self, *batches, asking=None, status=200, headers=None):
        self._batches, self.status, self.headers, self.shown = list(batches), status, headers or {}, Shown()
        return await self.transport.complete(asking or request(), self.shown)

    async def sent(self, *messages, **options):
        """The body of the request that these become."""
        await self.ask(None, asking=request(*messages, **options))
        return self.body

    def pool(self):
        return self

    @contextlib.asynccontextmanager
    async def stream(self, http_request):
        self.request, self.body = http_request, msgspec.json.decode(http_request.body)
        if fault := parameter_fault(self.body) or schema_fault(http_request.url, self.body):
            self.status, self._batches = 400, [json.dumps({"error": {"message": fault}}).encode()]
        elif self._batches == [None]:
            protocol = {"messages": "anthropic", "responses": "responses"}.get(
                http_request.url.split("/")[-1], "openai"
            )
            self._batches = [answer(protocol, ["OK"])]
        yield self

    async def receive(self, *, batch_until=b""):
        self.batch_until = batch_until
        await trio.lowlevel.checkpoint()
        batch = self._batches.pop(0) if self._batches else b""
        if isinstance(batch, Exception):
            raise batch
        return await batch() if callable(batch) else batch


def sse(*events):
    return "".join(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events).encode()


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def call_chunk(arguments, name=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def chat(*chunks, finish="stop"):
    return sse(*chunks, chunk(finish), "[DONE]")


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def messages_stream(*events, stop="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10, "output_tokens": 1}
    at_end = {"input_tokens": None, "output_tokens": 7, "output_tokens_details": {"thinking_tokens": 3}}
    return sse(
        {"type": "message_start", "message": {"type": "message", "content": [], "usage": usage}},
        {"type": "ping"},
        *events,
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": at_end},
        {"type": "message_stop"},
    )


def output_message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content, **fields}


def responses_stream(*items, deltas=(), status="completed", **ending):
    details = {"cached_tokens": 80, "cache_write_tokens": 10}
    usage = {"input_tokens": 100, "input_tokens_details": details, "output_tokens": 7, "total_tokens": 107}
    usage["output_tokens_details"] = {"reasoning_tokens": 3}
    return sse(
        {"type": "response.created", "response": {"status": "in_progress", "output": [], "error": None}},
        *({"type": "response.output_text.delta", "delta": delta} for delta in deltas),
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": f"response.{status}", "response": {"status": status, "output": items, "usage": usage, **ending}},
    )


def answer(kind, pieces=(), calls=(), cut=False):
    """One reply in any protocol: 100 tokens in (80 read from the cache and 10 written to it), and 7 out."""
    if kind == "anthropic":
        events = block(0, {"type": "text", "text": ""}, *({"type": "text_delta", "text": piece} for piece in pieces))
        for index, (call_id, name, arguments) in enumerate(calls, 1):
            halves = ({"type": "input_json_delta", "partial_json": half} for half in (arguments[:3], arguments[3:]))
            events += block(index, {"type": "tool_use", "id": call_id, "name": name, "input": {}}, *halves)
        return messages_stream(*events, stop="max_tokens" if cut else "tool_use" if calls else "end_turn")
    if kind == "responses":
        items = [output_message("".join(pieces))] if pieces else []
        items += [{"type": "function_call", "call_id": i, "name": name, "arguments": text} for i, name, text in calls]
        return responses_stream(*items, deltas=pieces, status="incomplete" if cut else "completed")
    chunks = [{"choices": [{"text": piece}]} if kind == "completion" else chunk(content=piece) for piece in pieces]
    for index, (call_id, name, arguments) in enumerate(calls):
        chunks += [call_chunk(arguments[:3], name, index=index, id=call_id), call_chunk(arguments[3:], index=index)]
    details = {"cached_tokens": 80, "cache_write_tokens": 10}
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details}
    usage["completion_tokens_details"] = {"reasoning_tokens": 3}
    return sse(*chunks, chunk("length" if cut else "stop"), {"choices": [], "usage": usage}, "[DONE]")


def png(width=1, height=1, padding=0, media_type="image/png"):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = b"\x89PNG\r\n\x1a\n" + struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return Image(media_type, data + bytes(padding))


def cut_at(whole, points):
    edges = sorted({0, len(whole), *(point % (len(whole) + 1) for point in points)})
    return [whole[start:end] for start, end in itertools.pairwise(edges)]
