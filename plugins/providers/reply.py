"""Gathers a reply as it streams in, whatever the wire protocol."""

import secrets
from dataclasses import dataclass, field

from sixgate.gateway import AssistantMessage, Completion, Finish, ModelError, Opaque, Progress, ToolCall, Usage
from sixgate.plugins.providers.sse import without_lone_surrogates

MAX_REPLY_CHARACTERS = 4_000_000
MAX_CALLS = 256


@dataclass(slots=True)
class PartialCall:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


class Reply:
    def __init__(self, progress: Progress) -> None:
        self.calls: list[PartialCall] = []
        self.finish: Finish | None = None
        self.usage: Usage | None = None
        self._progress = progress
        self._shown: list[str] = []
        self._size = 0

    def show(self, text: str) -> None:
        """Take one batch's worth of visible text."""
        if text:
            self._count(len(text))
            self._shown.append(text)
            self._progress.text(text)

    def worked(self, characters: int) -> None:
        """Take note of reasoning or tool arguments."""
        if characters:
            self._count(characters)
            self._progress.working()

    def start_call(self, call_id: str, name: str) -> PartialCall:
        if len(self.calls) == MAX_CALLS:
            raise ModelError("broken", f"the reply has more than {MAX_CALLS} tool calls")
        self.worked(len(call_id) + len(name))
        self.calls.append(PartialCall(call_id, name))
        return self.calls[-1]

    def completion(self, opaque: Opaque | None = None) -> Completion:
        if self.finish is None:
            raise ModelError("broken", "the answer ended before the reply was finished")
        text = "".join(self._shown)
        if self.finish == "stop" and not self.calls and not text.strip():
            raise ModelError("broken", "the reply is empty")
        return Completion(AssistantMessage(text, self._finished_calls(), opaque), self.finish, self.usage)

    def _finished_calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            call_id = call.id if call.id and call.id not in calls else f"call_{secrets.token_hex(8)}"
            arguments = without_lone_surrogates("".join(call.arguments))
            # No arguments mean `{}`, unless the reply was cut off before they could start.
            if not arguments.strip() and (self.finish == "stop" or call is not self.calls[-1]):
                arguments = "{}"
            calls[call_id] = ToolCall(call_id, call.name, arguments)
        return tuple(calls.values())

    def _count(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_REPLY_CHARACTERS:
            raise ModelError("broken", f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
