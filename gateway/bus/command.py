"""A chat command, as a plugin defines it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.history import Conversation
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.outcomes import TurnRecord
from sixgate.gateway.values.rights import Rights


class CommandCall(Protocol):
    """One use of a chat command: who sent it, and what it can act on."""

    @property
    def argument(self) -> str:
        """What follows the command's name."""

    @property
    def message(self) -> Incoming: ...

    @property
    def rights(self) -> Rights: ...

    @property
    def conversation(self) -> Conversation:
        """Only for a command that is not `immediate`."""

    def turn(self) -> Turn:
        """A turn with no message yet, on which to pay for model calls. Only for a command that is not `immediate`."""

    async def last_turn(self) -> TurnRecord | None:
        """The turn whose reply the command replies to; else the sender's latest in this session."""

    async def rate(self, *, good: bool, reason: str = "", implied: bool = False) -> bool:
        """Give the sender's verdict on `last_turn` to its learner. False if there is none, or they have rated it.

        A bad one is also kept for review with its `reason`, unless it is only `implied`, as by a retry.
        """

    async def retry(self) -> bool:
        """Have the session's latest question answered anew, in place of this command's reply, if there is one."""

    def hand_on(self, delegate: str, text: str) -> None:
        """Have a `Delegate` answer a text, in place of this command's reply."""

    async def decide(self, code: str, *, approved: bool, always: bool = False) -> str:
        """Answer a question about a tool call, if the sender may. The code can be left blank.

        Returns the tool's name or, with `always`, what is now allowed for the rest of the conversation.
        """

    async def stop(self, *, everyone: bool) -> int:
        """End the sender's (or everyone's) running turn and earlier waiting messages; returns how many messages."""


@dataclass(frozen=True)
class Command:
    """A chat command. `run` returns the reply in Markdown, or raises `Refused`."""

    name: str
    summary: str
    run: Callable[[CommandCall], Awaitable[str]]
    immediate: bool = False
    """Runs at once, beside a running turn, instead of waiting in the session's lane."""
    changes_session: bool = False
    """In a group, only those with `manage_chat` may use it."""
    personal: bool = False
    """Its reply is for the sender alone, so from a group it goes to their private chat."""
    uses_model: bool = False
    """It pays a model itself, so an interceptor may refuse it, as a hand-off does. Not for an `immediate` one."""

    needs: Callable[[Rights], bool] | None = None
    """What a sender's rights must have, beyond the command's name."""

    def refusal(self, rights: Rights, *, private: bool) -> str:
        """Why someone may not use this command, if they may not. Everyone has a say over their own turn."""
        permitted = self.name in ("stop", "approve", "deny") or rights.commands.permits(self.name, f"/{self.name}")
        if not permitted or (self.needs and not self.needs(rights)):
            return notice(t"You do not have permission to use /{self.name}.")
        if self.changes_session and not (private or rights.manage_chat):
            return notice(t"In a group, /{self.name} is for moderators, as everyone shares the conversation.")
        return ""
