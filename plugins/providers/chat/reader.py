"""Decodes a Chat Completions answer."""

from typing import Any

import msgspec
from msgspec import Struct

from sixgate.gateway import Completion, Finish, Usage
from sixgate.plugins.providers.chat.calls import CallDelta, CallSorter
from sixgate.plugins.providers.failures import stream_failure
from sixgate.plugins.providers.reply import Reply
from sixgate.plugins.providers.sse import decode_all

_FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_FAILED = ("error", "abort", "insufficient_system_resource")


class Delta(Struct, gc=False):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallDelta] | None = None


class Choice(Struct, gc=False):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class ChatUsage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: ChatUsage | None = None
    error: Any = None


_CHUNKS = msgspec.json.Decoder(Chunk)


class ChatReader:
    def __init__(self, reply: Reply) -> None:
        self.done = False
        self._reply = reply
        self._calls = CallSorter(reply)

    def read_events(self, lines: list[bytes]) -> None:
        if lines and lines[-1].strip() == b"[DONE]":
            self.done = True
            lines = lines[:-1]
        text = []
        for chunk in decode_all(_CHUNKS, lines):
            if chunk.error:
                raise stream_failure(chunk.error)
            if usage := chunk.usage:
                cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
                self._reply.usage = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached or 0)
            if not chunk.choices:
                continue
            choice = chunk.choices[0]
            if delta := choice.delta or choice.message:
                if delta.content or delta.refusal:
                    text.append(delta.content or delta.refusal or "")
                if reasoning := delta.reasoning_content or delta.reasoning:
                    self._reply.worked(len(reasoning))
                for call in delta.tool_calls or ():
                    self._calls.add(call)
            if choice.error or choice.finish_reason in _FAILED:
                raise stream_failure(choice.error or choice.finish_reason)
            if choice.finish_reason:
                self._reply.finish = _FINISHES.get(choice.finish_reason, "stop")
        self._reply.show("".join(text))

    def read_whole(self, body: bytes) -> None:
        self.read_events([body])

    def completion(self) -> Completion:
        return self._reply.completion()
