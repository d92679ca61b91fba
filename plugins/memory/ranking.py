"""Puts a shelf's passages in order for a query, by words and by meaning. Nothing here does any I/O.

The store's own ranking would weigh a word by how rare it is among everyone's passages, and not on the shelf.
Passages go by their number on the shelf.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple
lazy from statistics import fmean

from sixgate.gateway.text import clip
from sixgate.plugins.memory import index
from sixgate.plugins.memory.terms import outer_keywords, query_terms

CANDIDATES = 60
"""How many passages each way of searching puts forward."""
EARLIER_WEIGHT = 0.5
"""The exchange before a message tells what a follow-up is about, but must not outvote a change of subject."""
NEIGHBOURS = {1: 0.55, -1: 0.35, 2: 0.35, -2: 0.2}
"""What a match in a conversation lends to the turns near it, by distance: an answer seldom repeats its question."""
MOST_WORDS = 256
"""How many words of a query are ranked by."""

_CONVERSATION_CANDIDATES = 150  # more, since each match brings its neighbours
_MOST_EARLIER_WORDS = 48
_COMBINED_WORDS = 4  # their combinations take up to eleven lookups
_EARLIER_CHARACTERS = 2000
_MOST_POSTINGS = 16_000  # the rarest words find the candidates, and the rest only help to order them
_SATURATION = 1.2  # BM25's k1
_LENGTH_WEIGHT = 0.3  # BM25's b
_SPEAKER_BOOST = 2
_MISSING_WORDS_COUNTED = 4  # so that a polite or wordy question is no harder to match than a curt one

type Word = tuple[str, ...]
"""A word of a query, as its hashed term in each of the shelf's languages."""


class Match(NamedTuple):
    """A passage that a search found. `Hit` says what the scores are."""

    id: int
    row: index.Row
    score: float
    coverage: float
    words: float
    meaning: float | None


class Closeness(NamedTuple):
    """How near in meaning a passage is."""

    to_query: float
    overall: float
    """With the exchange before the query counted in."""


class Ranking:
    """One query on one shelf. Look up its `terms` and `combinations`, then have its `candidates` `ordered`."""

    def __init__(self, shelf: index.Shelf, keywords: Sequence[str], earlier: str, *, in_order: bool) -> None:
        """`in_order` is for passages that follow from each other, as those of a conversation do."""
        self._shelf = shelf
        self.in_order = in_order
        self._asked = hashed_words(shelf, keywords)
        self._earlier = hashed_words(shelf, outer_keywords(clip(earlier, _EARLIER_CHARACTERS), _MOST_EARLIER_WORDS))
        names = query_terms(keywords, ()) if in_order else []
        self._speakers = [index.hashed(shelf.key, f"@{word[0]}") for word in names]
        self._rarity: dict[Word, float] = {}
        self._weights = defaultdict[Word, float](float)
        self._lent = defaultdict[int, float](float)
        self.terms = list({term: None for word in self._asked + self._earlier for term in word})

    def combinations(self, postings: Mapping[str, str]) -> list[str]:
        """Groups of the query's rarest terms, with spaces between, to look up as well.

        Only the newest passages with a common term are read. Far fewer hold several terms, so that reaches older ones.
        """
        counts = {term: self._count(postings[term]) for word in self._asked for term in word}
        usual_forms = dict.fromkeys(max(word, key=counts.__getitem__) for word in self._asked)
        rarest = sorted(filter(counts.__getitem__, usual_forms), key=counts.__getitem__)[:_COMBINED_WORDS]
        groups = (group for size in range(2, len(rarest) + 1) for group in combinations(rarest, size))
        return [" ".join(group) for group in groups if counts[group[-1]] >= index.NEWEST_POSTINGS]

    def candidates(self, postings: Mapping[str, str], combined: Mapping[str, str]) -> list[int]:
        """The passages that hold most of the query, given what `index.postings` says of each term and combination."""
        holders = {}
        for word in self._asked + self._earlier:
            holders[word] = ",".join(filter(None, map(postings.__getitem__, word)))
            self._rarity[word] = self._rarity_of(sum(self._count(postings[term]) for term in word))
        self._weigh()
        found = defaultdict[int, float](float)
        room = _MOST_POSTINGS
        for word in sorted(self._weights, key=self._rarity.__getitem__, reverse=True):
            if holders[word] and room > 0:
                numbers = holders[word].split(",")
                room -= len(numbers)
                older = [each for group, each in combined.items() if each and any(term in group for term in word)]
                if older:
                    numbers += set(",".join(older).split(",")).difference(numbers)
                weight = self._weights[word]
                for number in map(int, numbers):
                    found[number] += weight
        most = _CONVERSATION_CANDIDATES if self.in_order else CANDIDATES
        if self.in_order:
            for number in heapq.nlargest(2 * most, found, key=found.__getitem__):
                for distance, share in NEIGHBOURS.items():
                    if 0 <= number + distance < self._shelf.added:
                        self._lent[number + distance] += share * found[number]
            for number, lent in self._lent.items():
                found[number] += lent
        return [number for _, number in heapq.nlargest(most, zip(found.values(), found, strict=True))]

    def ordered(self, rows: Mapping[int, tuple[str, index.Row]], closeness: Mapping[int, Closeness]) -> list[Match]:
        """The best first. A passage that still waits for its vector counts as being as near as the others."""
        if not rows:
            return []
        usual_length = fmean(terms.count(" ") + 1 for terms, _ in rows.values())
        usual_closeness = fmean([each.overall for each in closeness.values()] or [0])
        wanted = {term: word for word in self._weights for term in word}
        matches = []
        for id, (terms, row) in rows.items():
            number = id - self._shelf.first
            held = terms.split()
            counts = defaultdict[Word, int](int)
            for term in filter(wanted.__contains__, held):
                counts[wanted[term]] += 1
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(held) / usual_length)
            words = sum(self._weights[word] * n * (_SATURATION + 1) / (n + damping) for word, n in counts.items())
            words += self._lent.get(number, 0)
            near = closeness.get(number)
            score = words + (near.overall if near else usual_closeness)
            if any(speaker in terms for speaker in self._speakers):
                score *= _SPEAKER_BOOST
            matches.append(Match(id, row, score, self._coverage(counts), words, near.to_query if near else None))
        return sorted(matches, key=lambda match: (match.score, match.id), reverse=True)

    def _weigh(self) -> None:
        """A text's weights make a vector of length 1, as its meaning does, so that long and short ones count alike.

        Words that the shelf lacks keep their share, so meaning decides for a question in another language.
        """
        for words, weight in ((self._asked, 1), (self._earlier, EARLIER_WEIGHT)):
            length = math.hypot(*(self._rarity[word] for word in words))
            for word in words:
                self._weights[word] += weight * self._rarity[word] / length

    def _coverage(self, held: Mapping[Word, int]) -> float:
        words = self._asked or self._earlier  # "And why is that?" has no words of its own
        found = sum(self._rarity[word] for word in words if word in held)
        missing = heapq.nlargest(_MISSING_WORDS_COUNTED, (self._rarity[word] for word in words if word not in held))
        return found / (found + sum(missing)) if found else 0

    def _count(self, postings: str) -> float:
        """How many passages hold a term. Where only the newest were read, the rest are taken to be like them."""
        count = postings.count(",") + 1 if postings else 0
        if count < index.NEWEST_POSTINGS:
            return count
        oldest = int(postings.rpartition(",")[2])
        return count * max(1, self._size / max(count, self._shelf.added - oldest))

    @property
    def _size(self) -> int:
        return self._shelf.added - self._shelf.removed

    def _rarity_of(self, count: float) -> float:
        # As if the shelf held a few more passages, so that a word is not "common" for being in its only one.
        return math.log(1 + (max(self._size - count, 0) + 10) / (count + 0.5))


def hashed_words(shelf: index.Shelf, keywords: Sequence[str]) -> list[Word]:
    """Keywords as a shelf holds them. Those with the same stem become one."""
    words = query_terms(keywords, shelf.languages.split())
    return [tuple(index.hashed(shelf.key, term) for term in word) for word in words]
