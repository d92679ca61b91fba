"""Other people's words within a message, labelled so that they can be erased with their author."""

import re

from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.text import clip

ERASED = "[Erased]"
"""What stands in the place of a quote whose author has been erased."""

QUOTE_CHARACTERS = 4000
THREAD_CHARACTERS = 8000
"""Of a longer `Channel.said_before`, the model gets only the start and the end, and the sender is told."""
_CUT = r"\n\[… [\d,]+ characters left out …\]\n"  # as `clip` leaves it
_LABELLED = re.compile(rf"^> \[Quoting (.*)\](?:\n> .*|{_CUT}.*)*", re.MULTILINE)
_THREAD_LINE = re.compile(r"^> (\w+:\S+)(?: \(\S*\))?: .*", re.MULTILINE)
_THREAD_HEADING = "[Earlier in this thread]"
_LEADING = re.compile(rf"> .*(?:\n> .*|{_CUT}.*)*")


def quote_of(message: Incoming, limit: int = QUOTE_CHARACTERS) -> str:
    """What a message replies to, as a Markdown quote that names its authors if they are known."""
    label = f"[Quoting {', '.join(message.quote_authors)}]\n" if message.quote_authors else ""
    return message.quote and _quoted(label + clip(message.quote, limit))


def quoted_file(author: str, text: str) -> str:
    """The text of a file that somebody else sent, as a Markdown quote that names them."""
    return _quoted(f"[Quoting {author}]\n{text}")


def quoted_thread(lines: str) -> str:
    """What `Channel.said_before` gave, as a Markdown quote. A cut leaves no words without their author."""
    return _quoted(re.sub(rf"({_CUT}).*\n?", r"\1", clip(lines, THREAD_CHARACTERS)).rstrip("\n"))


def thread_authors(quoted: str) -> set[str]:
    """The people who have a line in a `quoted_thread`."""
    return set(_THREAD_LINE.findall(quoted))


def without_quotes_of(person: str, text: str) -> str:
    """A text with `ERASED` for each quote and thread's line of this person's."""
    lines = _lines_of(person, text)
    text = _LABELLED.sub(lambda found: f"> {ERASED}" if person in found[1].split(", ") else found[0], text)
    return lines.sub(f"> {ERASED}", text)


def without_quotes(text: str) -> str:
    """A message without the quotes and files of other people's that were added to it."""
    return _LABELLED.sub("", text).strip()


def quotes_by(person: str, text: str) -> list[str]:
    """The words that `without_quotes_of` takes out, without their labels."""
    labelled = [found[0].partition("\n")[2] for found in _LABELLED.finditer(text) if person in found[1].split(", ")]
    return labelled + _lines_of(person, text).findall(text)


def split_quote(text: str) -> tuple[str, str]:
    """The quote that a message begins with, if any, without its first mark; and the rest of the message."""
    found = _LEADING.match(text)
    return (found[0].removeprefix("> "), text[found.end() :].lstrip("\n")) if found else ("", text)


def _lines_of(person: str, text: str) -> re.Pattern[str]:
    """Finds a person's lines in a thread. The first release named their authors without the platform."""
    names = [person, person.partition(":")[2]] if _THREAD_HEADING in text else [person]
    return re.compile(rf"^> (?:{'|'.join(map(re.escape, names))})(?: \(\S*\))?: (.*)", re.MULTILINE)


def _quoted(text: str) -> str:
    return "> " + text.replace("\n", "\n> ")
