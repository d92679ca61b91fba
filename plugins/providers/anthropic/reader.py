"""Decodes a Messages answer."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct, structs

from sixgate.gateway import Completion, Finish, ModelError, Opaque, Usage
from sixgate.plugins.providers.failures import stream_failure
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.sse import decode_all
from sixgate.plugins.providers.transcript import Transcript
from sixgate.plugins.providers.usage import Tokens

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


class Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    signature: str | None = None
    data: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class Delta(Struct):
    text: str = ""
    thinking: str = ""
    partial_json: str = ""
    signature: str = ""
    stop_reason: str | None = None
    stop_sequence: str | None = None


class OutputDetails(Struct):
    thinking_tokens: Tokens | None = None


class Counts(Struct):
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    output_tokens_details: OutputDetails | None = None


class Event(Struct):
    """Any event, or a whole message."""

    type: str = ""
    index: int = 0
    content_block: Block | None = None
    delta: Delta | None = None
    message: Event | str | None = None
    content: list[Block] | None = None
    stop_reason: str | None = None
    stop_sequence: str | None = None
    usage: Counts | None = None
    error: Any = None


_EVENTS = msgspec.json.Decoder(Event)


class AnthropicReader:
    def __init__(self, transcript: Transcript, reply: PartialCompletion) -> None:
        self.done = False
        self.end_mark = b"message_stop"
        self._transcript, self._reply = transcript, reply
        self._blocks: dict[int, tuple[Block, list[str]]] = {}
        """Each block as it started, and the pieces of its text, thinking or arguments."""
        self._text: list[str] = []
        self._counts: dict[str, int] = {}
        self._stop_reason: str | None = None
        self._paragraph_due = False

    def read_events(self, lines: list[bytes]) -> None:
        for event in decode_all(_EVENTS, lines):
            if event.type == "content_block_delta" and event.delta:
                self._extend(event.index, event.delta)
            elif event.type == "content_block_start" and event.content_block:
                self._start(event.index, event.content_block)
            else:
                self._read_message(event.message if isinstance(event.message, Event) else event)
                self.done = self.done or event.type in ("message_stop", "message")
        self._reply.write("".join(self._text))
        self._text.clear()

    def read_whole(self, body: bytes) -> None:
        self.read_events([body])

    def completion(self) -> Completion:
        if self._stop_reason == "schema_enforcement_failed":
            raise ModelError("broken", "the reply did not keep to a tool's schema")
        if self.done and self._stop_reason:
            self._reply.finish = _FINISHES.get(self._stop_reason, "stop")
        for block, pieces in self._blocks.values():
            if block.type == "tool_use":
                whole = msgspec.json.encode(block.input).decode() if block.input else ""
                self._reply.start_call(block.id, block.name).arguments.append("".join(pieces) or whole)
        return self._reply.completion(self._to_replay())

    def _read_message(self, event: Event) -> None:
        if event.error or event.type == "error":
            raise stream_failure(event.error)
        for index, block in enumerate(event.content or ()):
            self._start(index, block)
        if event.usage:  # cumulative, and a later one may leave figures out
            counts = structs.asdict(event.usage) | structs.asdict(event.usage.output_tokens_details or OutputDetails())
            self._counts |= {name: count for name, count in counts.items() if isinstance(count, int) and count > 0}
        self._stop_reason = (event.delta or event).stop_reason or self._stop_reason
        self._reply.stop_sequence = (event.delta or event).stop_sequence or self._reply.stop_sequence
        if event.usage:
            self._reply.count(self._usage(), final=bool(self._stop_reason))

    def _start(self, index: int, block: Block) -> None:
        if block.type.endswith(("_tool_use", "_tool_result")):  # such as `server_tool_use`
            self._reply.read_outside_text = True
        if block.type != "text":
            self._reply.worked(1 + len(block.thinking) + len(block.data))
            self._paragraph_due = self._paragraph_due or any(b.type == "text" for b, _ in self._blocks.values())
        elif self._paragraph_due:  # adjacent text blocks are one sentence, cut at a citation
            self._text.append("\n\n")
            self._paragraph_due = False
        self._blocks[index] = block, [block.text or block.thinking]
        self._text.append(block.text)

    def _extend(self, index: int, delta: Delta) -> None:
        if index not in self._blocks:
            raise ModelError("broken", "the stream adds to a block that it never started")
        block, pieces = self._blocks[index]
        pieces.append(delta.text or delta.thinking or delta.partial_json)
        if delta.text:
            self._text.append(delta.text)
        else:
            self._reply.worked(len(pieces[-1]) + len(delta.signature))
        if delta.signature:
            block.signature = delta.signature

    def _usage(self) -> Usage | None:
        counts = Counter(self._counts)
        read = counts["cache_read_input_tokens"]
        written = counts["cache_creation_input_tokens"]
        prompt = counts["input_tokens"] + read + written
        if not prompt:
            return None
        return Usage(prompt, counts["output_tokens"], read, written, reasoning_tokens=counts["thinking_tokens"])

    def _to_replay(self) -> Opaque | None:
        """Signed thinking goes back in its place among the other blocks, so they are kept with it."""
        if not any(block.signature or block.data for block, _ in self._blocks.values()):
            return None
        blocks = [kept for block, pieces in self._blocks.values() if (kept := _as_sent(block, "".join(pieces)))]
        while blocks and blocks[-1]["type"].endswith("thinking"):  # a message may not end with it
            blocks.pop()
        return self._transcript.seal(blocks, "prefix")


def _as_sent(block: Block, content: str) -> dict[str, str] | None:
    match block.type:
        case "thinking" if block.signature:
            return {"type": "thinking", "thinking": content, "signature": block.signature}
        case "redacted_thinking":
            return {"type": "redacted_thinking", "data": block.data}
        case "text" if content.strip():
            return {"type": "text", "text": content}
        case "tool_use":
            return {"type": "tool_use"}
    return None
