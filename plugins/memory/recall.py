"""What a model has of memory: two tools, and what is recalled for it unasked."""

import msgspec

from sixgate.gateway import (
    Allowed,
    ContextSource,
    Conversation,
    Host,
    JsonObject,
    Ruling,
    ThoughtKind,
    Tool,
    ToolError,
    Turn,
    clip,
    suggestion,
    tool,
)
from sixgate.plugins.memory.knowledge import KnowledgeSettings

_LEAST_COVERAGE = 0.12
_PREFERENCES = 5
_HIT_CHARACTERS = 1500
_OWN = ("user", "chat")


class Recall(ContextSource):
    def __init__(self, host: Host) -> None:
        self._memory = host.memory
        self._knowledge = host.section("knowledge", dict[str, KnowledgeSettings])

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
        thought = await self._memory.commit(scopes[name], kind, text, turn.origin.sender, refers_to, supersedes)
        return f"Remembered as #{thought.id}."

    async def search_memory(self, query: str, turn: Turn) -> str:
        """Search thoughts, past conversations and documents by keywords."""
        scopes, owner = list(self._scopes(turn).values()), turn.origin.owner
        hits = await self._memory.search(
            query, scopes=scopes, owner=owner if owner in scopes else "", documents=self._documents(turn)
        )
        return "\n\n".join(f"[{hit.source}] {clip(hit.text, _HIT_CHARACTERS)}" for hit in hits) or "Nothing was found."

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        """A model must not be able to carry something from one chat to everyone by itself."""
        scope = arguments.get("scope")
        if tool.name == "remember" and scope not in _OWN and str(scope) in self._scopes(turn):
            return Ruling("ask", "other people will see this thought")
        return None

    async def instructions(self, turn: Turn) -> str:
        return "When you answer from a document, name it as its brackets do." if self._documents(turn) else ""

    async def notes(self, turn: Turn) -> str:
        memory, most = self._memory, self._memory.settings.recall
        scopes, documents = memory.in_use(self._scopes(turn).values()), self._documents(turn)
        if not (most and (scopes or documents)):
            return ""
        hits = await memory.search(turn.text, scopes=scopes, documents=documents, limit=2 * most)
        relevant = [hit for hit in hits if hit.coverage >= _LEAST_COVERAGE and len(hit.text) <= _HIT_CHARACTERS]
        found = {hit.text: hit.source for hit in relevant[:most]}
        # A preference bears on every reply, whatever its words.
        for thought in await memory.listed(scopes, kind="preference", limit=_PREFERENCES) if scopes else ():
            found.setdefault(thought.text, f"#{thought.id} preference")
        lines = [f"[{source}] {text}" for text, source in found.items() if not _in_view(text, turn.conversation)]
        return "\n".join(["[Recalled; it may or may not bear on this message]", *lines]) if lines else ""

    def _scopes(self, turn: Turn) -> dict[str, str]:
        return self._memory.scopes(turn.origin, turn.agent.name, turn.rights)

    def _documents(self, turn: Turn) -> list[str]:
        return [
            name
            for name, each in self._knowledge.items()
            if Allowed((each.agents,)).permits(turn.agent.name) and turn.rights.memory.permits(f"knowledge:{name}")
        ]


def _in_view(text: str, conversation: Conversation) -> bool:
    quoted = msgspec.json.encode(text).decode()
    return text in conversation.summary or any(
        text in getattr(message, "content", message.text)
        or any(quoted in call.arguments for call in getattr(message, "calls", ()))
        for exchange in conversation.exchanges
        for message in exchange.messages
    )
