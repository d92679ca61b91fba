"""Answers that an operator wrote for questions that were answered badly."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf, sqrt

import msgspec
import trio
from msgspec import Struct

from sixgate.gateway import Host, Refused, Sql, StoreError, Table, Turn, notice
from sixgate.gateway.storage import Bell, marks
from sixgate.plugins.embeddings import Embedder, Vectors
from sixgate.plugins.memory.languages import ENGLISH
from sixgate.plugins.memory.meaning import Meaning
from sixgate.plugins.memory.terms import term_of, terms_of
lazy from sixgate.plugins.memory.queries import queries_of

MOST_ANSWERS = 2000
_TOPIC = "written answers"
_RECALLED = 3
_LEAST_WORDS = 0.6  # two questions of two words each that share one, such as "get", come to 0.5
_LEAST_MEANING = 0.5  # with the default model, "money back" is 0.6 from "refund", and "invoice" 0.35
_PAGE = 100
_REFRESH_SECONDS = 60

_MIGRATIONS = [
    [
        """CREATE TABLE written_answers (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            origin TEXT NOT NULL UNIQUE,
            asker TEXT NOT NULL,
            author TEXT NOT NULL,
            at INTEGER NOT NULL,
            content BLOB NOT NULL
        )""",
        "CREATE INDEX written_answers_by_asker ON written_answers (asker)",
    ]
]
_TABLE = Table("written_answers", "asker = ?1 OR author = ?1", contents=("at",), lives="history", counted="FALSE")


class WrittenAnswer(Struct, frozen=True):
    """An operator's answer, and who may be given it."""

    question: str
    """It is only searched. No model reads it, since it is one user's words and the answer goes to others."""
    text: str
    agents: tuple[str, ...]
    documents: tuple[str, ...]
    """The knowledge sources that must all be open to a turn for it to get this answer."""
    id: int = 0

    @property
    def label(self) -> str:
        """Its name among a turn's sources."""
        return f"written answer {self.id}"


class WrittenMatch(Struct, frozen=True):
    """A written answer that fits a question."""

    answer: WrittenAnswer
    why: str
    """How like the question it is, for an operator to read."""


class _Fit(Struct, frozen=True):
    """How like a question the answer with this id is."""

    id: int
    by_words: float
    in_answer: float
    by_meaning: float | None

    @property
    def likeness(self) -> float:
        """1 or more if the answer fits."""
        return max(self.by_words / _LEAST_WORDS, self.in_answer / _LEAST_WORDS, (self.by_meaning or 0) / _LEAST_MEANING)

    @property
    def why(self) -> str:
        """The measures behind `likeness`, in words."""
        words = f"words shared with its question {self.by_words:.0%}, with its text {self.in_answer:.0%}"
        if self.by_meaning is None:
            return f"{words}, not searched by meaning"
        return f"{words}, similarity in meaning {self.by_meaning:.2f}"


@dataclass
class _Entry:
    """What is held in memory to find an answer by."""

    answer: WrittenAnswer
    question_terms: frozenset[str]
    answer_terms: frozenset[str]
    vector: Vectors | None = None

    def fit(self, terms: frozenset[str], parts: Vectors | None) -> _Fit:
        """How well the answer fits a question with these terms, whose parts have these vectors."""
        by_words = len(terms & self.question_terms) / sqrt(len(terms) * len(self.question_terms) or 1)
        in_answer = len(terms & self.answer_terms) / max(len(terms), 3)
        by_meaning = None if parts is None or self.vector is None else max((parts @ self.vector).tolist())
        return _Fit(self.answer.id, by_words, in_answer, by_meaning)


class WrittenAnswers:
    """They are matched in memory, so that only a turn that one of them fits goes to the store."""

    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._meaning = host.shared(Meaning)
        self._embedder = host.shared(Embedder)
        self._entries: dict[int, _Entry] = {}
        self._loading = trio.Lock()
        host.store.declare("written", _MIGRATIONS, [_TABLE])

    def add(self, sql: Sql, answer: WrittenAnswer, *, origin: str, asker: str, author: str, at: int) -> int:
        """Store an answer in place of any from the same `origin`, and return its id. Call `changed` afterwards."""
        sql.execute("DELETE FROM written_answers WHERE origin = ?", (origin,))
        [(count,)] = sql.execute("SELECT count(*) FROM written_answers")
        if count >= MOST_ANSWERS:
            raise Refused(notice("There is no room for more written answers. Move some into your documents."))
        [(id,)] = sql.execute(
            "INSERT INTO written_answers (origin, asker, author, at, content) VALUES (?, ?, ?, ?, ?) RETURNING id",
            (origin, asker, author, at, msgspec.json.encode(answer)),
        ).fetchall()
        return int(id)

    def remove(self, sql: Sql, id: int) -> bool:
        """Delete an answer. False if there is none."""
        return bool(sql.execute("DELETE FROM written_answers WHERE id = ?", (id,)).rowcount)

    async def changed(self) -> None:
        """Put the stored answers to use, here at once and then on the other daemons."""
        await self.load()
        await self._store.announce(_TOPIC)

    async def listed(self) -> list[WrittenAnswer]:
        """All of them, oldest first."""
        answers: list[WrittenAnswer] = []
        while True:
            after = answers[-1].id if answers else 0
            page = await self._store.run(_select, f"id > ? ORDER BY id LIMIT {_PAGE}", [after])
            answers += page
            if len(page) < _PAGE:
                return answers

    async def matching(
        self, question: str, agents: Collection[str] | None, documents: Collection[str], payer: Turn | None
    ) -> list[WrittenMatch]:
        """The answers that fit a question best, among those for these agents (or any) and these sources."""
        readable = set(documents)
        entries = [
            entry
            for entry in self._entries.values()
            if (agents is None or any(agent in agents for agent in entry.answer.agents))
            and readable.issuperset(entry.answer.documents)
        ]
        if not entries:
            return []
        queries = await queries_of(question)
        vectors = await self._meaning.of_queries(queries, "", payer) if question.strip() else None
        fits: list[_Fit] = []
        for number, query in enumerate(queries):
            terms = frozenset(term_of(word, ENGLISH) for word in query.keywords)
            parts = vectors[number].parts if vectors else None
            fits += (entry.fit(terms, parts) for entry in entries)
            await trio.lowlevel.checkpoint()
        best: dict[int, _Fit] = {}
        for fit in sorted((fit for fit in fits if fit.likeness >= 1), key=lambda fit: (-fit.likeness, -fit.id)):
            best.setdefault(fit.id, fit)
        ids = list(best)[:_RECALLED]
        if not ids:
            return []
        # They are read again, since erasure and retention delete rows without telling anyone.
        stored = await self._store.run(_select, f"id IN ({marks(ids)})", ids)
        stored.sort(key=lambda answer: ids.index(answer.id))
        return [WrittenMatch(answer, best[answer.id].why) for answer in stored]

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Keep what is in memory in step with the store."""
        with Bell(self._store, _TOPIC) as bell:
            await self.load()
            task_status.started()
            while True:
                await self.catch_up()
                await bell.wait(_REFRESH_SECONDS if self._entries else inf)
                with suppress(StoreError):
                    await self.load()

    async def load(self) -> None:
        """Read the stored answers into memory."""
        async with self._loading:
            entries = {}
            for answer in await self.listed():
                entries[answer.id] = self._entries.get(answer.id) or await _entry(answer)
            self._entries = entries

    async def catch_up(self) -> None:
        """Embed the questions that lack a vector."""
        missing = [entry for entry in self._entries.values() if entry.vector is None]
        # An embedder that nothing else needs is not started for this.
        if not missing or self._embedder.state.name == "idle" or (await self._embedder.settled()).name != "ready":
            return
        vectors = await self._embedder.embed([entry.answer.question for entry in missing])
        if vectors is not None:
            for entry, vector in zip(missing, vectors, strict=True):
                entry.vector = vector


async def _entry(answer: WrittenAnswer) -> _Entry:
    await trio.lowlevel.checkpoint()
    return _Entry(answer, frozenset(terms_of(answer.question)), frozenset(terms_of(answer.text)))


def _select(sql: Sql, condition: str, values: Sequence[object]) -> list[WrittenAnswer]:
    rows = sql.execute(f"SELECT id, content FROM written_answers WHERE {condition}", values)
    return [msgspec.structs.replace(msgspec.json.decode(data, type=WrittenAnswer), id=id) for id, data in rows]
