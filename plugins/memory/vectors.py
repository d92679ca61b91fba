"""A shelf's vectors, held in memory and compared with a query one by one. Importing this imports numpy.

A vector is kept as one byte a dimension, which takes a quarter of the room and moves a cosine by about 0.001.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import trio
from numpy.typing import NDArray

from sixgate.gateway import Database, Sql
from sixgate.plugins.embeddings import Vectors
from sixgate.plugins.memory.index import Shelf
from sixgate.plugins.memory.queries import QueryVectors
from sixgate.plugins.memory.ranking import CANDIDATES, EARLIER_WEIGHT, NEIGHBOURS, Closeness

_BLOCK_ROWS = 1024  # few enough to read from the store at once, and to stay in the processor's cache as floats


class _Block(NamedTuple):
    numbers: NDArray[np.int64]
    rows: NDArray[np.int8]
    lengths: NDArray[np.float32]


def packed(vectors: Vectors) -> list[bytes]:
    """Each vector as the store keeps it."""
    scaled = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    return [row.tobytes() for row in scaled.astype(np.int8)]


class ShelfVectors:
    """A copy of the vectors that one model has made for one shelf."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._embedded = 0
        self._removed = 0
        self._updating = trio.Lock()

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(block.rows.nbytes for block in self._blocks)

    async def update(self, store: Database, shelf: Shelf) -> None:
        """Read what has changed in the store since the last time."""
        async with self._updating:
            if shelf.removed > self._removed:
                blocks = [await _without_removed(store, shelf, block) for block in self._blocks]
                self._blocks = [block for block in blocks if len(block.numbers)]
                self._removed = shelf.removed
            while self._embedded < shelf.embedded:
                rows = await store.run(_read, shelf, self._embedded)
                if rows:
                    self._append(rows)
                self._embedded = rows[-1][0] + 1 if len(rows) == _BLOCK_ROWS else shelf.embedded

    async def nearest(self, query: QueryVectors, also: Sequence[int], in_order: bool) -> dict[int, Closeness]:
        """The passages that are nearest to a query and any exchange before it, and those in `also`, by number."""
        blocks = [block for block in self._blocks if block.rows.shape[1] == query.parts.shape[1]]
        if len(blocks) > 1:
            return await trio.to_thread.run_sync(_nearest, blocks, query, also, in_order)
        return _nearest(blocks, query, also, in_order) if blocks else {}

    def _append(self, rows: list[tuple[int, bytes]]) -> None:
        matrix = np.frombuffer(b"".join(vector for _, vector in rows), np.int8).reshape(len(rows), -1)
        numbers = np.array([number for number, _ in rows])
        if self._blocks and len(self._blocks[-1].numbers) + len(rows) <= _BLOCK_ROWS:
            last = self._blocks.pop()
            numbers = np.concatenate([last.numbers, numbers])
            matrix = np.concatenate([last.rows, matrix])
        lengths = np.linalg.norm(matrix.astype(np.float32), axis=1).astype(np.float32)
        self._blocks.append(_Block(numbers, matrix, lengths))


def _nearest(blocks: list[_Block], query: QueryVectors, also: Iterable[int], in_order: bool) -> dict[int, Closeness]:
    numbers = np.concatenate([block.numbers for block in blocks])
    products = _cosines(blocks, [*query.parts, *query.earlier])
    of_parts = products[: len(query.parts)]
    cosines = of_parts.max(axis=0)
    scores = cosines + EARLIER_WEIGHT * products[len(query.parts) :].sum(axis=0)
    if in_order:
        scores = _with_neighbours(numbers, _centred(blocks, query.parts, of_parts).max(axis=0))
    best = np.argpartition(-scores, min(CANDIDATES, len(scores) - 1))[:CANDIDATES]
    places = [*best, *np.flatnonzero(np.isin(numbers, list(also)))]
    return {int(numbers[place]): Closeness(float(cosines[place]), float(scores[place])) for place in places}


def _cosines(blocks: list[_Block], queries: Sequence[Vectors]) -> Vectors:
    """A row for each query, with its cosine to each passage."""
    parts = []
    for block in blocks:
        rows = block.rows.astype(np.float32)
        parts.append([rows @ query / block.lengths for query in queries])
    return np.concatenate(parts, axis=1)


def _centred(blocks: list[_Block], queries: Vectors, cosines: Vectors) -> Vectors:
    """The closeness that is left without what all of a conversation has in common, such as its names and its tone."""
    mean = np.sum([(1 / block.lengths) @ block.rows for block in blocks], axis=0) / cosines.shape[1]
    [to_mean] = _cosines(blocks, [mean])
    lengths = np.sqrt(np.maximum(1 - 2 * to_mean + mean @ mean, 1e-3))
    centred: Vectors = (cosines - to_mean - (queries @ mean)[:, None] + mean @ mean) / lengths
    return centred


def _with_neighbours(numbers: NDArray[np.int64], scores: Vectors) -> Vectors:
    result = scores.copy()
    for distance, share in NEIGHBOURS.items():
        _, borrowers, lenders = np.intersect1d(numbers, numbers + distance, assume_unique=True, return_indices=True)
        result[borrowers] += share * scores[lenders]
    return result


async def _without_removed(store: Database, shelf: Shelf, block: _Block) -> _Block:
    ids = block.numbers + shelf.first
    left = await store.run(_left, int(ids[0]), int(ids[-1]), len(ids))
    if left is None:
        return block
    kept = np.isin(ids, left)
    return _Block(block.numbers[kept], block.rows[kept], block.lengths[kept])


def _left(sql: Sql, first: int, last: int, expected: int) -> list[int] | None:
    """The ids in a range that still have a vector, or None if all do."""
    within = "FROM passage_vectors WHERE id >= ? AND id <= ?"
    if sql.execute(f"SELECT count(*) {within}", (first, last)).fetchone()[0] == expected:
        return None
    return [id for (id,) in sql.execute(f"SELECT id {within}", (first, last))]


def _read(sql: Sql, shelf: Shelf, start: int) -> list[tuple[int, bytes]]:
    return sql.execute(
        "SELECT id - ?, vector FROM passage_vectors WHERE id >= ? AND id < ? ORDER BY id LIMIT ?",
        (shelf.first, shelf.first + start, shelf.first + shelf.embedded, _BLOCK_ROWS),
    ).fetchall()
