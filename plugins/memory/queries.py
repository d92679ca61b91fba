"""How a message is searched for. Every sentence of a long one is weighed, and a bounded amount is looked up.

People put their question before, after or inside what they paste. The questions are searched for on their own, so that
the paste does not outvote them. What else does not fit is chosen by how unlike the rest of the message it is.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import trio

from sixgate.plugins.embeddings import Vectors
from sixgate.plugins.memory.terms import keywords_of

_SHORT_CHARACTERS = 500  # every embedding model reads this much of a query: its two ends, if it is longer
_END_CHARACTERS = _SHORT_CHARACTERS // 2
_EXCERPT_CHARACTERS = 1500  # embedded besides the ends
_MOST_QUESTIONS = 4
_QUESTION_CHARACTERS = 350
_MOST_KEYWORDS = 4096
_IN_PLACE_CHARACTERS = 5000  # a longer message is worth a thread
# A stop inside a word, as in a URL, ends no sentence, and nor does the end of a line that a small letter follows.
# Text without either is cut at a line's end or a space, or failing those anywhere.
_SENTENCE = re.compile(
    r"\S.{0,248}?(?:[.!?\u061f][\"'\u201d\u00bb)]?(?=\s|\Z)|[\u3002\uff01\uff1f]|(?=\n(?![a-z])|\Z))"
    r"|\S.{0,248}(?=\n)|\S.{0,248}(?=\s)|\S.{0,249}",
    re.DOTALL,
)
_QUESTION_END = re.compile(r"[?\uff1f\u061f]\W{0,2}\Z")
# How a question or a request begins in English when it has no question mark.
_REQUEST_START = re.compile(
    r"(?:what|how|why|who|which|(?:when|where) (?:is|are|was|were|do|does|did|can|will)"
    r"|is|are|was|does|did|do (?:i|we|you)|can|could|should|would|please|tell|explain|i|my)\b",
    re.IGNORECASE,
)


class Query(NamedTuple):
    """One thing to search for."""

    keywords: list[str]
    """Each once, and those that matter most first."""
    texts: list[str]
    """What to embed. A passage is as near to the query as it is to the nearest of these."""


class QueryVectors(NamedTuple):
    """A row for each of a query's texts, and one for the exchange before it if there is any."""

    parts: Vectors
    earlier: Vectors


class _Sentence(NamedTuple):
    text: str
    keywords: list[str]
    is_at_an_end: bool
    has_question_mark: bool
    lead_in: str
    """The sentence before it on the same line, which often names what a question is about."""

    @property
    def asks(self) -> bool:
        return self.has_question_mark or bool(_REQUEST_START.match(self.text))


async def queries_of(message: str) -> list[Query]:
    """The message as a whole, followed by the questions in it if it is long."""
    if len(message) <= _SHORT_CHARACTERS:
        return [_of_short(message)]
    if len(message) <= _IN_PLACE_CHARACTERS:
        return _of_long(message)
    return await trio.to_thread.run_sync(_of_long, message)


def _of_long(message: str) -> list[Query]:
    sentences = _most_telling_first(list(_sentences(message)))
    asking = [each for each in sentences if each.asks][:_MOST_QUESTIONS]
    questions = [f"{each.lead_in} {each.text}".lstrip()[-_QUESTION_CHARACTERS:] for each in asking]
    room = _EXCERPT_CHARACTERS - sum(map(len, questions))
    middle = [each.text for each in sentences if not each.is_at_an_end and each not in asking]
    keywords = list(dict.fromkeys(word for each in sentences for word in each.keywords))
    whole = Query(keywords[:_MOST_KEYWORDS], [message, *_excerpts(middle, room)])
    return [whole, *map(_of_short, questions)]


def _of_short(text: str) -> Query:
    return Query(list(dict.fromkeys(keywords_of(text)[0])), [text])


def _sentences(message: str) -> Iterator[_Sentence]:
    """Each once, and only those that have keywords or ask about the one before."""
    seen = set()
    previous = None
    for found in _SENTENCE.finditer(message):
        lead_in = previous[0] if previous and "\n" not in message[previous.end() : found.start()] else ""
        previous = found
        if found[0] in seen:
            continue
        seen.add(found[0])
        has_question_mark = bool(_QUESTION_END.search(found[0]))
        keywords = list(dict.fromkeys(keywords_of(found[0])[0]))
        if keywords or (has_question_mark and lead_in):
            is_at_an_end = found.end() <= _END_CHARACTERS or found.start() >= len(message) - _END_CHARACTERS
            yield _Sentence(found[0], keywords, is_at_an_end, has_question_mark, lead_in)


def _most_telling_first(sentences: Sequence[_Sentence]) -> list[_Sentence]:
    uses = Counter(word for each in sentences for word in each.keywords)

    def priority(sentence: _Sentence) -> tuple[bool, bool, bool, float]:
        # Ids and times make each line of a log unique, so words with digits do not count.
        own_words = sum(1 / uses[word] for word in sentence.keywords if word.isalpha())
        return (
            sentence.has_question_mark,
            sentence.asks,
            sentence.is_at_an_end,
            own_words / (len(sentence.keywords) + 1),
        )

    return sorted(sentences, key=priority, reverse=True)


def _excerpts(sentences: Sequence[str], room: int) -> list[str]:
    """The first sentences that fit. Very short ones share a text, which bounds the number of vectors."""
    excerpts: list[str] = []
    for sentence in sentences:
        room -= len(sentence) + 1
        if room < 0:
            break
        if excerpts and len(excerpts[-1]) + len(sentence) < _END_CHARACTERS // 2:
            excerpts[-1] += f" {sentence}"
        else:
            excerpts.append(sentence)
    return excerpts
