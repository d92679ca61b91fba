"""Conversations, in a form that belongs to no provider."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct, structs

INTERRUPTED = "This call was interrupted. It may or may not have taken effect; check before repeating it."


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class Opaque(Struct, frozen=True):
    """Reasoning or signatures that only the provider that issued them can read."""

    provider: str
    data: bytes


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be cut off or invalid."""


class UserMessage(Struct, frozen=True, omit_defaults=True, tag="user"):
    text: str
    notes: str = ""
    """What plugins added, such as the time. Stored here and not in the system prompt, so that prompt caches hit."""
    images: tuple[Image, ...] = ()

    @property
    def content(self) -> str:
        """The text that a model is sent."""
        return f"{self.notes}\n\n{self.text}" if self.notes else self.text


class AssistantMessage(Struct, frozen=True, omit_defaults=True, tag="assistant"):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    opaque: Opaque | None = None


class ToolResult(Struct, frozen=True, omit_defaults=True, tag="tool"):
    call_id: str
    text: str
    failed: bool = False


Message = UserMessage | AssistantMessage | ToolResult


class Exchange(Struct, frozen=True):
    """A user's message and all that followed it. History is trimmed in these units, so calls keep their results."""

    seq: int
    messages: tuple[Message, ...]
    tokens: int


@dataclass(slots=True)
class Conversation:
    """The part of a session that a model still sees. Changes are stored when the turn or command ends."""

    exchanges: list[Exchange] = field(default_factory=list)
    choices: dict[str, str] = field(default_factory=dict)
    """What has been chosen for this session, such as its agent."""

    def drop_oldest(self, count: int) -> None:
        del self.exchanges[:count]

    def clear(self) -> None:
        self.exchanges.clear()


def well_formed(messages: Iterable[Message]) -> list[Message]:
    """Repair what providers answer 400 to: blank messages, calls without results, and results without calls."""
    repaired: list[Message] = []
    unanswered: list[str] = []
    for message in messages:
        if type(message) is ToolResult:
            if message.call_id in unanswered:
                unanswered.remove(message.call_id)
                repaired.append(message if message.text.strip() else structs.replace(message, text="(no output)"))
            continue
        if unanswered:
            repaired += _interrupted(unanswered)
            unanswered = []
        if type(message) is AssistantMessage and message.calls:
            unanswered = [call.id for call in message.calls]
            repaired.append(message)
        elif (message.text and not message.text.isspace()) or (type(message) is UserMessage and message.images):
            repaired.append(message)
    return repaired + _interrupted(unanswered)


def _interrupted(call_ids: list[str]) -> list[ToolResult]:
    return [ToolResult(call_id, INTERRUPTED, failed=True) for call_id in call_ids]
