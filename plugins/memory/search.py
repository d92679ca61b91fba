"""The bundled search, which ranks thoughts, conversations and documents by their words and their meaning."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, zip_longest
from math import inf
from typing import Literal

import trio
from msgspec import structs

from sixgate.gateway import Hit, Host, Passage, Provenance, Sql, Turn
from sixgate.gateway.storage import marks, memory_tables
from sixgate.gateway.text import moment
from sixgate.plugins.memory import documents, index, upkeep
from sixgate.plugins.memory.documents import shelf_of
from sixgate.plugins.memory.meaning import Meaning
lazy from sixgate.plugins.memory import conversations, thoughts
lazy from sixgate.plugins.memory.queries import QueryVectors, queries_of
lazy from sixgate.plugins.memory.ranking import MOST_WORDS, Match, Ranking, hashed_words
lazy from sixgate.plugins.memory.relevance import bears

_INDEX_EVERY = 300  # seconds
_LONGEST_TURN = 86400
_RANKED_IN_PLACE = 2000  # passages; on a larger shelf, ranking is worth a thread
_TERMS_AT_ONCE = 16
_COUNTS_AT_ONCE = 32
_ROWS_AT_ONCE = 500
_PASSAGES_AT_ONCE = 10  # everyone else waits for the store meanwhile


class KeywordSearch:
    """The `Search` that is used unless a plugin offers another. One that does may build on this class."""

    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._now = host.now
        self._meaning = host.shared(Meaning)

    async def search(
        self,
        query: str,
        *,
        scopes: Sequence[str],
        owner: str,
        documents: Sequence[str],
        limit: int,
        earlier: str = "",
        payer: Turn | None = None,
    ) -> list[Hit]:
        """The best matches first. An owner's latest exchanges are indexed before it looks."""
        places: dict[str, Callable[[Sql, Sequence[Match]], list[Hit]]] = {
            memory_tables.thought_shelf(scope): partial(_thought_hits, scope) for scope in scopes
        }
        places |= {shelf_of(name): partial(_document_hits, name) for name in documents}
        if not (places or owner):
            return []
        queries = await queries_of(query)
        if owner:
            await self._index("owner = ?", owner)
            places[memory_tables.conversation_shelf(owner)] = partial(_said_hits, queries[0].keywords)
        shelves = await self._store.run(_shelves, list(places), scopes)
        vectors = None
        if query.strip() and any(map(self._meaning.covers, shelves)):
            vectors = await self._meaning.of_queries(queries, earlier, payer)
        of_message: list[Hit] = []
        of_questions: list[Hit] = []
        for shelf in shelves:
            in_order = shelf.name == memory_tables.conversation_shelf(owner)
            for number, each in enumerate(queries):
                ranking = Ranking(shelf, await self._rarest(shelf, each.keywords), earlier, in_order=in_order)
                if matches := await self._matches(shelf, ranking, vectors[number] if vectors else None):
                    hits = await self._store.run(places[shelf.name], matches[:limit])
                    (of_questions if number else of_message).extend(hits)
        return _merged(of_message, of_questions)[:limit]

    async def _rarest(self, shelf: index.Shelf, keywords: list[str]) -> list[str]:
        """As many keywords as can be ranked by: those that the fewest passages hold, then those that none does."""
        if len(keywords) <= MOST_WORDS:
            return keywords
        holders: dict[str, float] = {}
        for batch in batched(keywords, _COUNTS_AT_ONCE, strict=False):
            words = {keyword: hashed_words(shelf, [keyword])[0] for keyword in batch}
            terms = [term for word in words.values() for term in word]
            counts = dict(zip(terms, await self._store.run(index.holder_counts, terms), strict=True))
            holders |= {keyword: sum(map(counts.__getitem__, word)) or inf for keyword, word in words.items()}
        return sorted(keywords, key=holders.__getitem__)[:MOST_WORDS]

    async def _matches(self, shelf: index.Shelf, ranking: Ranking, vectors: QueryVectors | None) -> list[Match]:
        postings = await self._postings(shelf, ranking.terms)
        combined = await self._postings(shelf, ranking.combinations(postings))
        if shelf.added > _RANKED_IN_PLACE:
            numbers = await trio.to_thread.run_sync(ranking.candidates, postings, combined)
        else:
            numbers = ranking.candidates(postings, combined)
        closeness = {}
        if vectors is not None and self._meaning.covers(shelf):
            closeness = await self._meaning.nearest(shelf, vectors, numbers, ranking.in_order)
        ids = [shelf.first + number for number in {*numbers, *closeness}]
        return (
            ranking.ordered(await self._store.run(index.rows, f"id IN ({marks(ids)})", *ids), closeness) if ids else []
        )

    async def _postings(self, shelf: index.Shelf, terms: Sequence[str]) -> dict[str, str]:
        postings: dict[str, str] = {}
        for batch in batched(terms, _TERMS_AT_ONCE, strict=False):
            postings |= zip(batch, await self._store.run(index.postings, shelf, batch), strict=True)
        return postings

    async def file_document(self, name: str, source: str, passages: Sequence[Passage], *, replace: bool) -> None:
        """Put a document in a named set. With no passages and `replace`, take it out.

        A passage that has not changed stays as it is, and so keeps its vector.
        """
        outdated = defaultdict[tuple[str, str], list[tuple[int, int, int]]](list)
        for id, position, passage in await self._stored(name, source) if replace else ():
            outdated[passage.heading, passage.text].append((position, passage.page, id))
        new, moved = [], []
        for position, passage in enumerate(passages):
            if same := outdated.get((passage.heading, passage.text)):
                old_position, old_page, id = same.pop()
                if (old_position, old_page) != (position, passage.page):
                    moved.append((position, passage.page, id))
            else:
                new.append((position, passage))
        # The new passages go in first, so that the document can be found all the while.
        for batch in batched(new, _PASSAGES_AT_ONCE, strict=False):
            await self._store.run_bulk(documents.add, name, source, batch)
        for places in batched(moved, _ROWS_AT_ONCE, strict=False):
            await self._store.run_bulk(documents.move, places)
        for ids in batched((id for same in outdated.values() for _, _, id in same), _PASSAGES_AT_ONCE, strict=False):
            await self._store.run_bulk(memory_tables.remove_passages, f"id IN ({marks(ids)})", *ids)
        if new:
            await self._meaning.notice()

    async def passages(self, name: str, source: str) -> list[Passage]:
        """A document's passages in their order, or none if the set has no such document."""
        stored = await self._stored(name, source)
        return [passage for _, _, passage in sorted(stored, key=lambda row: (row[1], row[0]))]

    async def _stored(self, name: str, source: str) -> list[tuple[int, int, Passage]]:
        stored: list[tuple[int, int, Passage]] = []
        while True:
            rows = await self._store.run(documents.stored, name, source, stored[-1][0] if stored else 0, _ROWS_AT_ONCE)
            stored += rows
            if len(rows) < _ROWS_AT_ONCE:
                return stored

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Index conversations in the background, so that a search has little to catch up on."""
        task_status.started()
        outdated: int | None = 0
        while outdated is not None:  # what an earlier version indexed
            outdated = await self._store.run_bulk(upkeep.renew_terms, outdated)
        since = -inf
        while True:
            await trio.sleep(_INDEX_EVERY)
            began = self._now()
            await self._index("active_at >= ?", int(max(since - _LONGEST_TURN, 0)))
            since = began

    async def _index(self, condition: str, value: object) -> None:
        for session in await self._store.run(conversations.behind, condition, value):
            while await self._store.run_bulk(conversations.index_batch, session):
                await trio.lowlevel.checkpoint()
            await self._meaning.notice()


def _merged(of_message: list[Hit], of_questions: list[Hit]) -> list[Hit]:
    """The best of each list in turn, since the scores of a long query and a short one do not compare."""
    ranked = [sorted(hits, key=lambda hit: -hit.score) for hits in (filter(bears, of_questions), of_message)]
    merged: dict[tuple[str, int], Hit] = {}
    for pair in zip_longest(*ranked):
        for hit in filter(None, pair):
            merged.setdefault((hit.kind, hit.id), hit)
    return list(merged.values())


def _shelves(sql: Sql, names: Sequence[str], scopes: Sequence[str]) -> list[index.Shelf]:
    for scope in scopes:
        thoughts.index_restored(sql, scope)
    return index.shelves(sql, f"name IN ({marks(names)})", *names)


def _hit(kind: Literal["thought", "said", "document"], id: int, source: str, text: str, match: Match) -> Hit:
    return Hit(kind, id, source, text, match.score, match.coverage, words=match.words, meaning=match.meaning)


def _thought_hits(scope: str, sql: Sql, matches: Sequence[Match]) -> list[Hit]:
    by_ref = {match.row.ref: match for match in matches}
    hits = []
    for thought in thoughts.by_id(sql, [scope], list(by_ref)):
        hit = _hit("thought", thought.id, thought.label, thought.text, by_ref[thought.id])
        hits.append(structs.replace(hit, provenance=thought.provenance, author=thought.author, thought=thought))
    return hits


def _said_hits(keywords: Sequence[str], sql: Sql, matches: Sequence[Match]) -> list[Hit]:
    by_ref = {match.row.ref: match for match in reversed(matches)}  # of a long exchange, its best part
    hits = []
    for exchange in memory_tables.exchanges_by_id(sql, list(by_ref)):
        match = by_ref[exchange.id]
        text = conversations.shown(exchange, match.row.position, keywords)
        hit = _hit("said", exchange.id, moment(match.row.at), text, match)
        provenance: Provenance = "tainted" if exchange.outside else "trusted"
        hits.append(structs.replace(hit, provenance=provenance, author=exchange.sender))
    return hits


def _document_hits(name: str, sql: Sql, matches: Sequence[Match]) -> list[Hit]:
    hits = []
    for match in matches:
        row = match.row
        hit = _hit("document", match.id, f"{name}/{row.source}", row.text, match)
        hits.append(structs.replace(hit, documents=name, path=row.source, heading=row.heading, page=row.page))
    return hits
