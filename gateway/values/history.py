"""Conversations, in a form that belongs to no provider."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from msgspec import Struct, structs

from sixgate.gateway.values.text import estimate_tokens

_MESSAGE_OVERHEAD = 6
_IMAGE_TOKENS = 1600
INTERRUPTED = "This call was interrupted. It may or may not have taken effect; check before repeating it."

Provenance = Literal["trusted", "outside", "tainted"]
"""Who chose a text's words: the sender or the operator, a third party, or a model that had read a third party's.

The last two count as outside text. They differ in that a model may have put someone's data into an address, so an
address in tainted text is never free to fetch.
"""


def least_trusted(*provenances: Provenance) -> Provenance:
    """The provenance of a text that is made of several."""
    return max(provenances, key=get_args(Provenance).index, default="trusted")


class Image(Struct, frozen=True, omit_defaults=True):
    """A picture for a model to look at."""

    media_type: str
    data: bytes
    author: str = ""
    """As in `Attachment`."""


class StoredFile(Struct, frozen=True):
    """A reference to bytes in the store, which `host.sessions.files.read` loads."""

    id: str
    size: int


class StoredImage(Struct, frozen=True, omit_defaults=True):
    """An image in stored history. Its bytes are loaded only for a request that shows it to a model."""

    media_type: str
    file: StoredFile
    author: str = ""


class Opaque(Struct, frozen=True):
    """Reasoning or signatures that only the provider that issued them can read."""

    provider: str
    data: bytes


class ToolCall(Struct, frozen=True):
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be cut off or invalid."""


class UserMessage(Struct, frozen=True, omit_defaults=True, tag="user"):
    """What a person said, in a conversation's history."""

    text: str
    notes: str = ""
    """What plugins added, such as the time. Stored here and not in the system prompt, so that prompt caches hit."""
    images: tuple[Image, ...] = ()
    provenance: Provenance = "trusted"
    """Of the text and the images."""
    stored_images: tuple[StoredImage, ...] = ()
    """What `images` become once the message is stored. A transport is always given `images`."""
    id: str = ""
    """Given by a Python `Agent`, and never sent to a model. The daemon leaves it empty."""

    def referring_to(self, files: Iterable[StoredFile]) -> UserMessage:
        """This message with references in place of its images, given the file that each was stored as."""
        stored = [
            StoredImage(image.media_type, file, image.author) for image, file in zip(self.images, files, strict=True)
        ]
        return structs.replace(self, images=(), stored_images=(*self.stored_images, *stored))

    @property
    def image_count(self) -> int:
        """Whole or stored."""
        return len(self.images) + len(self.stored_images)

    @property
    def content(self) -> str:
        """The text that a model is sent."""
        return f"{self.notes}\n\n{self.text}" if self.notes else self.text


class AssistantMessage(Struct, frozen=True, omit_defaults=True, tag="assistant"):
    """What a model said, with any tool calls that it made."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    opaque: Opaque | None = None
    id: str = ""
    """Given by a Python `Agent`, and never sent to a model. The daemon leaves it empty."""


class ToolResult(Struct, frozen=True, omit_defaults=True, tag="tool"):
    """What a tool call returned."""

    call_id: str
    text: str
    failed: bool = False
    provenance: Provenance = "trusted"
    id: str = ""
    """Given by a Python `Agent`, and never sent to a model. The daemon leaves it empty."""


Message = UserMessage | AssistantMessage | ToolResult
"""Any one message in a conversation's history."""


def has_outside_text(messages: Iterable[Message]) -> bool:
    return any(not isinstance(each, AssistantMessage) and each.provenance != "trusted" for each in messages)


def stored_file_ids(messages: Iterable[Message]) -> list[str]:
    """The ids of the files that these messages refer to."""
    return [image.file.id for each in messages if type(each) is UserMessage for image in each.stored_images]


def message_tokens(messages: Iterable[Message]) -> int:
    """An estimate of the tokens that these messages take in a prompt."""
    tokens = 0
    for message in messages:
        tokens += _MESSAGE_OVERHEAD + estimate_tokens(message.text)
        if type(message) is UserMessage:
            tokens += estimate_tokens(message.notes) + _IMAGE_TOKENS * message.image_count
        elif type(message) is AssistantMessage:
            for call in message.calls:
                tokens += _MESSAGE_OVERHEAD + estimate_tokens(call.name + call.arguments)
    return tokens


class Exchange(Struct):
    """A user's message and all that followed it. History is trimmed in these units, so calls keep their results."""

    messages: tuple[Message, ...]
    tokens: int
    sender: str = ""
    at: int = 0
    pinned: bool = False
    id: int = 0
    """Given by the store; 0 until then."""
    outside: bool = False
    """It holds outside text, or was written with some in view, so that the model's reply may repeat it."""

    @classmethod
    def of(cls, messages: Iterable[Message], sender: str = "", at: float = 0) -> Exchange:
        whole = tuple(well_formed(messages))
        return cls(whole, message_tokens(whole), sender, int(at), outside=has_outside_text(whole))


@dataclass(slots=True)
class Conversation:
    """The part of a session that a model still sees. Edit it freely: it is stored when the turn or command ends.

    An exchange that leaves it stays in the store, where memory can still search it.
    """

    exchanges: list[Exchange] = field(default_factory=list)
    summary: str = ""
    """Of what has been dropped."""
    choices: dict[str, str] = field(default_factory=dict)
    """What has been chosen for this session: its `agent`, `model` and `strategy`, and whatever plugins add."""
    last_model: str = ""
    token_ratio: float = 1.0
    """Tokens that providers have reported for this conversation, for each one estimated."""
    summary_is_outside: bool = False
    """The summary may repeat outside text."""
    allowed: dict[str, list[str]] = field(default_factory=dict)
    """By sender, the tools and hosts that they have allowed for the rest of this conversation."""
    restarted: bool = field(default=False, compare=False)
    """Set it after `clear` for the transcript to show that the sender started afresh here."""

    @property
    def tokens(self) -> int:
        return sum([exchange.tokens for exchange in self.exchanges]) + (
            estimate_tokens(self.summary) if self.summary else 0
        )

    def drop(self, exchanges: Iterable[Exchange]) -> None:
        """Take exchanges out of the window, unless they are pinned."""
        dropped = list(exchanges)
        self.summary_is_outside |= any(exchange.outside for exchange in dropped)
        leaving = set(map(id, dropped))
        self.exchanges[:] = [kept for kept in self.exchanges if kept.pinned or id(kept) not in leaving]

    def clear(self) -> None:
        """Start afresh, without the pins too."""
        self.exchanges.clear()
        self.allowed.clear()
        self.summary, self.last_model, self.token_ratio = "", "", 1.0
        self.summary_is_outside = False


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
        elif (message.text and not message.text.isspace()) or (type(message) is UserMessage and message.image_count):
            repaired.append(message)
    return repaired + _interrupted(unanswered)


def with_stubs(messages: Iterable[Message], stubs: Mapping[str, str]) -> list[Message]:
    """The messages, with each successful result of a tool that `stubs` names replaced by that tool's stub."""
    kept: list[Message] = []
    by_call: dict[str, str] = {}
    for message in messages:
        if type(message) is AssistantMessage:
            by_call = {call.id: stubs[call.name] for call in message.calls if call.name in stubs}
        if type(message) is ToolResult and message.call_id in by_call and not message.failed:
            kept.append(structs.replace(message, text=by_call[message.call_id]))
        else:
            kept.append(message)
    return kept


def _interrupted(call_ids: list[str]) -> list[ToolResult]:
    return [ToolResult(call_id, INTERRUPTED, failed=True) for call_id in call_ids]


def exchanges_of(messages: Iterable[Message]) -> list[Exchange]:
    """Each user's message starts one. Providers want a user's message first, so one is supplied if need be."""
    groups: list[list[Message]] = []
    for message in well_formed(messages):
        if type(message) is UserMessage:
            groups.append([])
        elif not groups:
            groups.append([UserMessage("(The conversation begins.)")])
        groups[-1].append(message)
    return [Exchange.of(group) for group in groups]
