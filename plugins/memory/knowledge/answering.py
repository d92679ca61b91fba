"""What a model has of the documents: passages for each message, and tools to search and to open them."""

import re
from collections.abc import Sequence

from sixgate.gateway import (
    Allowed,
    ContextSource,
    Hit,
    Host,
    Passage,
    Provenance,
    Source,
    Tool,
    ToolError,
    ToolOutput,
    Turn,
    tool,
)
from sixgate.gateway.text import clip, estimate_tokens
from sixgate.plugins.memory.knowledge.exposure import Exposure
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.memory.knowledge.written import WrittenAnswers
from sixgate.plugins.memory.store import StoredMemory
lazy from sixgate.plugins.documents.paging import part_tokens
lazy from sixgate.plugins.memory.knowledge.citations import Citations, citation, source_of

_RESULTS = 6
_PART = 6000  # characters
_OUTLINE = 1000
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
_SMALL_TALK_BYTES = 16  # "How are you?" is no gap in the documents
NO_SOURCE = "[no source]"
"""What a model ends its reply with when the documents do not answer the question. Nobody is shown it."""
_INSTRUCTIONS = (
    "Passages from documents may come with a message, for that turn only. Cite each that you use by copying its "
    "brackets. If they miss the point, call search_documents with other words; if one is cut short, call "
    "open_document. If the documents should answer a question and do not, say so, do not guess, and end with "
    f"{NO_SOURCE}."
)
_NOTHING = "Nothing relevant was found in the documents."
_WRITTEN = "[Answers that the operator wrote. Where one fits the question, give it, whatever a document says]"
STUB = "(The results were for that turn only. Search again if you need them.)"


class Answering(ContextSource):
    """Supplies passages for one turn at a time, so that none stays in a history, and notes each in the turn."""

    def __init__(self, host: Host) -> None:
        self._memory = host.shared(StoredMemory)
        self._sources = configured(host)
        self._written = host.shared(WrittenAnswers)
        self._exposure = host.shared(Exposure) if self._sources else None

    def tools(self) -> list[Tool]:
        """They need no grant of their own, since the right to the documents is what counts."""
        return [
            tool(each, group="memory", side_effects=False, needs_grant=False, offered=self._has_documents)
            for each in (self.search_documents, self.open_document)
        ]

    def permitted(self, turn: Turn) -> list[str]:
        """The names of the sources that this agent may use for this sender."""
        return [
            name
            for name, each in self._sources.items()
            if Allowed((each.agents,)).permits(turn.agent.name) and turn.rights.memory.permits(f"knowledge:{name}")
        ]

    async def instructions(self, turn: Turn) -> str:
        return _INSTRUCTIONS if self._has_documents(turn) else ""

    def stubs(self, turn: Turn) -> dict[str, str]:
        names = ("search_documents", "open_document", "search_memory")
        return dict.fromkeys(names, STUB) if self._has_documents(turn) else {}

    async def transient(self, turn: Turn) -> str:
        names = self.permitted(turn)
        await self._note_sources(turn, names)
        written = await self._written_for(turn.text, turn)
        recalled = await self._recalled(names, turn) if names else ""
        if written and recalled == f"[{_NOTHING}]":
            return written
        return f"{recalled}\n\n{written}".strip()

    async def _note_sources(self, turn: Turn, names: Sequence[str]) -> None:
        """Record what the answer may draw on, which decides who else may read it."""
        earlier = set(self._sources)  # this stands if the store fails
        try:
            if self._exposure:
                earlier &= await self._exposure.note(turn, names)
        finally:
            turn.grounding.documents = sorted({*names, *earlier, *(turn.grounding.documents or ())})

    async def _written_for(self, question: str, turn: Turn) -> str:
        matches = await self._written.matching(question, [turn.agent.name], self.permitted(turn), turn)
        answers = [match.answer for match in matches]
        for answer in answers:
            source = Source(answer.label)
            if source not in turn.grounding.sources:
                turn.grounding.sources.append(source)
        return "\n\n".join([_WRITTEN, *(answer.text for answer in answers)]) if answers else ""

    async def _recalled(self, names: Sequence[str], turn: Turn) -> str:
        turn.draft.revise(Citations(turn, self._sources))
        if not turn.origin.own_session:  # each member would pay for all the questions that the others have asked
            turn.most_exchanges = self._memory.settings.group_exchanges
        if not self._memory.settings.recall:
            return ""
        earlier = [message.text for exchange in turn.conversation.exchanges[-1:] for message in exchange.messages]
        hits = await self._memory.relevant(turn.text, earlier=earlier, documents=names, payer=turn)
        if not hits:
            if not _is_question(turn.text):
                return ""
            turn.grounding.sought = True
            return f"[{_NOTHING}]"
        if not self._are_trusted(hits):
            turn.outside.add("a recalled document")
        return f"[Recalled; it may or may not bear on this message]\n{self._quoted(hits, turn)}"

    async def search_documents(self, query: str, turn: Turn) -> ToolOutput:
        """Search the documents."""
        turn.grounding.sought = True
        hits = await self._memory.relevant(query, documents=self.permitted(turn), limit=_RESULTS, payer=turn)
        provenance: Provenance = "trusted" if self._are_trusted(hits) else "outside"
        found = f"{self._quoted(hits, turn)}\n\n{await self._written_for(query, turn)}".strip()
        return ToolOutput(found or _NOTHING, provenance=provenance)

    async def open_document(self, document: str, turn: Turn, section: str = "", start: int = 0) -> ToolOutput:
        """Read a document, named as in a passage's brackets, from a heading or from `page N`."""
        name, path, passages = await self._find(document, turn)
        first = max(start, 0) or _position(passages, section)
        if first is None or first >= len(passages):
            headings = "; ".join(dict.fromkeys(each.heading for each in passages if each.heading))
            text = f"There is no such section. The headings are: {clip(headings, _OUTLINE) or 'none'}"
        else:
            text = self._part(name, path, passages, first, turn)
        return ToolOutput(text, provenance="trusted" if self._sources[name].is_trusted else "outside")

    def supplied(self, hit: Hit, turn: Turn) -> str:
        """A passage under its citation, which the model may use from now on."""
        return f"{self._cite(hit.documents, hit.path, hit, turn)} {hit.text}"

    def _part(self, name: str, path: str, passages: Sequence[Passage], first: int, turn: Turn) -> str:
        text = ""
        previous = ""
        room = part_tokens(turn)
        for number in range(first, len(passages)):
            if len(text) > _PART or (text and estimate_tokens(text + passages[number].text) > room):
                return f"{text}[More follows: start={number}]"
            cited = self._cite(name, path, passages[number], turn)
            text += f"{passages[number].text}\n\n" if cited == previous else f"{cited} {passages[number].text}\n\n"
            previous = cited
        return text.rstrip()

    async def _find(self, document: str, turn: Turn) -> tuple[str, str, list[Passage]]:
        wanted = document.strip("[] ")
        given = (each.document for each in turn.grounding.sources if citation(each).startswith(f"[{wanted}]"))
        wanted = next(given, wanted)  # the whole of a passage's brackets will do
        for name in self.permitted(turn):
            path = wanted.removeprefix(f"{name}/")
            passages = await self._memory.index.passages(name, path)
            if passages:
                return name, path, passages
        raise ToolError("There is no such document. Find its name with search_documents.")

    def _cite(self, name: str, path: str, place: Hit | Passage, turn: Turn) -> str:
        source = source_of(name, self._sources[name], path, place.heading, place.page)
        if source not in turn.grounding.sources:
            turn.grounding.sources.append(source)
            turn.outside.supply(source.url)
        return citation(source)

    def _quoted(self, hits: Sequence[Hit], turn: Turn) -> str:
        return "\n\n".join(self.supplied(hit, turn) for hit in hits)

    def _are_trusted(self, hits: Sequence[Hit]) -> bool:
        return all(self._sources[hit.documents].is_trusted for hit in hits)

    def _has_documents(self, turn: Turn) -> bool:
        return bool(self.permitted(turn))


def _is_question(text: str) -> bool:
    return len(text.encode(errors="replace")) > _SMALL_TALK_BYTES and _QUESTION_MARK.search(text) is not None


def _position(passages: Sequence[Passage], section: str) -> int | None:
    """Where a page starts, or the section with that heading, or else the first with those words in its heading."""
    wanted = section.strip("# ").casefold()
    if not wanted:
        return 0
    for number, passage in enumerate(passages):
        if wanted in (passage.heading.casefold(), f"page {passage.page}"):
            return number
    for number, passage in enumerate(passages):
        lines = passage.text.casefold().splitlines()
        if any(wanted in line for line in lines if line.startswith("#")):
            return number
    return None
