"""Finding lines in a workspace's files, and listing what was found."""

from functools import partial

import trio

from sixgate.gateway import Turn
from sixgate.gateway.concurrency import in_thread
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.documents import read_document
from sixgate.plugins.workspace.folder import Folder
from sixgate.plugins.workspace.linked import Location
lazy from sixgate.plugins.documents.paging import MAX_CHARACTERS

_OPENING_CHARACTERS = 1000  # a first part may be little longer, if the window is small
_LINE_CHARACTERS = 200
MOST_LINES = 200
_SEARCHED_AT_ONCE = 100_000  # characters

type Shown = tuple[str, list[Location]]
"""A tool's result, and the files whose names or contents are in it."""


async def text_of(folder: Folder, path: str, turn: Turn) -> str:
    """A file's text, whatever its format."""
    person = turn.origin.sender
    data = await in_thread(person, partial(folder.read, path))
    return (await read_document(data, name=path, limit=MAX_CHARACTERS, person=person)).text


async def lines_with(wanted: str, text: str) -> list[str]:
    """The numbered lines that hold a casefolded text, up to one more than is shown."""
    found: list[str] = []
    start = 0
    first_number = 1
    while start < len(text) and len(found) <= MOST_LINES:
        end = text.find("\n", start + _SEARCHED_AT_ONCE) + 1 or len(text)
        block = text[start:end]
        if wanted in block.casefold():
            position = start
            for number, line in enumerate(block.removesuffix("\n").split("\n"), first_number):
                column = line.casefold().find(wanted)
                if column >= 0:
                    found.append(f"{number}: {_excerpt(line, column, position)}")
                position += len(line) + 1
        first_number += block.count("\n")
        start = end
        await trio.lowlevel.checkpoint()
    return found[: MOST_LINES + 1]


def _excerpt(line: str, column: int, position: int) -> str:
    """The part of a line around a match and, past a file's opening, where `read_file` finds it."""
    skipped = max(0, min(column - _LINE_CHARACTERS // 2, len(line) - _LINE_CHARACTERS))
    where = f" [start={position + skipped}]" if position + column >= _OPENING_CHARACTERS else ""
    return line[skipped : skipped + _LINE_CHARACTERS] + where


def listing(lines: list[tuple[Location, str]], otherwise: str) -> Shown:
    """Each line comes after the file that it is about."""
    shown = lines[:MOST_LINES]
    more = "\n[and more]" if len(lines) > MOST_LINES else ""
    text = valid_unicode("\n".join(line for _, line in shown)) + more
    return text or otherwise, [location for location, _ in shown]
