"""Decodes a Chat Completions answer, or a raw completion, whose chunks have the same shape."""

from typing import Any

import msgspec
from msgspec import Struct

from sixgate.gateway import Completion, Finish, Opaque, ToolResult
from sixgate.plugins.providers.chat.calls import CallDelta, CallSorter
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.sse import decode_all
from sixgate.plugins.providers.transcript import Transcript
from sixgate.plugins.providers.usage import OpenAiUsage
lazy from sixgate.plugins.providers.failures import stream_failure

_FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_FAILURES = ("error", "abort", "insufficient_system_resource")


class Part(Struct):
    """Mistral's reasoning models send content as parts, of which the thinking ones have no `text`."""

    text: str = ""


class Delta(Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallDelta] | None = None
    annotations: object = None
    """The pages that a search model cites."""


class Choice(Struct):
    delta: Delta | None = None
    message: Delta | None = None
    text: str | None = None
    finish_reason: str | None = None
    stop_reason: object = None
    """From vLLM: the stop sequence that ended the reply, or a token's id."""
    matched_stop: object = None
    """The same from SGLang."""
    error: Any = None


class Chunk(Struct):
    choices: list[Choice] | None = None
    usage: OpenAiUsage | None = None
    citations: object = None
    """Perplexity's list of the pages that it read."""
    error: Any = None


_CHUNKS = msgspec.json.Decoder(Chunk)


class ChatReader:
    def __init__(self, transcript: Transcript, reply: PartialCompletion) -> None:
        self.done = False
        self.end_mark = b"[DONE]"
        self._transcript, self._reply = transcript, reply
        self._calls = CallSorter(reply)
        self._refused = False
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[dict[str, Any]] = []

    def read_events(self, lines: list[bytes]) -> None:
        for end in (b" [DONE]", b"[DONE]"):
            if end in lines:
                self.done, lines = True, lines[: lines.index(end)]
                break
        text: list[str] = []
        for chunk in decode_all(_CHUNKS, lines):
            if chunk.error:
                raise stream_failure(chunk.error)
            if chunk.citations:
                self._reply.read_outside_text = True
            if chunk.usage:
                # Some servers send a running count with every chunk.
                ended = self._reply.finish or any(choice.finish_reason for choice in chunk.choices or ())
                fees = chunk.usage.billed_beyond_tokens(self._transcript.preset.name, self._transcript.request.model)
                self._reply.count(chunk.usage.counted(), final=bool(ended), all_fees=fees)
            if not chunk.choices:
                continue
            choice = chunk.choices[0]
            if delta := choice.delta or choice.message:
                self._read_delta(delta, text)
            elif choice.text:
                text.append(choice.text)
            if choice.finish_reason or choice.error:
                self._read_finish(choice)
        self._reply.write("".join(text))

    def read_whole(self, body: bytes) -> None:
        self._reply.finish = "stop"
        self.read_events([body])

    def completion(self) -> Completion:
        return self._reply.completion(self._to_replay())

    def _read_delta(self, delta: Delta, text: list[str]) -> None:
        if isinstance(delta.content, str):
            text.append(delta.content)
        elif delta.content:
            text += (part.text for part in delta.content)
            self._reply.worked(1)
        if delta.annotations:
            self._reply.read_outside_text = True
        if delta.refusal:
            text.append(delta.refusal)
            self._refused = True
        if delta.reasoning_content is not None:
            self._read_reasoning("reasoning_content", delta.reasoning_content)
        elif delta.reasoning:
            self._read_reasoning("reasoning", delta.reasoning)
        if delta.reasoning_details:
            self._details += delta.reasoning_details
            self._reply.worked(
                sum(len(str(value)) for detail in delta.reasoning_details for value in _contents(detail))
            )
        if delta.tool_calls:
            for call in delta.tool_calls:
                self._calls.add(call)

    def _read_reasoning(self, field: str, text: str) -> None:
        self._reasoning.setdefault(field, []).append(text)
        self._reply.worked(len(text))

    def _read_finish(self, choice: Choice) -> None:
        if choice.error or choice.finish_reason in _FAILURES:
            raise stream_failure(choice.error or choice.finish_reason)
        self._reply.finish = "refusal" if self._refused else _FINISHES.get(choice.finish_reason or "", "stop")
        matched = choice.matched_stop or choice.stop_reason
        if isinstance(matched, str):
            self._reply.stop_sequence = matched

    def _to_replay(self) -> Opaque | None:
        """Providers want reasoning back, under the name that they gave it, only from turns that used tools."""
        if not (self._reasoning or self._details or self._calls.extra_content):
            return None
        if not (self._reply.calls or isinstance(self._transcript.request.messages[-1], ToolResult)):
            return None
        fields: dict[str, Any] = {field: "".join(pieces) for field, pieces in self._reasoning.items()}
        if self._details:
            fields = {"reasoning_details": _joined(self._details)}
        kept = {"fields": fields, "extra_content": list(self._calls.extra_content.items())}
        # Behind OpenRouter, details may be Claude's signed thinking.
        signed = any(
            str(detail.get("format")).startswith("anthropic") or detail.get("signature") for detail in self._details
        )
        return self._transcript.seal(kept, "prefix" if signed else "model" if self._details else "provider")


def _contents(detail: dict[str, Any]) -> list[Any]:
    return [detail[field] for field in ("text", "summary", "data", "signature") if detail.get(field)]


def _joined(fragments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams each block of reasoning in fragments, and wants whole blocks back."""
    runs: list[list[dict[str, Any]]] = []
    for fragment in fragments:
        last = runs[-1][-1] if runs else None
        continues = last and all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if last and continues and not (last.get("signature") or "data" in fragment):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    return [_block(run) for run in runs]


def _block(run: list[dict[str, Any]]) -> dict[str, Any]:
    block = run[0] | {key: value for fragment in run for key, value in fragment.items() if value}
    return block | {key: "".join(str(f.get(key) or "") for f in run) for key in ("text", "summary") if key in block}
