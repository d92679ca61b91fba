"""The smaller things that a plugin can register."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import trio

from sixgate.gateway.pipeline.journal import Journal
from sixgate.gateway.pipeline.tool import JsonObject, Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.history import Exchange, Image, Provenance, ToolCall
from sixgate.gateway.values.messages import Attachment, Incoming
from sixgate.gateway.values.outcomes import TurnEnding


class ContextSource:
    """Adds to what the model is told. Override any method; one that fails or is slow is left out of that turn."""

    async def instructions(self, turn: Turn) -> str:
        """For the system prompt. Keep it the same from turn to turn, or prompt caches miss."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """For this message only, and stored with it."""
        return ""

    async def transient(self, turn: Turn) -> str:
        """For this turn only: it follows the notes, and is never stored."""
        return ""

    def stubs(self, turn: Turn) -> Mapping[str, str]:
        """The tools whose results are for this turn only, each with the text that history keeps in their place."""
        return {}

    async def ended(self, message: Incoming, ending: TurnEnding, journal: Journal) -> None:
        """An unprompted message's turn is about to be stored, however far it got. A crash can repeat this call."""

    async def summarised(self, turn: Turn, summary: str, exchanges: Sequence[Exchange]) -> None:
        """A context strategy has replaced these exchanges, and any earlier summary, by a summary."""


@runtime_checkable
class Service(Protocol):
    """Background work. Any stage or channel with this method is run as one, too."""

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Call `task_status.started()` when ready, and run until cancelled, which is after the last turn has ended.

        A failure before that call stops the gateway from starting. After it, the service restarts with backoff.
        """


class Reading(NamedTuple):
    """What a model gets of an attachment."""

    content: str | Image
    remark: str = ""
    """For the sender, ahead of the reply: that only a part was read, say."""
    provenance: Provenance = "outside"
    """`trusted` only for the sender's own words, such as a voice note."""
    images: tuple[Image, ...] = ()
    """Shown beside the text, as a document's scanned pages are."""


class AttachmentReader(Protocol):
    """Turns one kind of attached file into text or an image for the model."""

    def max_bytes(self, attachment: Attachment) -> int:
        """The largest file of this kind that it reads; 0 if it reads no such file."""

    async def read(self, attachment: Attachment, data: bytes, turn: Turn) -> Reading:
        """Raise `SixgateError`, with the end of the sentence "I could not read it: …"."""


class ToolSource(Protocol):
    """Offers tools that may come and go, as an MCP server's do."""

    def tools(self) -> Sequence[Tool]:
        """The tools on offer now. Asked at the start of each turn, so answer from memory."""


class ToolServer(ToolSource, Protocol):
    """A source of tools that a program connects to while it runs."""

    async def start(self, nursery: trio.Nursery) -> None:
        """Connect in a task of the nursery, and return once the tools are known. Raises `SixgateError`."""

    async def stop(self) -> None:
        """Disconnect for good."""


Decision = Literal["allow", "ask", "deny"]
"""What an approver can rule about a tool call."""


class Ruling(NamedTuple):
    """An approver's decision on one tool call."""

    decision: Decision
    reason: str = ""
    """Which rule or setting decided, for the model and for whoever is asked."""
    approvers: tuple[str, ...] = ()
    """With `ask`: the levels and groups that may answer, beside owners. By default, whoever has `approve`."""
    despite_outside_text: bool = False
    """With `allow`: the sender is not asked either, even while outside text is in view."""


class Approver(Protocol):
    """Decides whether a tool call may run, needs approval or is denied."""

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        """Asked before every call. The strictest ruling of all approvers holds, and a failure is a denial.

        It has ten seconds, unless the approver has an attribute `seconds`.
        """


class Delegate(Protocol):
    """Something other than an agent that can be handed a task. Permissions know it by its name, as they do agents."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    async def run(self, turn: Turn, task: str) -> str:
        """Act within the caller's turn, and so on its rights and budget. Raise `Refused` on failure."""


class DelegationRule(Protocol):
    """Hands some messages to another agent before any model is called."""

    async def hand_over(self, turn: Turn) -> ToolCall | None:
        """Propose a call that answers the turn in the model's place. It is checked like any other call.

        If it fails, the turn's own agent answers.
        """


def overrides(part: object, base: type, method: str) -> bool:
    """Whether a plugin's object has its own version of one of its base class's methods."""
    return getattr(getattr(part, method, None), "__func__", None) is not getattr(base, method)
