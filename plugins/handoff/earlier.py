"""The exchanges from before a hand-off, and who may read the bot's answers in them."""

from collections.abc import Sequence

from msgspec import structs

from sixgate.gateway import Allowed, AssistantMessage, Exchange, Host, UserMessage
from sixgate.gateway.text import clip, speaker_of
from sixgate.plugins.handoff.records import EARLIER_CHARACTERS, Line

_TURNS = 50  # a turn that failed has a record but no exchange


async def as_lines(host: Host, session: int, exchanges: Sequence[Exchange]) -> list[Line]:
    """A session's latest exchanges. Each answer keeps its sources, since the record of its turn expires first."""
    turns = await host.sessions.turns([session], limit=_TURNS)
    documents = {found.exchange: tuple(found.record.documents or ()) for found in turns}
    names = await host.sessions.names({exchange.sender for exchange in exchanges})
    lines = []
    for exchange in exchanges:
        for message in exchange.messages:
            if isinstance(message, UserMessage | AssistantMessage) and message.text:
                by_bot = isinstance(message, AssistantMessage)
                text = host.config.redact(message.text)
                line = Line(
                    kind="bot" if by_bot else "earlier",
                    at=exchange.at,
                    author=exchange.sender,
                    name=speaker_of(exchange.messages) or names.get(exchange.sender, ""),
                    text=clip(text, EARLIER_CHARACTERS) if by_bot else text,
                    documents=documents.get(exchange.id) if by_bot else None,
                )
                lines.append(line)
    return lines


def readable(host: Host, lines: Sequence[Line], memory: Allowed | None) -> list[Line]:
    """The lines as someone with this `memory` right sees them. None is for a reader who sees everything.

    Where an answer's sources are not known, it takes the right to all of them.
    """
    shown = []
    for line in lines:
        documents = host.people.permissions.folders.names() if line.documents is None else line.documents
        is_closed = line.kind == "bot" and memory is not None and not memory.permits_documents(documents)
        shown.append(structs.replace(line, text="", documents=None, withheld=True) if is_closed else line)
    return shown
