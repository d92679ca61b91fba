"""Chat templates, and the default one."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

Turns = Sequence[dict[str, str]]
"""Each has a `role` and its `content`."""


class RawPrompt(NamedTuple):
    text: str
    stop: tuple[str, ...]


class ChatTemplate(Protocol):
    async def render(self, turns: Turns) -> RawPrompt:
        """End with the opening of the assistant's reply. Raises `ModelError`."""


class Markers:
    """The strings that a server reads as control tokens. In a message they could forge another role's turn."""

    def __init__(self, markers: Iterable[str] = ()) -> None:
        any_of = "|".join([r"<[|｜][^<>\s]{1,60}>", *map(re.escape, filter(None, markers))])
        self._first_character = re.compile(f"(?=(?:{any_of})).")

    def defused(self, turns: Turns) -> Turns:
        """A zero-width space makes a marker plain text, which reads the same."""
        return [turn | {"content": self._first_character.sub("\\g<0>\u200b", turn["content"])} for turn in turns]


class ChatMl:
    _markers = Markers()

    async def render(self, turns: Turns) -> RawPrompt:
        history = "".join(
            f"<|im_start|>{turn['role']}\n{turn['content']}<|im_end|>\n" for turn in self._markers.defused(turns)
        )
        return RawPrompt(f"{history}<|im_start|>assistant\n", ("<|im_end|>",))
