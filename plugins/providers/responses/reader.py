"""Decodes a Responses answer."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct, structs

from sixgate.gateway import Completion, ModelError, Opaque
from sixgate.plugins.providers.failures import stream_failure
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.responses.fees import fees_for
from sixgate.plugins.providers.sse import decode_all
from sixgate.plugins.providers.transcript import Transcript
from sixgate.plugins.providers.usage import OpenAiUsage

_TEXT = ("response.output_text.delta", "response.refusal.delta")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_OWN_ITEMS = ("message", "reasoning", "function_call")  # any other is the work of a tool that the provider runs
_IDLE = ("response.created", "response.in_progress", "response.queued")


class Part(Struct):
    text: str = ""
    refusal: str = ""


class Item(Struct):
    type: str
    content: list[Part] | None = None
    call_id: str = ""
    name: str = ""
    arguments: Any = None
    encrypted_content: str | None = None
    phase: str | None = None


class Reason(Struct):
    reason: str | None = None


class Response(Struct):
    status: str | None = None
    output: list[Raw] | None = None
    incomplete_details: Reason | None = None
    usage: OpenAiUsage | None = None
    error: Any = None


class Event(Struct):
    type: str = ""
    delta: Any = None
    item: Raw = Raw()
    response: Response | None = None
    error: Any = None
    code: str | int | None = None
    message: Any = None


_EVENTS = msgspec.json.Decoder(Event)
_RESPONSES = msgspec.json.Decoder(Response)
_ITEMS = msgspec.json.Decoder(Item)
_VERBATIM = msgspec.json.Decoder(dict[str, Any])


class ResponsesReader:
    def __init__(self, transcript: Transcript, reply: PartialCompletion, tool_prices: Mapping[str, float]) -> None:
        self.done = False
        self.end_mark = b'"response"'  # only the opening and closing events carry the whole response
        self._tool_prices = tool_prices
        self._transcript, self._reply = transcript, reply
        self._items: list[tuple[Item, bytes]] = []
        self._text: list[str] = []
        self._streamed = False
        """Whether the message in progress has had deltas."""
        self._separator = ""

    def read_events(self, lines: list[bytes]) -> None:
        for event in decode_all(_EVENTS, [line for line in lines if b"[DONE]" not in line[:7]]):
            if event.type in _TEXT and isinstance(event.delta, str):
                self._write(event.delta)
            elif event.error or event.type == "error":
                raise stream_failure(event.error or {"code": event.code, "message": event.message})
            elif event.type == "response.output_item.done":
                self._read_item(event.item)
            elif event.type == "response.output_item.added" and event.item:
                self._note_tools(decode_all(_ITEMS, [bytes(event.item)]))
                self._reply.worked(1)
            elif event.type in _ENDINGS and event.response:
                self._read_ending(event.response, event.type.removeprefix("response."))
            elif event.type.startswith("response.") and event.type not in _IDLE:
                self._reply.worked(len(event.delta) if isinstance(event.delta, str) else 1)
        self._flush()

    def read_whole(self, body: bytes) -> None:
        for response in decode_all(_RESPONSES, [body]):
            self._read_ending(response, response.status or "completed")
        self._flush()

    def completion(self) -> Completion:
        return self._reply.completion(self._to_replay())

    def _write(self, text: str) -> None:
        self._text.append(self._separator + text)
        self._separator, self._streamed = "", True

    def _flush(self) -> None:
        self._reply.write("".join(self._text))
        self._text.clear()

    def _note_tools(self, items: Iterable[Item]) -> None:
        self._reply.read_outside_text |= any(item.type not in _OWN_ITEMS for item in items)

    def _read_item(self, raw: Raw) -> None:
        """Only a finished item is sure to be whole, so calls and reasoning are taken from here and not from deltas."""
        for item in decode_all(_ITEMS, [bytes(raw)]):
            self._items.append((item, bytes(raw)))
            self._note_tools([item])
            self._reply.worked(1)
            if item.type == "message":
                if not self._streamed:
                    self._write("".join(part.text or part.refusal for part in item.content or ()))
                self._separator, self._streamed = "\n\n", False
            elif item.type == "function_call":
                arguments = item.arguments or ""
                text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
                self._reply.start_call(item.call_id, item.name).arguments.append(text)

    def _read_ending(self, response: Response, status: str) -> None:
        self._count(response)
        if response.error or status == "failed":
            raise stream_failure(response.error or "the response failed")
        if status not in ("completed", "incomplete"):
            raise ModelError("broken", f"the response is {status}")
        for raw in (response.output or [])[len(self._items) :]:
            self._read_item(raw)
        self.done = True
        filtered = response.incomplete_details and response.incomplete_details.reason == "content_filter"
        if filtered or any(part.refusal for item, _ in self._items for part in item.content or ()):
            self._reply.finish = "refusal"
        else:
            # llama.cpp calls even a reply that ran out of tokens completed.
            spent = self._reply.usage and self._reply.usage.output_tokens == self._transcript.request.output_tokens
            self._reply.finish = "length" if spent or "incomplete" in (status, response.status) else "stop"

    def _count(self, response: Response) -> None:
        reported = response.usage or OpenAiUsage()
        usage = reported.counted()
        if usage and self._tool_prices:
            unread = decode_all(_ITEMS, [bytes(raw) for raw in (response.output or [])[len(self._items) :]])
            types = [item.type for item in (*(item for item, _ in self._items), *unread) if item.type not in _OWN_ITEMS]
            usage = structs.replace(usage, fees=fees_for(types, self._tool_prices))
        fees = reported.billed_beyond_tokens(self._transcript.preset.name, self._transcript.request.model)
        self._reply.count(usage, final=True, all_fees=fees)

    def _to_replay(self) -> Opaque | None:
        """All the items or none, as the provider checks that reasoning and what it led to come back together."""
        items = list(self._items)
        while items and items[-1][0].type == "reasoning":
            items.pop()
        if all(item.type in ("message", "function_call") and not item.phase for item, _ in items):
            return None
        if any(item.type == "reasoning" and not item.encrypted_content for item, _ in items):
            return None  # only its id would go back, and that names nothing, as nothing is stored
        return self._transcript.seal(decode_all(_VERBATIM, [raw for _, raw in items]), "model")
