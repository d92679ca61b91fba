"""Taking apart the links and images in a reply that could carry data to an address of the model's choosing.

One space does it: `[text] (address)`, `[label] : address` and `< img src=address>` are plain text, so the address shows
and nothing loads. A reference link goes with its definition, so text that has been streamed never has to change.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

lazy from pyromark import Options, events_with_range

from sixgate.gateway.values.text import valid_unicode

Supplies = Callable[[str], bool]

# Every link needs one of these. At the end of the text, the next character may yet make one.
_MARKUP = re.compile(r"\](?=[(:]|\Z)|<(?=[A-Za-z]|\Z)")
_THROUGH_BLANK_LINE = re.compile(r"(.*)\n[ \t]*\r?\n", re.DOTALL)
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # a client that drops them would join what they part

# Only the plainest spellings are let through, which every renderer reads alike.
_LETTER = r"""[^\s<>()\[\]`"\\]"""
_ADDRESS = rf"(?P<address>(?:{_LETTER}|\({_LETTER}*+\))++)"
_WORDS = r'"[^\n<>\[\]`"\\]*+"'
_INLINE = re.compile(rf"\]\(<?{_ADDRESS}>?(?: {_WORDS})?\)")
_DEFINITION = re.compile(rf"\]: *<?{_ADDRESS}>?(?: {_WORDS})? *\r?$", re.MULTILINE)
_LABEL = re.compile(r"\[[\w ^.-]+\Z")
_HTML_LINK = re.compile(rf'<(?:a href|img src)="{_ADDRESS}"(?: (?:alt|title|width|height)={_WORDS})* ?/?>')
_BARE_TAG = re.compile(r"<(?!script|style)[a-z][a-z0-9]* ?/?>", re.IGNORECASE)

_PASSES = 4
_REREAD_SHARE = 8


class LinkFilter:
    """Takes a reply piece by piece. What it has shown only grows, and never holds a link that was not supplied."""

    def __init__(self, supplies: Supplies, before: str = "") -> None:
        """`before` is what the reader sees ahead of this text, which may have left a code block open."""
        self.shown = ""
        self._supplies = functools.cache(supplies)
        self._held = ""
        self._context = before
        """What is shown, from the last place at which the parser can start afresh."""

    def feed(self, text: str) -> None:
        """Show as much as can be judged. Whether markup is code is known only when its paragraph ends."""
        self._held += _CONTROLS.sub("", valid_unicode(text))
        self._show_plain_start()
        paragraphs = _THROUGH_BLANK_LINE.match(self._held) if "\n" in text else None
        # The steps grow with a long block, so that reading it again each time stays linear.
        if paragraphs and paragraphs.end(1) * _REREAD_SHARE >= len(self._context):
            self._judge(paragraphs.end(1))
            self._show_plain_start()

    def close(self) -> str:
        """The whole text, now that no more follows."""
        if self._held:
            self._judge(len(self._held))
        return self.shown

    def _show_plain_start(self) -> None:
        places = (found.start() for found in _MARKUP.finditer(self._held))
        end = next((place for place in places if not self._is_allowed(self._held, place)), len(self._held))
        self.shown += self._held[:end]
        self._context += self._held[:end]
        self._held = self._held[end:]

    def _is_allowed(self, text: str, place: int) -> bool:
        if link := _INLINE.match(text, place) or _HTML_LINK.match(text, place):
            return self._supplies(link["address"])
        return _BARE_TAG.match(text, place) is not None

    def _is_supplied_definition(self, text: str, place: int) -> bool:
        link = _DEFINITION.match(text, place)
        return bool(link and _LABEL.search(text, max(place - 100, 0), place) and self._supplies(link["address"]))

    def _judge(self, length: int) -> None:
        start = len(self._context)
        text = self._context + self._held[:length]
        restart = 0
        # Taking one link apart can change what counts as code, and so lay another bare.
        for _ in range(_PASSES):
            layout = _Layout(text)
            live = [place for place in self._suspects(text, start) if not layout.is_inert(place)]
            if not live:
                restart = layout.restart
                break
            text = _spaced(text, live)
        else:
            text = _spaced(text, self._suspects(text, start))
        self.shown += text[start:]
        self._context = text[restart:]
        self._held = self._held[length:]

    def _suspects(self, text: str, start: int) -> list[int]:
        places = (found.start() for found in _MARKUP.finditer(text, start) if found.end() < len(text))
        return [at for at in places if not (self._is_allowed(text, at) or self._is_supplied_definition(text, at))]


def with_links_shown(text: str, supplies: Supplies) -> str:
    """A finished text, with every link taken apart whose address was not supplied."""
    links = LinkFilter(supplies)
    links.feed(text)
    return links.close()


def _spaced(text: str, places: list[int]) -> str:
    cuts = [place + 1 for place in places]
    return " ".join(text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))


class _Layout:
    """Where a text has code and plain words. Renderers differ on tables, so both readings must agree."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._source = text.encode()
        self._counted = (0, 0)
        self._readings = [_read(self._source, tables=False)]
        if "|" in text:
            self._readings.append(_read(self._source, tables=True))
        fresh = set.intersection(*(starts for _, starts in self._readings))
        self.restart = len(self._source[: max(fresh, default=0)].decode())
        """The start of the last block that nothing before it bears on."""

    def is_inert(self, place: int) -> bool:
        """Whether the markup at a place does nothing. Ask in rising order, as the parser counts bytes."""
        characters, offset = self._counted
        offset += len(self._text[characters:place].encode())
        self._counted = (place, offset)
        # A definition that comes later can turn words with `](` into a link.
        inert = (_CODE,) if self._text.startswith("](", place) else (_CODE, _PROSE)
        return all(kinds[offset] in inert for kinds, _ in self._readings)


_CODE = ord("c")
_PROSE = ord("p")


def _read(source: bytes, *, tables: bool) -> tuple[bytearray, set[int]]:
    """The kind of each byte, and where the outermost blocks start that follow a blank line."""
    kinds = bytearray(len(source))
    starts: set[int] = set()
    lines = source.splitlines()
    if tables and max(line.count(b"|") for line in lines) * len(lines) > 50 * len(source):
        return kinds, starts  # the parser would pad every row to the widest
    inside: list[Any] = []
    event: Any
    for event, place in events_with_range(source.decode(), options=Options.ENABLE_TABLES if tables else Options(0)):
        start, end = place["start"], place["end"]
        [(name, payload)] = [(event, None)] if isinstance(event, str) else event.items()
        if name == "Start":
            if not inside and source.endswith((b"\n\n", b"\n\r\n"), 0, start):
                starts.add(start)
            inside.append(payload)
            if isinstance(payload, dict) and payload.get("Link", {}).get("link_type") in ("Autolink", "Email"):
                kinds[start] = _PROSE  # it shows its own address
        elif name == "End":
            inside.pop()
        elif name == "Code" or (name == "Text" and "CodeBlock" in inside[-1]):
            kinds[start:end] = bytes([_CODE]) * (end - start)
        elif name == "Text":
            kinds[start:end] = bytes([_PROSE]) * (end - start)
    return kinds, starts
