"""`host.memory`. It takes scopes as given: ask `scopes` which ones a turn may use."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

import trio
from msgspec import structs

from sixgate.gateway import (
    Conversation,
    Hit,
    Host,
    Incoming,
    Provenance,
    Refused,
    Rights,
    Search,
    Sql,
    Thought,
    ThoughtKind,
    Turn,
)
from sixgate.gateway.storage import marks, memory_tables
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.memory.meaning import Meaning
from sixgate.plugins.memory.search import KeywordSearch
lazy from sixgate.plugins.memory import relevance, thoughts

MAX_THOUGHT_CHARACTERS = 2000
_MOST_REFERENCES = 50
_RECOUNT_SECONDS = 300
_TOPIC = "thoughts"


class StoredMemory:
    """The bundled `Memory`, which keeps thoughts in the store."""

    def __init__(self, host: Host) -> None:
        self.settings = host.config.memory
        self.index: Search = host.config.registry.single("sixgate_search", host=host) or KeywordSearch(host)
        self._store = host.store
        self._now = host.now
        self._accounts = host.people.accounts
        self._meaning = host.shared(Meaning)
        self._in_use: set[str] | None = None
        """The scopes that may hold thoughts, which spares most turns a look at the store. None while unknown."""
        self._heard_meanwhile: set[str] = set()

    def scopes(self, origin: Incoming, agent: str, rights: Rights) -> dict[str, str]:
        """By the name that permissions know each by. A group never has `user`, so nothing private reaches it."""
        named = {"user" if origin.private else "chat": origin.owner, "agent": f"agent {agent}"}
        for name in self.settings.shared:
            named[f"shared:{name}"] = f"shared {name}"
        permitted = {name: scope for name, scope in named.items() if rights.memory.permits(name)}
        if "user" in permitted:
            for account in self._accounts(origin.owner)[1:]:
                permitted[f"user:{account}"] = account
        return permitted

    def in_use(self, scopes: Iterable[str]) -> list[str]:
        """Those of the scopes that may hold a thought."""
        return [scope for scope in scopes if self._in_use is None or scope in self._in_use]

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
        if not 0 < len(text.strip()) <= MAX_THOUGHT_CHARACTERS or len(refers_to) + len(supersedes) > _MOST_REFERENCES:
            raise Refused(
                f"A thought has 1 to {MAX_THOUGHT_CHARACTERS:,} characters and at most {_MOST_REFERENCES} references."
            )
        text = valid_unicode(text.strip())
        accounts = self._accounts(author)
        if accounts[1:] and scope in accounts:
            # A correction goes with what it corrects, so that an account loses no thought when it is unlinked.
            earlier = await self._store.run(thoughts.by_id, accounts, supersedes or refers_to)
            scope = author = earlier[0].scope if earlier else scope
        thought = Thought(0, scope, kind, text, author, int(self._now()), tuple(refers_to), provenance=provenance)
        thought = await self._store.run(thoughts.add, thought, supersedes)
        await self._store.announce(_TOPIC, scope)
        await self._meaning.notice()
        return thought

    async def commit_summary(self, turn: Turn, summary: str) -> None:
        """With the turn's end, which is when the summary takes the exchanges' place."""
        scope = turn.origin.owner
        if scope in self.scopes(turn.origin, turn.agent.name, turn.rights).values():
            # The summary of a shared session holds every member's words, whoever's turn it was written in.
            marked = turn.conversation.summary_is_outside or not turn.origin.own_session
            provenance: Provenance = "tainted" if marked else "trusted"
            thought = Thought(0, scope, "summary", summary, turn.origin.sender, int(self._now()), provenance=provenance)
            turn.journal.on_finish(partial(_add_summary, thought))
            await self._store.announce(_TOPIC, scope)

    async def listed(
        self, scopes: Sequence[str], *, kind: ThoughtKind | None = None, limit: int = 2**31
    ) -> list[Thought]:
        """Newest first. Given a kind, superseded ones are left out."""
        condition = ("kind = ? AND superseded_by IS NULL", kind) if kind else ()
        return await self._store.run(lambda sql: thoughts.select(sql, scopes, *condition, limit=limit))

    async def preferences(self, scopes: Sequence[str], person: str, limit: int) -> list[Thought]:
        """The newest preferences that bear on a person's turn, which other members' in a group do not."""
        condition = "kind = 'preference' AND superseded_by IS NULL AND (author = ? OR substr(scope, 1, 5) != 'chat ')"
        return await self._store.run(lambda sql: thoughts.select(sql, scopes, condition, person, limit=limit))

    async def counts(self) -> dict[str, int]:
        """How many thoughts each scope has."""
        return await self._store.run(
            lambda sql: dict(sql.execute("SELECT scope, count(*) FROM thoughts GROUP BY scope"))
        )

    async def erase(self, author: str, id: int, *, moderated: Sequence[str] = ()) -> bool:
        """Erase a thought if it is this author's, or anyone's in a `moderated` scope. False if there is none."""
        if not 0 < id < 2**63:
            return False
        allowed = f"author = ? OR scope IN ({marks(moderated)})" if moderated else "author = ?"
        return (
            await self._store.run(
                memory_tables.erase_thoughts, f"id = ? AND ({allowed})", id, author, *moderated, sync=True
            )
            > 0
        )

    async def trust(self, scope: str) -> int:
        """Take the mark of outside text off a scope's thoughts, but for its summaries. Returns how many had it."""
        return await self._store.run(thoughts.trust, scope, sync=True)

    async def resume(
        self,
        conversation: Conversation,
        scopes: Sequence[str],
        start: int | None,
        tokens: int,
        screen: Callable[[list[Thought]], Awaitable[list[Thought]]] | None = None,
    ) -> list[Thought]:
        """Start a conversation afresh from a thought, or the latest, and the thoughts that it refers to.

        Where the scopes hold other people's thoughts, `screen` leaves out or marks them.
        """
        if screen and start is None:
            latest = await screen(await self.listed(scopes, limit=_MOST_REFERENCES))
            start = latest[0].id if latest else 0
        lineage = await self._store.run(thoughts.lineage, scopes, start, tokens)
        if screen:
            lineage = await screen(lineage)
        if not lineage:
            raise Refused("There is no such memory to resume from.")
        conversation.clear()
        conversation.summary = "\n".join(map(str, lineage))
        conversation.summary_is_outside = any(thought.provenance != "trusted" for thought in lineage)
        return lineage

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
        """The thoughts in `scopes`, what was said in `owner`'s sessions, and the named sets of documents."""
        hits = await self.index.search(
            query, scopes=self.in_use(scopes), owner=owner, documents=documents, limit=limit, payer=payer
        )
        for linked in self._accounts(owner)[1:]:
            said = await self.index.search(query, scopes=(), owner=linked, documents=(), limit=limit, payer=payer)
            hits = sorted([*hits, *said], key=lambda hit: -hit.score)[:limit]
        return hits

    async def relevant(
        self,
        message: str,
        *,
        earlier: Sequence[str] = (),
        documents: Sequence[str],
        limit: int = 5,
        payer: Turn | None = None,
    ) -> list[Hit]:
        """The passages that bear on a message, best first, and none for small talk or another subject.

        `earlier` holds the texts of the exchange before it, which tell what a follow-up question is about.
        `payer` is the turn that pays for embedding them.
        """
        if not documents or relevance.is_courtesy(message):
            return []
        before = "\n".join(filter(None, earlier))
        hits = await self.index.search(
            message, scopes=(), owner="", documents=documents, limit=limit, earlier=before, payer=payer
        )
        return await relevance.relevant(hits, message, before, self._meaning, payer)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Keep track of which scopes hold thoughts."""
        with self._store.hearing(_TOPIC, self._hear):
            task_status.started()
            while True:
                if self._in_use is None:
                    self._in_use = set(await self._store.persist(_scopes_in_use)) | self._heard_meanwhile
                await trio.sleep(_RECOUNT_SECONDS)

    def _hear(self, scope: str) -> None:
        if not scope:
            self._in_use = None
        else:
            (self._heard_meanwhile if self._in_use is None else self._in_use).add(scope)


def _scopes_in_use(sql: Sql) -> list[str]:
    return [scope for (scope,) in sql.execute("SELECT DISTINCT scope FROM thoughts")]


def _add_summary(summary: Thought, sql: Sql) -> None:
    """It refers to the summary before it and to what has been thought since, which makes the chain."""
    recent = thoughts.select(sql, [summary.scope], limit=_MOST_REFERENCES)
    end = next((number + 1 for number, thought in enumerate(recent) if thought.kind == "summary"), None)
    thoughts.add(sql, structs.replace(summary, refers_to=tuple(thought.id for thought in recent[:end])), ())
