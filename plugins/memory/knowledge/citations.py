"""Naming sources to the model, and checking those that it cites while its reply is still being written."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from sixgate.gateway import AssistantMessage, Source, ToolResult, Turn, UserMessage
from sixgate.plugins.documents import SUFFIXES
from sixgate.plugins.memory.knowledge.answering import NO_SOURCE
from sixgate.plugins.memory.knowledge.settings import KnowledgeSettings

_CODE = r"```(?s:.*?)(?:```|\Z)|`[^`\n]*`?"
_CITATION = r" ?\[(?P<label>[^\[\]\n]{1,600})\](?:\((?P<url>[^\s()]{0,2000})\))?"
_PARTS = re.compile(f"{_CODE}|{_CITATION}")
_UNFINISHED = re.compile(r" ?\[[^\[\]\n]{0,600}(?:\](?:\([^\s()]{0,2000})?)?\Z| \Z")
_LONGEST_CITATION = 2610
_ENDINGS = "|".join(map(re.escape, sorted(SUFFIXES)))
_FILE = re.compile(rf"(?:sources?: *)?(?P<name>[^,;:]*[^,;: ](?:{_ENDINGS}))(?=$|[,;:#]| p(?:age|\.))", re.IGNORECASE)


def source_of(name: str, settings: KnowledgeSettings, path: str, heading: str = "", page: int = 0) -> Source:
    """A place in one of a source's documents."""
    url = settings.link_to(path)
    return Source(f"{name}/{path}", heading, page, f"{url}#page={page}" if url and page else url)


def citation(source: Source) -> str:
    """As it heads a passage, and as it stands in a reply."""
    return f"[{_label(source)}]({source.url})" if source.url else f"[{_label(source)}]"


def _label(source: Source) -> str:
    """Its parts come from documents, so they must not be able to close the brackets or open markup."""
    parts = [source.document, source.heading, f"page {source.page}" if source.page else ""]
    text = re.sub(r"\]\([^\s()]*\)|[`<>]", "", ", ".join(filter(None, parts)))
    return " ".join(text.replace("[", "(").replace("]", ")").split())


class Citations:
    """Makes each citation in a reply that of a source which the model was given, or takes it out."""

    def __init__(self, turn: Turn, sources: Mapping[str, KnowledgeSettings]) -> None:
        self._turn = turn
        self._prefixes = tuple(f"{name}/" for name in sources)
        links = (settings.link_to("\0") for settings in sources.values())
        self._sites = tuple(link.partition("%00")[0] for link in links if link)

    def __call__(self, text: str, finished: bool) -> str:
        """Until the text is finished, what may yet become a citation is held back."""
        if not finished:
            unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_CITATION, 0))
            text = text[: unfinished.start()] if unfinished else text
        checked = _PARTS.sub(self._checked, text)
        if finished and NO_SOURCE in text.lower():
            self._turn.grounding.declined = True
            return checked.strip() or "I found nothing about that in the documents."
        return checked

    def _checked(self, found: re.Match[str]) -> str:
        label, url = found["label"], found["url"]
        if label is None:
            return found[0]
        if f"[{label.lower()}]" == NO_SOURCE:
            return ""
        space = " " if found[0].startswith(" ") else ""
        if not label.startswith(self._prefixes) and (not url or url.startswith(self._sites)):
            label = self._with_folder(label)
        if label.startswith(self._prefixes):
            if any(found[0].lstrip() in text for text in self._checked_earlier()):
                return found[0]
            sources = self._meant(label)
            return space + " ".join(map(citation, sources)) if sources else ""
        if url and url.startswith(self._sites) and not self._turn.outside.supplies(url):
            given = any(url == source.url.partition("#")[0] for source in self._turn.grounding.sources)
            return found[0] if given else space + label
        if not url and self._names_unknown_file(label):
            return ""
        return found[0]

    def _with_folder(self, label: str) -> str:
        """Models often leave out the folder of a document that they were given."""
        file = _FILE.match(label)
        if file is None or self._is_known(f"[Attached: {file['name']}]"):
            return label
        for source in self._turn.grounding.sources:
            if source.document.casefold().endswith(f"/{file['name'].casefold()}"):
                return source.document + label[file.end() :]
        return label

    def _names_unknown_file(self, label: str) -> bool:
        file = _FILE.match(label)
        return file is not None and not self._is_known(file["name"].rpartition("/")[2])

    def _is_known(self, name: str) -> bool:
        """Whether the conversation has it, as it has the name of an attachment or of a file that a tool has read."""
        conversation = self._turn.conversation
        texts = [conversation.summary]
        for message in chain(*(each.messages for each in conversation.exchanges), self._turn.messages):
            texts.append(message.text)
            if isinstance(message, UserMessage):
                texts.append(message.notes)
            elif isinstance(message, AssistantMessage):
                texts += (str(call.arguments) for call in message.calls)
        return any(name.casefold() in text.casefold() for text in texts)

    def _meant(self, label: str) -> list[Source]:
        """Models put several sources in one pair of brackets, too."""
        starts = "|".join(map(re.escape, self._prefixes))
        named = (self._supplied(part) for part in re.split(rf"[;,] *(?={starts})", label))
        return list(dict.fromkeys(filter(None, named)))

    def _supplied(self, label: str) -> Source | None:
        """The source with this label, or else its document alone, if only the heading or the page is wrong."""
        supplied = self._turn.grounding.sources
        for source in supplied:
            if label == _label(source):
                return source
        for source in supplied:
            whole = Source(source.document, url=source.url.removesuffix(f"#page={source.page}"))
            if re.match(rf"{re.escape(_label(whole))}(?:$|[,;:# ])", label):
                self._turn.outside.supply(whole.url)
                return whole
        return None

    def _checked_earlier(self) -> Iterator[str]:
        """Earlier replies, and this turn's results, among which are delegates' answers."""
        for exchange in self._turn.conversation.exchanges:
            yield from (message.text for message in exchange.messages if isinstance(message, AssistantMessage))
        yield from (each.text for each in self._turn.messages if isinstance(each, ToolResult) and not each.failed)
