"""Other people's words within a message, labelled so that they can be erased with their author."""

import re

from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.text import clip

ERASED = "[Erased]"
"""What stands in the place of a quote whose author has been erased."""

_QUOTE_CHARACTERS = 4000
_THREAD_CHARACTERS = 8000
_CUT = r"\n\[… [\d,]+ characters left out …\]\n"  # as `clip` leaves it
_LABELLED = re.compile(rf"^> \[Quoting (.*)\](?:\n> .*|{_CUT}.*)*", re.MULTILINE)
_THREAD_LINE = re.compile(r"^> (\w+:\S+)(?: \(\S*\))?: .*", re.MULTILINE)


def quote_of(message: Incoming, limit: int = _QUOTE_CHARACTERS) -> str:
    """What a message replies to, as a Markdown quote that names its authors if they are known."""
    label = f"[Quoting {', '.join(message.quote_authors)}]\n" if message.quote_authors else ""
    return message.quote and _quoted(label + clip(message.quote, limit))


def quoted_file(author: str, text: str) -> str:
    """The text of a file that somebody else sent, as a Markdown quote that names them."""
    return _quoted(f"[Quoting {author}]\n{text}")


def quoted_thread(lines: str) -> str:
    """What `Channel.said_before` gave, as a Markdown quote. A cut leaves no words without their author."""
    return _quoted(re.sub(rf"({_CUT}).*\n?", r"\1", clip(lines, _THREAD_CHARACTERS)).rstrip("\n"))


def thread_authors(quoted: str) -> set[str]:
    """The people who have a line in a `quoted_thread`."""
    return set(_THREAD_LINE.findall(quoted))


def without_quotes_of(person: str, text: str) -> str:
    """A text with `ERASED` for each quote and thread's line of this person's."""
    text = _LABELLED.sub(lambda found: f"> {ERASED}" if person in found[1].split(", ") else found[0], text)
    return _THREAD_LINE.sub(lambda found: f"> {ERASED}" if person == found[1] else found[0], text)


def _quoted(text: str) -> str:
    return "> " + text.replace("\n", "\n> ")
