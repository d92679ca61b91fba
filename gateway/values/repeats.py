"""Recognising a person's words where nothing labels them: in the bot's answers, and in quotes with no author."""

import re
from math import inf

lazy from sixgate.gateway.values.quotes import ERASED

# Chinese, Japanese and Thai put no spaces between words, so each of their characters counts as one.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ADDRESS = re.compile(r"(?<!\S)@\S+")  # a message is stored without the bot's name, but is quoted with it
_RUN = 6
"""So many words in a row are taken to be a repeat. Fewer are too often a common phrase."""
_SHORTEST_RUN = 4
"""A message that is shorter than `_RUN` is recognised whole, if it has this many words."""


class Words:
    """What a person wrote, as hashes. Each has the time of its first use, since nothing earlier can repeat it."""

    def __init__(self) -> None:
        self._runs: dict[int, float] = {}
        self._beginnings: set[int] = set()  # of the runs, by which most places in a text are passed over at once
        self._messages: dict[int, float] = {}
        self._answers: dict[int, float] = {}

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, text: str, at: float) -> None:
        """Take in one message."""
        words = _words(text)
        if not words:
            return
        _note(self._messages, _words(_ADDRESS.sub("", text)), at)
        length = min(len(words), _RUN)
        if length >= _SHORTEST_RUN:
            for start in range(len(words) - length + 1):
                _note(self._runs, words[start : start + length], at)
                self._beginnings.add(hash(words[start : start + _SHORTEST_RUN]))

    def add_answer(self, text: str, at: float) -> None:
        """Take in an answer to a quote of the person. These are not their words, so only a whole copy is a repeat."""
        words = _words(text)
        if len(words) >= _SHORTEST_RUN:
            _note(self._answers, words, at)

    def is_quoted_by(self, quote: str, at: float) -> bool:
        """Whether a quote is one of the messages, or repeats part of one."""
        words = _words(_ADDRESS.sub("", quote))
        is_whole = bool(words) and min(self._messages.get(hash(words), inf), self._answers.get(hash(words), inf)) <= at
        return is_whole or bool(self._repeats(_words(quote), at))

    def erased_from(self, text: str, at: float) -> str:
        """A text of this time, with `ERASED` for each stretch that repeats the person."""
        words = _words(text)
        if self._answers.get(hash(words), inf) <= at:
            return ERASED
        repeats = self._repeats(words, at)
        if not repeats:
            return text
        places = [found.span() for found in _WORD.finditer(text)]
        kept = []
        position = 0
        for first, last in repeats:
            kept.append(text[position : places[first][0]])
            position = places[last][1]
        return ERASED.join([*kept, text[position:]])

    def _repeats(self, words: tuple[str, ...], at: float) -> list[tuple[int, int]]:
        """The numbers of the first and the last word of each. Runs that overlap or touch are joined."""
        repeats: list[tuple[int, int]] = []
        beginnings = zip(*(words[offset:] for offset in range(_SHORTEST_RUN)), strict=False)
        for start, beginning in enumerate(beginnings):
            if hash(beginning) not in self._beginnings:
                continue
            for length in range(min(_RUN, len(words) - start), _SHORTEST_RUN - 1, -1):
                if self._runs.get(hash(words[start : start + length]), inf) <= at:
                    first, last = repeats.pop() if repeats and start <= repeats[-1][1] + 1 else (start, start)
                    repeats.append((first, max(last, start + length - 1)))
                    break
        return repeats


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(str.casefold, _WORD.findall(text)))


def _note(times: dict[int, float], words: tuple[str, ...], at: float) -> None:
    key = hash(words)
    times[key] = min(at, times.get(key, inf))
