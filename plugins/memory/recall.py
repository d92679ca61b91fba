"""What a model has of memory: two tools, and what is recalled for it unasked."""

from collections.abc import Sequence

import msgspec

from sixgate.gateway import (
    ContextSource,
    Conversation,
    Exchange,
    Hit,
    Host,
    JsonObject,
    Ruling,
    ThoughtKind,
    Tool,
    ToolError,
    ToolOutput,
    Turn,
    least_trusted,
    tool,
)
from sixgate.gateway.text import clip, defanged, suggestion
from sixgate.plugins.memory.knowledge.answering import STUB, Answering
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.memory.store import StoredMemory
from sixgate.plugins.memory.viewpoint import Viewpoint
lazy from sixgate.plugins.memory.relevance import bears
lazy from sixgate.plugins.memory.standing import StandingThoughts, receipt

_PREFERENCES = 5
_RESULTS = 10
_CANDIDATES = 40  # more than are used, since some are not for this sender
_HIT_CHARACTERS = 1500
_OWN = ("user", "chat")


class Recall(ContextSource):
    """Adds the thoughts that bear on a message, and has the tools to keep and to search them."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._memory = host.shared(StoredMemory)
        self._knowledge = configured(host)
        self._documents = Answering(host)

    def tools(self) -> list[Tool]:
        described = "Keep one short thought for later conversations. To correct one, name it in `supersedes`."
        if shared := self._memory.settings.shared:
            described += f" Other scopes, which need approval: agent, {', '.join(f'shared:{name}' for name in shared)}."
        return [
            tool(self.remember, description=described, group="memory", offered=lambda turn: bool(self._scopes(turn))),
            tool(self.search_memory, group="memory", side_effects=False),
        ]

    async def remember(
        self,
        text: str,
        turn: Turn,
        kind: ThoughtKind = "fact",
        refers_to: tuple[int, ...] = (),
        supersedes: tuple[int, ...] = (),
        scope: str = "",
    ) -> str:
        scopes = self._scopes(turn)
        name = scope if scope not in ("", *_OWN) else "user" if turn.origin.private else "chat"
        if name not in scopes:
            raise ToolError(f"The scope `{name}` is not open to this user; {suggestion(name, scopes)}")
        async with self._host.sessions.allowance.holding(turn.origin.sender, turn.rights, len(text.encode())):
            thought = await self._memory.commit(
                scopes[name], kind, text, turn.origin.sender, refers_to, supersedes, turn.provenance
            )
        return receipt(thought.id)

    async def search_memory(self, query: str, turn: Turn) -> ToolOutput:
        """Search thoughts, past conversations and documents by keywords."""
        scopes, owner = list(self._scopes(turn).values()), turn.origin.owner
        documents = self._documents.permitted(turn)
        hits = await self._memory.search(
            query,
            scopes=scopes,
            owner=owner if owner in scopes else "",
            documents=documents,
            limit=_CANDIDATES,
            payer=turn,
        )
        hits = (await Viewpoint(self._host, turn.origin).hits(hits, self._knowledge))[:_RESULTS]
        text = "\n\n".join(self._result(hit, turn) for hit in hits)
        return ToolOutput(text or "Nothing was found.", provenance=least_trusted(*(hit.provenance for hit in hits)))

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        """A model must not be able to carry something from one chat to everyone by itself."""
        scope = arguments.get("scope")
        if tool.name == "remember" and scope not in _OWN and str(scope) in self._scopes(turn):
            return Ruling("ask", "other people will see this thought")
        return None

    async def notes(self, turn: Turn) -> str:
        return await self._recalled(turn) if turn.origin.own_session else ""

    async def transient(self, turn: Turn) -> str:
        """In a shared conversation, the next to speak may have no right to what is recalled for this sender."""
        return "" if turn.origin.own_session else await self._recalled(turn)

    def stubs(self, turn: Turn) -> dict[str, str]:
        return {} if turn.origin.own_session else {"search_memory": STUB}

    async def summarised(self, turn: Turn, summary: str, exchanges: Sequence[Exchange]) -> None:
        await self._memory.commit_summary(turn, summary)

    async def _recalled(self, turn: Turn) -> str:
        most = self._memory.settings.recall
        scopes = self._memory.in_use(self._scopes(turn).values())
        if not (most and scopes):
            return ""
        standing = await self._standing(turn, scopes)
        hits = await self._memory.search(turn.text, scopes=scopes, limit=max(_CANDIDATES, 2 * most), payer=turn)
        hits = await Viewpoint(self._host, turn.origin).hits(hits, self._knowledge)
        hits = [hit for hit in hits if not (standing and standing.shows(hit.id))]
        found = {hit.text: hit for hit in list(filter(_worth_recalling, hits))[:most]}
        # A preference bears on every reply, whatever its words.
        accounts = self._host.people.accounts(turn.origin.owner)
        others = [scope for scope in scopes if not (standing and scope in accounts)]
        for hit in await self._preferences(turn, others):
            found.setdefault(hit.text, hit)
        lines = []
        for hit in found.values():
            text = _quoted(hit, turn)
            if hit.provenance == "tainted":  # an address in a note would be free to fetch
                text = defanged(text)
            if any(_in_view(form, turn.conversation) for form in {hit.text, text}):
                continue
            if hit.provenance != "trusted":
                turn.outside.add(f"the recalled thought #{hit.id}")
            lines.append(f"[{hit.source}] {text}")
        return "\n".join(["[Recalled; it may or may not bear on this message]", *lines]) if lines else ""

    async def _standing(self, turn: Turn, scopes: list[str]) -> StandingThoughts | None:
        """In a private chat, put the person's standing thoughts ahead of the conversation."""
        own = sorted(set(self._host.people.accounts(turn.origin.owner)).intersection(scopes))
        if not (turn.origin.private and own and self._memory.settings.standing_tokens):
            return None
        standing = await StandingThoughts.load(self._host, turn, own)
        turn.preface = standing
        return standing

    def _result(self, hit: Hit, turn: Turn) -> str:
        if hit.kind == "document":
            return self._documents.supplied(hit, turn)
        return f"[{hit.source}] {clip(_quoted(hit, turn), _HIT_CHARACTERS)}"

    async def _preferences(self, turn: Turn, scopes: list[str]) -> list[Hit]:
        if not scopes:
            return []
        latest = await self._memory.preferences(scopes, turn.origin.sender, _CANDIDATES)
        seen = await Viewpoint(self._host, turn.origin).thoughts(latest)
        return [
            Hit("thought", each.id, each.label, each.text, 0, 0, each.provenance, each.author, each)
            for each in seen[:_PREFERENCES]
        ]

    def _scopes(self, turn: Turn) -> dict[str, str]:
        return self._memory.scopes(turn.origin, turn.agent.name, turn.rights)


def _worth_recalling(hit: Hit) -> bool:
    """A marked summary is not, since it would carry a conversation's outside text past /new."""
    if hit.thought and hit.thought.kind == "summary" and hit.provenance != "trusted":
        return False
    return bears(hit) and len(hit.text) <= _HIT_CHARACTERS


def _quoted(hit: Hit, turn: Turn) -> str:
    """Another person's thought goes in quotes on one line, so that no part of it can pass for a separate note."""
    if hit.thought and hit.author != turn.origin.sender:
        return f'"{" ".join(hit.text.split())}"'
    return hit.text


def _in_view(text: str, conversation: Conversation) -> bool:
    quoted = msgspec.json.encode(text).decode()
    return text in conversation.summary or any(
        text in getattr(message, "content", message.text)
        or any(quoted in call.arguments for call in getattr(message, "calls", ()))
        for exchange in conversation.exchanges
        for message in exchange.messages
    )
