"""Gathers a reply as it streams in, whatever the wire protocol."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import structs

from sixgate.gateway import AssistantMessage, Completion, Finish, ModelError, Opaque, Progress, ToolCall, Usage
from sixgate.plugins.providers.sse import without_lone_surrogates
from sixgate.plugins.providers.think_filter import ThinkFilter
lazy from sixgate.plugins.providers.call_filter import CallFilter
lazy from sixgate.plugins.providers.stop_filter import StopFilter

MAX_REPLY_CHARACTERS = 4_000_000
MAX_CALLS = 256
_BEFORE_MARKUP = re.compile(r"[^\]<]*")


@dataclass(slots=True)
class PartialCall:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


class PartialCompletion:
    """What a model has sent so far of one answer."""

    def __init__(self, progress: Progress, *, text_calls: bool = False, may_think_unseen: bool = False) -> None:
        self.calls: list[PartialCall] = []
        self.finish: Finish | None = None
        self.stop_sequence = ""
        self.usage: Usage | None = None
        self.read_outside_text = False
        """The provider has run a tool of its own."""
        self.search_fee = 0.0
        """US dollars for a search that the request itself brings about."""
        self._stops: StopFilter | None = None
        self._withholding = False
        self._progress = progress
        self._thoughts = ThinkFilter()
        self._text_calls = CallFilter() if text_calls else None
        self._shown: list[str] = []
        self._size = 0
        self._may_think_unseen = may_think_unseen
        self._size_when_heard: int | None = None

    @property
    def watched(self) -> bool:
        """Somebody follows the reply token by token."""
        return self._progress.watched

    def start_in_thought(self) -> None:
        """The prompt itself ends with the opening tag."""
        self._thoughts.feed("<think>")

    def stop_at(self, sequences: Sequence[str]) -> None:
        """End the text at the first of these, for a provider that cannot be asked to."""
        self._stops = StopFilter(sequences) if sequences else None

    def write(self, text: str) -> None:
        """Take one batch's worth of text."""
        if text:
            self._count(len(text))
            if not self._show(self._without_calls(self._thoughts.feed(text))):
                self._progress.working()

    def worked(self, characters: int) -> None:
        """Take note of reasoning or tool arguments."""
        if characters:
            self._count(characters)
            self._progress.working()

    def count(self, usage: Usage | None, *, final: bool, all_fees: float | None = None) -> None:
        """Take the provider's figures, and pass them on at once, as the reply may never be finished.

        `all_fees` replaces our own reckoning of the fees, where the provider says what it billed.
        """
        if usage and all_fees is not None:
            usage = structs.replace(usage, fees=all_fees)
        elif usage and self.search_fee:
            usage += Usage(fees=self.search_fee)
        self.usage = usage
        if usage:
            self._progress.counted(usage, final=final)

    def heard(self) -> None:
        """Bytes have been read. If they added nothing, and did not open the stream, they are a keep-alive."""
        if self._may_think_unseen and self._size == self._size_when_heard:
            self._progress.working()
        self._size_when_heard = self._size

    def start_call(self, call_id: str, name: str) -> PartialCall:
        if len(self.calls) == MAX_CALLS:
            raise ModelError("broken", f"the reply has more than {MAX_CALLS} tool calls")
        self.worked(len(call_id) + len(name))
        self.calls.append(PartialCall(call_id, name))
        return self.calls[-1]

    def completion(self, opaque: Opaque | None = None) -> Completion:
        if self.finish is None:
            raise ModelError("broken", "the answer ended before the reply was finished")
        self._show(self._without_calls(self._thoughts.close(still_thinking=bool(self.calls) or self.finish != "stop")))
        if self._text_calls:
            self._show(self._text_calls.close())
            for name, arguments in self._text_calls.calls:
                self.start_call("", name).arguments.append(arguments)
        if self._stops:
            self._pass_on(self._stops.close())
            if self._stops.found:  # a model that had been stopped there would have written nothing more
                self.finish = "stop"
                self.stop_sequence = self._stops.found
                self.calls.clear()
                opaque = None
        text = "".join(self._shown)
        refused = self.finish == "refusal"
        message = AssistantMessage(text) if refused else AssistantMessage(text, self._finished_calls(), opaque)
        reasoning = 0 if self.usage else self._most_reasoning(message)
        return Completion(message, self.finish, self.usage, self.read_outside_text, reasoning, self.stop_sequence)

    def _most_reasoning(self, message: AssistantMessage) -> int:
        """In tokens, of which a character is seldom more than one."""
        if self._may_think_unseen:
            return MAX_REPLY_CHARACTERS
        kept = len(message.text) + sum(len(call.id + call.name + call.arguments) for call in message.calls)
        return max(self._size - kept, 0)

    def _without_calls(self, text: str) -> str:
        return self._text_calls.feed(text) if self._text_calls else text

    def _show(self, text: str) -> bool:
        return self._pass_on(self._stops.feed(text) if self._stops else text)

    def _pass_on(self, text: str) -> bool:
        self._shown.append(text)
        if self._withholding:
            return False
        # The turn learns of a provider's tool only from the completion, so what may be a link has to wait for that.
        if self.read_outside_text and (plain := _BEFORE_MARKUP.match(text)):
            self._withholding = plain[0] != text
            text = plain[0]
        if text:
            self._progress.text(text)
        return bool(text)

    def _finished_calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            call_id = call.id if call.id and call.id not in calls else f"call_{os.urandom(8).hex()}"
            # A name that no tool could have would be refused when it is sent back, in this turn and every later one.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
            arguments = without_lone_surrogates("".join(call.arguments))
            # No arguments mean `{}`, unless the reply was cut off before they could start.
            if not arguments.strip() and (self.finish == "stop" or call is not self.calls[-1]):
                arguments = "{}"
            calls[call_id] = ToolCall(call_id, name, arguments)
        return tuple(calls.values())

    def _count(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_REPLY_CHARACTERS:
            raise ModelError("broken", f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
