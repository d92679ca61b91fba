"""Reading what was written in a thread before the bot was called into it."""

from sixgate.channels.discord.api import RestApi
from sixgate.channels.discord.inbound import whole_text
from sixgate.channels.discord.objects import Message
from sixgate.gateway.text import THREAD_CHARACTERS

_PAGE_SIZE = 100


async def lines_before(api: RestApi, thread: str, message: str) -> list[str]:
    """A line for each earlier message, oldest first. Of a thread that will be cut, only the two ends are fetched."""
    path = f"/channels/{thread}/messages"
    lines: dict[int, str] = {}
    before = int(message)
    while sum(map(len, lines.values())) <= THREAD_CHARACTERS:
        page = await api.get(path, list[Message], before=before, limit=_PAGE_SIZE)
        lines |= _lines(page)
        if len(page) < _PAGE_SIZE:
            break
        before = min(int(each.id) for each in page)
    else:
        start = await api.get(path, list[Message], after=0, limit=_PAGE_SIZE)
        lines |= _lines([each for each in start if int(each.id) < before])
    return [lines[id] for id in sorted(lines)]


def _lines(messages: list[Message]) -> dict[int, str]:
    """By id, for those that have any text."""
    lines = {}
    for each in messages:
        # A thread that was begun on a message starts with an empty one that refers to it.
        said = each if each.content else each.referenced_message or each
        if text := whole_text(said.forwarded or said):
            lines[int(each.id)] = " ".join(f"discord:{said.author.id} ({said.author.username}): {text}".split())
    return lines
