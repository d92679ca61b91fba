"""pulldown-cmark's events, flattened, together with the text that Markdown's rules would throw away."""

import functools
from collections.abc import Iterator
from typing import Any

lazy from pyromark import Markdown, Options

_CONTAINERS = {"BlockQuote", "List", "Item"}

# (kind, name, payload, first byte, end byte). The kind is "Start", "End" or "Leaf"; names are pulldown-cmark's.
Event = tuple[str, str, Any, int, int]


def parse(source: bytes) -> Iterator[Event]:
    """Besides the parser's own events there are "Definitions" leaves, for lines such as `[1]: https://…`."""
    events = _flattened(source)
    return _with_definitions(events, source) if b"]:" in source else events


def _flattened(source: bytes) -> Iterator[Event]:
    parser = _parser(tables=_has_modest_tables(source))
    event: Any
    for event, place in parser.events_with_range(source.decode(), merge_text=True):
        kind = "Leaf"
        if not isinstance(event, str) and ("Start" in event or "End" in event):
            [(kind, event)] = event.items()
        [(name, payload)] = [(event, None)] if isinstance(event, str) else event.items()
        yield kind, name, payload, place["start"], place["end"]


@functools.cache
def _parser(tables: bool) -> Any:
    extensions = Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS
    return Markdown(options=extensions | Options.ENABLE_TABLES if tables else extensions)


def _has_modest_tables(source: bytes) -> bool:
    """The parser pads every row to its header's width, so 3 kB could become a quarter of a million cells."""
    if b"|" not in source:
        return False
    lines = source.splitlines()
    return max(line.count(b"|") for line in lines) * len(lines) <= 2 * len(source)


def _with_definitions(events: Iterator[Event], source: bytes) -> Iterator[Event]:
    """Link definitions make no events, so look for them in the source that lies between the events."""
    done = 0
    for event in events:
        kind, name, _, start, end = event
        if kind != "End" or name in _CONTAINERS:
            yield from _definitions(source, done, end if kind == "End" else start)
        done = max(done, start if kind == "Start" else end)
        yield event
    yield from _definitions(source, done, len(source))


def _definitions(source: bytes, start: int, end: int) -> Iterator[Event]:
    first = source.find(b"[", start, end)
    if first >= 0 and source.find(b"]:", first, end) >= 0:
        yield "Leaf", "Definitions", source[first:end].decode().rstrip(), first, end
