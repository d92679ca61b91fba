"""Showing a document to a turn's model, a part at a time."""

from bisect import bisect_right

from sixgate.gateway import Host, Model, ToolError, ToolOutput, ToolResult, Turn
from sixgate.gateway.text import estimate_tokens, message_tokens
from sixgate.plugins.documents import Document, read_document

_PART_CHARACTERS = 12_000
_LEAST_PART_TOKENS = 100
MAX_CHARACTERS = 20_000_000
_SCANS_AT_ONCE = 5


def possible_models(host: Host, turn: Turn) -> list[Model]:
    """The model that answers a turn or, where the router chooses, those that it may choose from."""
    named = turn.conversation.choices.get("model") or turn.agent.settings.model
    if named in host.models:
        return [host.models.require(named)]
    return [model for model in host.models.all() if turn.rights.may_use(model)]


def scans_for(host: Host, turn: Turn) -> int:
    """How many scanned pages to show at once: none if no model could see them."""
    return _SCANS_AT_ONCE if any(model.vision for model in possible_models(host, turn)) else 0


def scans_note(document: Document) -> str:
    """Tells the model which page each image is."""
    pages = ", ".join(str(scan.page) for scan in document.scans)
    return pages and f"[The images are these scanned pages, in order: {pages}]"


def part_tokens(turn: Turn) -> int:
    """The most that one part may take: under half the room for results, so that two calls at once both fit."""
    pinned = sum(exchange.tokens for exchange in turn.conversation.exchanges if exchange.pinned)
    said = message_tokens([message for message in turn.messages if not isinstance(message, ToolResult)])
    return max((turn.room - pinned - said) * 2 // 5, _LEAST_PART_TOKENS)


def _fitting(text: str, tokens: int) -> int:
    """How many characters from the start fit. A part that must be shortened ends with a whole line if it can."""
    if estimate_tokens(text) <= tokens:
        return len(text)
    size = bisect_right(range(1, len(text)), tokens, key=lambda end: estimate_tokens(text[:end]))
    return text.rfind("\n", size // 2, size) + 1 or size


async def read_part(
    host: Host,
    turn: Turn,
    data: bytes,
    *,
    start: int,
    page: int,
    name: str,
    media_type: str = "",
    url: str = "",
    raw: bool = False,
) -> ToolOutput:
    """A tool's result: the text from character `start` or from a `page`, and how to go on.

    A `raw` file comes as it was written, with any text that its reader cannot see.
    """
    start = max(start, 0)
    scans = scans_for(host, turn)
    document = await read_document(
        data,
        name="" if raw else name,
        limit=MAX_CHARACTERS if page > 0 else start + _PART_CHARACTERS + 1,
        person=turn.origin.sender,
        media_type=media_type,
        url=url,
        scans=scans if page > 0 or not start else 0,  # later parts do not repeat the first one's images
        scans_from=page,
        invisible_text=raw,
    )
    if page > 0 and document.page_starts:
        if page > len(document.page_starts):
            raise ToolError(f"The last page is {len(document.page_starts)}.")
        start = document.page_starts[page - 1]
    end = start + _fitting(document.text[start : start + _PART_CHARACTERS], part_tokens(turn))
    lines = [document.text[start:end], scans_note(document)]
    lines += (f"[In this file, {remark}.]" for remark in document.remarks)
    if scans and document.remarks and document.page_starts:
        lines.append("[Pass `page` to see a scanned page.]")
    if len(document.text) > end:
        lines.append(f"[More follows: start={end}]")
    return ToolOutput("\n".join(filter(None, lines)), tuple(scan.image for scan in document.scans))
