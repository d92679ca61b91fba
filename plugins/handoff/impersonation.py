"""Keeping the label of the team's replies out of the model's."""

import re
from collections.abc import Iterator
from functools import cache

from sixgate.gateway import Host, Interceptor, Turn
from sixgate.plugins.handoff import wording

# Spelled out, since reading every catalogue would hold up the first turn. A test keeps the two alike.
_SHIPPED = (
    "A person from the team writes:",
    "Jemand aus dem Team schreibt:",
    "Una persona del equipo escribe:",
    "Uma pessoa da equipe escreve:",
    "Пишет человек из команды:",
    "团队成员回复:",
)
_WIDEST_GAP = 4
# These become spaces before the search. A set of them in every gap of a pattern would take 50 ms to compile.
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_TO_SPACES = dict.fromkeys(map(ord, _WHITESPACE + "*_~`\\\u200b\u200c\u200d\u200e\u200f\u2060"), " ")
_GAP = f" {{0,{_WIDEST_GAP}}}+"


class ImpersonationGuard(Interceptor):
    """Revises each reply as it streams. Overriding `outgoing` instead would make every stream wait for its end."""

    def __init__(self, host: Host) -> None:
        self._languages = host.people.languages

    async def incoming(self, turn: Turn) -> None:
        person = turn.origin.sender
        label = self._languages.for_person(person, wording.TEAM_LABEL)
        honest = self._languages.for_person(person, wording.BOT_LABEL)
        turn.draft.revise(_relabelling(label, honest), last=True)


class _Relabelling:
    """Puts `honest` in place of a shipped label in any case or emphasis, and of `label` exactly as it is worded."""

    def __init__(self, label: str, honest: str) -> None:
        self._honest = honest
        self._longest = max(map(len, (label, *_SHIPPED))) * (_WIDEST_GAP + 1)
        spellings = [_loosely(each) for each in _SHIPPED]
        label = _spaced(label)
        if not re.search(_any_of(spellings), label, re.IGNORECASE):
            spellings.append([f"(?-i:{re.escape(character)})" for character in label])
        begun = "|".join(first + "".join(rf"(?:{step}|{_GAP}\Z)" for step in rest) for first, *rest in spellings)
        self._whole = re.compile(rf"(?<![a-z])(?:{_any_of(spellings)})", re.IGNORECASE)
        self._begun = re.compile(rf"(?<![a-z])(?:{begun})\Z", re.IGNORECASE)

    def __call__(self, text: str, finished: bool) -> str:
        spaced = _spaced(text)
        if self._whole.search(spaced):
            text = self._honest.join(self._between_labels(text, spaced))
            spaced = _spaced(text)
        # Only an ending that may yet become the label waits for the next piece.
        begun = None if finished else self._begun.search(spaced, max(len(text) - self._longest, 0))
        return text[: begun.start()] if begun else text

    def _between_labels(self, text: str, spaced: str) -> Iterator[str]:
        start = 0
        for label in self._whole.finditer(spaced):
            yield text[start : label.start()]
            start = label.end()
        yield text[start:]


_relabelling = cache(_Relabelling)


def _spaced(text: str) -> str:
    """The text at the same length, with a space for each character of emphasis and each invisible one."""
    return text.translate(_TO_SPACES)


def _any_of(spellings: list[list[str]]) -> str:
    return "|".join("".join(steps) for steps in spellings)


def _loosely(label: str) -> list[str]:
    """A pattern for each character, with room for spaces and emphasis before it."""
    first, *rest = ["[:\uff1a]" if each == ":" else re.escape(each) for each in label.replace(" ", "")]
    return [first, *(_GAP + each for each in rest)]
