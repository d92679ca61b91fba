"""A turn in progress, as stages, tools and context sources see it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sixgate.gateway.access.rights import Rights
from sixgate.gateway.history import Conversation, Message
from sixgate.gateway.messages import Incoming
from sixgate.gateway.pipeline.values import Classification, Outcome, Route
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
    """One for each model tried, by this turn and by its delegates."""
    outcome: Outcome | None = None
    """That of the model now serving this turn."""
    call_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    draft: Draft = field(default_factory=Draft)
    path: str = ""
    """Where this turn's steps go in the journal. A tool is given the turn with its own call's path."""
    callers: tuple[str, ...] = ()
    """The agents that delegated to this one, outermost first."""
    suspect_results: list[str] = field(default_factory=list)
    """The tools whose results looked like a prompt injection, in this turn or one that it is part of."""

    @property
    def text(self) -> str:
        return self.origin.text

    def new_outcome(self, route: Route) -> Outcome:
        return Outcome(
            turn=self.id,
            session=self.origin.session,
            sender=self.origin.sender,
            agent=self.agent.name,
            question=self.text,
            classification=self.classification,
            model=route.model.id,
            reason=route.reason,
            candidates=route.candidates,
        )
