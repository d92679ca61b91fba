"""A turn in progress, as stages, tools and context sources see it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sixgate.gateway.access.rights import Rights
from sixgate.gateway.history import Conversation, Message
from sixgate.gateway.messages import Incoming
from sixgate.gateway.pipeline.values import Classification, Outcome
from sixgate.gateway.turn.draft import Draft
from sixgate.gateway.turn.journal import Journal

if TYPE_CHECKING:
    from sixgate.gateway.pipeline.profile import Profile


@dataclass(slots=True, kw_only=True)
class Turn:
    id: str
    origin: Incoming
    """The message being answered: its session, sender and time. Several from one sender arrive here joined."""
    agent: "Profile"
    rights: Rights
    conversation: Conversation
    """The history before this turn."""
    journal: Journal
    messages: list[Message] = field(default_factory=list)
    """This turn so far, from the user's message on."""
    instructions: list[str] = field(default_factory=list)
    """The agent's prompt, then what context sources add to it."""
    classification: Classification = field(default_factory=Classification)
    outcomes: list[Outcome] = field(default_factory=list)
    """One for each model tried."""
    draft: Draft = field(default_factory=Draft)
    path: str = ""
    """Where this turn's steps go in the journal."""

    @property
    def text(self) -> str:
        return self.origin.text
