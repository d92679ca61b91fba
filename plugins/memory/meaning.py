"""Search by meaning: gives passages their vectors in the background, and finds those that are near a query."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import trio
lazy import numpy as np

from sixgate.gateway import Host, Settings, Sql, Turn
from sixgate.gateway.storage import Bell, marks
from sixgate.plugins.embeddings import Embedder, Vectors
from sixgate.plugins.memory import documents, index, upkeep
lazy from sixgate.plugins.memory.queries import Query, QueryVectors
lazy from sixgate.plugins.memory.ranking import Closeness
lazy from sixgate.plugins.memory.vectors import ShelfVectors, packed

_TOPIC = "passages"
_LOOK_EVERY_SECONDS = 60
_SHELVES_AT_ONCE = 500
_PEOPLES_BYTES = 32 * 2**20  # of vectors in memory; those of documents stay there
_QUERIES_KEPT = 64


class Meaning:
    """The vectors of the knowledge sources and, with `memory.semantic`, of thoughts and conversations."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._semantic = host.config.memory.semantic
        self._documents = [documents.shelf_of(name) for name in host.section("knowledge", dict[str, Settings])]
        self._embedder = host.shared(Embedder) if self._semantic or self._documents else None
        self._of_documents: dict[int, ShelfVectors] = {}
        self._of_people: dict[int, ShelfVectors] = {}
        self._queries: dict[str, Vectors] = {}
        self._examples: dict[tuple[str, ...], Vectors] = {}

    def covers(self, shelf: index.Shelf) -> bool:
        """Whether a shelf has vectors that a query's can be compared with."""
        wanted = shelf.name in self._documents if documents.is_shelf(shelf.name) else self._semantic
        return wanted and self._embedder is not None and shelf.embedded > 0 and shelf.model == self._embedder.model

    async def of(self, texts: Sequence[str], payer: Turn | None) -> Vectors | None:
        """The vectors of queries, or None while there is no model. A turn that searches twice pays once."""
        if self._embedder is None or self._embedder.state.name != "ready":
            return None
        known = {text: self._queries[text] for text in texts if text in self._queries}
        if missing := [text for text in texts if text not in known]:
            vectors = await self._embedder.embed(missing, payer)
            if vectors is None:
                return None
            known |= zip(missing, vectors, strict=True)
            self._queries = dict(list((self._queries | known).items())[-_QUERIES_KEPT:])
        return np.stack([known[text] for text in texts])

    async def of_queries(self, queries: Sequence[Query], earlier: str, payer: Turn | None) -> list[QueryVectors] | None:
        """The vectors of a message's queries, from one call to the model. None while there is no model."""
        texts = [text for query in queries for text in query.texts]
        vectors = await self.of([*texts, earlier] if earlier else texts, payer)
        if vectors is None:
            return None
        bounds = pairwise(accumulate((len(query.texts) for query in queries), initial=0))
        return [QueryVectors(vectors[start:end], vectors[len(texts) :]) for start, end in bounds]

    async def likeness(self, query: str, examples: tuple[str, ...], payer: Turn | None) -> float:
        """A query's highest cosine with any of some fixed texts, which are embedded once. 0 without a model."""
        if examples not in self._examples and (vectors := await self.of(examples, payer)) is not None:
            self._examples[examples] = vectors
        asked = await self.of([query], payer)
        if asked is None or examples not in self._examples:
            return 0
        return float((self._examples[examples] @ asked[0]).max())

    async def nearest(
        self, shelf: index.Shelf, query: QueryVectors, also: Sequence[int], in_order: bool
    ) -> dict[int, Closeness]:
        """The passages on a shelf that are nearest to a query, and those in `also`, by number."""
        return await (await self._loaded(shelf)).nearest(query, also, in_order)

    async def notice(self) -> None:
        """Tell the daemon that embeds that there are new passages."""
        if self._embedder:
            await self._store.announce(_TOPIC)

    async def catch_up(self) -> bool:
        """Embed every passage that lacks a vector. False if the model could not."""
        if self._embedder is None or (await self._embedder.settled()).name != "ready":
            return False
        while True:
            behind = await self._behind(self._embedder.model)
            if not behind:
                return True
            for shelf in behind:  # a batch of each in turn, so that a large folder keeps nobody waiting
                if not await self._embed_batch(self._embedder, shelf):
                    return False

    async def progress(self, name: str) -> tuple[int, int]:
        """How many passages of a set of documents have a vector from the present model, and how many it has."""
        shelf = await self._store.run(index.shelf_named, documents.shelf_of(name))
        if shelf is None:
            return 0, 0
        return await self._store.run(_progress, shelf, shelf.embedded if self.covers(shelf) else 0)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Embed on one daemon, and keep the documents' vectors in memory on each."""
        task_status.started()
        if self._embedder is None or (await self._embedder.settled()).name == "absent":
            await trio.sleep_forever()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._host.node.alone, "vectors", self._keep_embedding)
            while True:
                await self._load_documents()
                await trio.sleep(_LOOK_EVERY_SECONDS)
                # So that nothing of a person stays in memory for long after their erasure.
                self._of_people.clear()
                self._queries.clear()

    async def _keep_embedding(self) -> None:
        with Bell(self._store, _TOPIC) as bell:
            while True:
                if await self.catch_up():
                    await self._load_documents()
                    await bell.wait(_LOOK_EVERY_SECONDS)
                await trio.sleep(1)  # lets passages gather into batches

    async def _behind(self, model: str) -> list[index.Shelf]:
        kinds = [f"name IN ({marks(self._documents)})"] if self._documents else []
        if self._semantic:
            kinds.append("substr(name, 1, 10) != 'documents '")
        condition = f"({' OR '.join(kinds)}) AND added > 0 AND (embedded < added OR model != ?) ORDER BY id LIMIT ?"
        return await self._store.persist(index.shelves, condition, *self._documents, model, _SHELVES_AT_ONCE)

    async def _embed_batch(self, embedder: Embedder, shelf: index.Shelf) -> bool:
        texts, reached = await self._store.run_bulk(upkeep.to_embed, shelf, embedder.model)
        made = {}
        if texts:
            vectors = await embedder.embed(list(texts.values()))
            if vectors is None:
                return False
            made = dict(zip(texts, packed(vectors), strict=True))
        await self._store.run_bulk(upkeep.keep_vectors, shelf, embedder.model, reached, made)
        return True

    async def _load_documents(self) -> None:
        for name in self._documents:
            shelf = await self._store.persist(index.shelf_named, name)
            if shelf and self.covers(shelf):
                await self._loaded(shelf)

    async def _loaded(self, shelf: index.Shelf) -> ShelfVectors:
        held = self._of_documents if documents.is_shelf(shelf.name) else self._of_people
        if shelf.id not in held and sum(each.size for each in self._of_people.values()) > _PEOPLES_BYTES:
            self._of_people.clear()
        vectors = held.setdefault(shelf.id, ShelfVectors())
        await vectors.update(self._store, shelf)
        return vectors


def _progress(sql: Sql, shelf: index.Shelf, embedded: int) -> tuple[int, int]:
    counting = "SELECT count(*) FROM passages WHERE id >= ? AND id < ?"
    [(waiting,)] = sql.execute(counting, (shelf.first + embedded, shelf.first + shelf.added))
    total = shelf.added - shelf.removed
    return max(total - waiting, 0), total
