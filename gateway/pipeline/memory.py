"""What plugins provide as `host.memory`, and as the search behind it."""

from collections.abc import Sequence
from typing import Protocol

from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.history import Conversation, Provenance
lazy from sixgate.gateway.values.thoughts import Hit, Passage, Thought, ThoughtKind


class Memory(Protocol):
    """Thoughts, and search. A *scope* is whom thoughts belong to, such as `turn.origin.owner`.

    Scopes are taken as given: the caller decides which ones a person may use.
    """

    async def commit(
        self,
        scope: str,
        kind: ThoughtKind,
        text: str,
        author: str,
        refers_to: Sequence[int] = (),
        supersedes: Sequence[int] = (),
        provenance: Provenance = "trusted",
    ) -> Thought:
        """Keep a thought. For words that a model chose, pass `turn.provenance`. Raises `Refused`."""

    async def listed(
        self, scopes: Sequence[str], *, kind: ThoughtKind | None = None, limit: int = 2**31
    ) -> list[Thought]:
        """The thoughts in these scopes, newest first. Given a kind, superseded ones are left out."""

    async def erase(self, author: str, id: int, *, moderated: Sequence[str] = ()) -> bool:
        """Erase a thought if it is this author's, or anyone's in a `moderated` scope. False if there is none."""

    async def resume(
        self, conversation: Conversation, scopes: Sequence[str], start: int | None, tokens: int
    ) -> list[Thought]:
        """Start a conversation afresh from a thought, or the latest, and those that it refers to. Raises `Refused`."""

    async def search(
        self,
        query: str,
        *,
        scopes: Sequence[str] = (),
        owner: str = "",
        documents: Sequence[str] = (),
        limit: int = 10,
        payer: Turn | None = None,
    ) -> list[Hit]:
        """Search the thoughts in `scopes`, what was said in `owner`'s sessions, and the named sets of documents.

        `payer` is the turn that pays for embedding the query. Without one, the daemon pays.
        """


class Search(Protocol):
    """Finds things for the memory plugin. If it has a `serve` method, it runs as a service too."""

    async def search(
        self,
        query: str,
        *,
        scopes: Sequence[str],
        owner: str,
        documents: Sequence[str],
        limit: int,
        earlier: str = "",
        payer: Turn | None = None,
    ) -> list[Hit]:
        """Like `Memory.search`, with the best match first. Return nothing from beyond the places that are named.

        `earlier` is what was said just before the query, if that is to count too.
        """

    async def file_document(self, name: str, source: str, passages: Sequence[Passage], *, replace: bool) -> None:
        """Put a document in a named set. With no passages and `replace`, take it out."""

    async def passages(self, name: str, source: str) -> list[Passage]:
        """A document's passages in their order, or none if the set has no such document."""
