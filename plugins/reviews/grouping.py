"""Putting similar questions together: by meaning where they have vectors, and otherwise by their words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import batched
from math import sqrt
from typing import NamedTuple

import trio
lazy import numpy as np

from sixgate.gateway import Host
from sixgate.plugins.embeddings import Embedder
from sixgate.plugins.memory.terms import terms_of, words_of
from sixgate.plugins.reviews import items

_LEAST_MEANING = 0.7
_LEAST_WORDS = 0.6
_QUESTION_CHARACTERS = 300
_GROUPS_PER_TERM = 50  # a term that more groups have says little, and following it would take quadratic time
_EMBEDDING_SECONDS = 3
_EMBEDDED_AT_ONCE = 32
_READ_AT_ONCE = 200


class _Question(NamedTuple):
    text: str
    terms: frozenset[str]


class Groups:
    """Each question joins the group whose first question is most like it, so that no chain of likenesses can drift.

    A question stays in its group for as long as that first question is there.
    """

    def __init__(self) -> None:
        self.questions: dict[int, _Question] = {}
        self.vectors: dict[int, bytes] = {}
        self._leaders: dict[int, int] = {}

    def update(self, ids: Set[int], texts: Mapping[int, str], vectors: Mapping[int, bytes]) -> list[list[int]]:
        """The groups of these ids, each oldest first. `texts` and `vectors` need only hold what is new."""
        self.questions = {id: question for id, question in self.questions.items() if id in ids}
        for id, text in texts.items():
            self.questions[id] = _Question(" ".join(words_of(text)), frozenset(terms_of(text)))
        self.vectors = {id: vector for id, vector in (self.vectors | dict(vectors)).items() if id in ids}
        # A question that has only now got its vector is placed again, and so are those that it led.
        settled = self.questions.keys() - vectors.keys()
        self._leaders = {id: leader for id, leader in self._leaders.items() if id in settled and leader in settled}
        if len(self._leaders) < len(self.questions):
            self._place_the_rest()
        groups: dict[int, list[int]] = defaultdict(list)
        for id, leader in sorted(self._leaders.items()):
            groups[leader].append(id)
        return list(groups.values())

    def _place_the_rest(self) -> None:
        by_words = _WordIndex()
        by_meaning = _VectorIndex(self.vectors) if self.vectors else None
        same_text: dict[str, int] = {}
        for id in [*self._leaders, *sorted(self.questions.keys() - self._leaders.keys())]:
            text, terms = self.questions[id]
            leader = self._leaders.get(id, same_text.get(text))
            if leader is None:
                leader = by_meaning.nearest(id) if by_meaning and id in self.vectors else by_words.nearest(terms)
            if leader is None:
                leader = id
            if leader == id:
                by_words.add(id, terms)
                if by_meaning and id in self.vectors:
                    by_meaning.add(id)
            same_text[text] = leader
            self._leaders[id] = leader


class Grouper:
    """Groups one list of items again and again, reading and placing only those that are new to it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._groups = Groups()
        self._lock = trio.Lock()

    async def grouped(self, ids: Set[int]) -> list[list[int]]:
        """The largest group first, then the newest. Within each, the newest item is first."""
        async with self._lock:
            texts = await _questions(self._host, ids - self._groups.questions.keys())
            vectors = await _vectors(self._host, ids - self._groups.vectors.keys(), texts.keys())
            groups = [each[::-1] for each in await trio.to_thread.run_sync(self._groups.update, ids, texts, vectors)]
        return sorted(groups, key=lambda each: (len(each), each[0]), reverse=True)


class _WordIndex:
    """The groups' first questions, by their terms."""

    def __init__(self) -> None:
        self._terms: dict[int, frozenset[str]] = {}
        self._holders: dict[str, list[int]] = defaultdict(list)

    def add(self, id: int, terms: frozenset[str]) -> None:
        self._terms[id] = terms
        for term in terms:
            if len(self._holders[term]) < _GROUPS_PER_TERM:
                self._holders[term].append(id)

    def nearest(self, terms: frozenset[str]) -> int | None:
        shared = Counter(id for term in sorted(terms) for id in self._holders[term])
        likeness = {
            id: len(terms & self._terms[id]) / sqrt(len(terms) * len(self._terms[id]))
            for id, _ in shared.most_common(_GROUPS_PER_TERM)
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best is not None and likeness[best] >= _LEAST_WORDS else None


class _VectorIndex:
    """The groups' first questions, by their vectors."""

    def __init__(self, vectors: Mapping[int, bytes]) -> None:
        self._vectors = {id: np.frombuffer(data, np.float32) for id, data in vectors.items()}
        self._rows = np.stack(list(self._vectors.values()))  # only the first `len(self._ids)` are in use
        self._ids: list[int] = []

    def add(self, id: int) -> None:
        self._rows[len(self._ids)] = self._vectors[id]
        self._ids.append(id)

    def nearest(self, id: int) -> int | None:
        if not self._ids:
            return None
        cosines = self._rows[: len(self._ids)] @ self._vectors[id]
        return self._ids[int(cosines.argmax())] if cosines.max() >= _LEAST_MEANING else None


async def _questions(host: Host, ids: Iterable[int]) -> dict[int, str]:
    found: dict[int, str] = {}
    for batch in batched(ids, _READ_AT_ONCE, strict=False):
        found |= await host.store.run(items.questions, batch)
    return {id: question[:_QUESTION_CHARACTERS] for id, question in found.items()}


async def _vectors(host: Host, lacking: Set[int], new: Set[int]) -> dict[int, bytes]:
    """The stored vectors, and as many new ones as a few seconds allow. The next listing makes more."""
    embedder = host.shared(Embedder)
    known: dict[int, bytes] = {}
    if not embedder.model:
        return known
    is_ready = embedder.state.name == "ready"
    for ids in batched(lacking if is_ready else new, _READ_AT_ONCE, strict=False):
        known |= await host.store.run(items.vectors, ids, embedder.model)
    if not is_ready:
        return known
    questions = await _questions(host, lacking - known.keys())
    missing = sorted(id for id, question in questions.items() if question.strip())
    with trio.move_on_after(_EMBEDDING_SECONDS):
        for ids in batched(missing, _EMBEDDED_AT_ONCE, strict=False):
            rows = await embedder.embed([questions[id] for id in ids])
            if rows is None:
                break
            made = {id: row.astype("float32").tobytes() for id, row in zip(ids, rows, strict=True)}
            await host.store.run(items.keep_vectors, made, embedder.model)
            known |= made
    return known
