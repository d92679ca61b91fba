"""Operations that go over stored passages again, to renew their terms or to give them vectors."""

from collections.abc import Mapping
from itertools import accumulate

from sixgate.gateway import Sql
from sixgate.gateway.storage import marks, memory_tables
from sixgate.plugins.memory import documents, index
lazy from sixgate.plugins.memory import conversations

_PASSAGES_AT_ONCE = 32
_CHARACTERS_AT_ONCE = 15_000


def renew_terms(sql: Sql, after: int) -> int | None:
    """Index one batch by today's rules, on the first outdated shelf from an id. Returns its id, or None at the end."""
    sql.lock("renew terms")
    for shelf in index.shelves(sql, "id >= ? AND outdated > 0 ORDER BY id LIMIT 1", after):
        within = "id >= ? AND id < ? ORDER BY id DESC LIMIT ?"
        rows = index.rows(sql, within, shelf.first, shelf.first + shelf.outdated, _PASSAGES_AT_ONCE)
        entries = _entries(sql, shelf, rows)
        sizes = accumulate(len(entries[id].text) if id in entries else 0 for id in rows)
        ids = list(rows)[: max(1, sum(total <= _CHARACTERS_AT_ONCE for total in sizes))]
        index.rewrite(sql, shelf, {id: entries[id] for id in ids if id in entries})
        if shelf.name.startswith(memory_tables.conversation_shelf("")):
            for id in ids:
                conversations.index_again_if_long(sql, rows[id][1].ref)
        sql.execute("UPDATE shelves SET outdated = ? WHERE id = ?", (ids[-1] - shelf.first if ids else 0, shelf.id))
        return shelf.id
    return None


def to_embed(sql: Sql, shelf: index.Shelf, model: str) -> tuple[dict[int, str], int]:
    """The next texts that lack a vector from this model, by id, and how far into the shelf they reach."""
    start = shelf.first + (shelf.embedded if shelf.model == model else 0)
    rows = index.rows(
        sql, "id >= ? AND id < ? ORDER BY id LIMIT ?", start, shelf.first + shelf.added, _PASSAGES_AT_ONCE
    )
    entries = _entries(sql, shelf, rows)
    texts = {id: f"{each.speaker}: {each.text}" if each.speaker else each.text for id, each in entries.items()}
    return texts, max(rows) + 1 - shelf.first if len(rows) == _PASSAGES_AT_ONCE else shelf.added


def keep_vectors(sql: Sql, shelf: index.Shelf, model: str, reached: int, vectors: Mapping[int, bytes]) -> None:
    """Store what was made for `to_embed`, but for passages that have been erased meanwhile."""
    advanced = sql.execute(
        "UPDATE shelves SET model = ?, embedded = ? WHERE id = ? AND model = ? AND embedded = ?",
        (model, reached, shelf.id, shelf.model, shelf.embedded),
    )
    if advanced.rowcount:  # or else another daemon was first
        for id, vector in vectors.items():
            sql.execute(
                """INSERT INTO passage_vectors SELECT id, ? FROM passages WHERE id = ?
                ON CONFLICT (id) DO UPDATE SET vector = excluded.vector""",
                (vector, id),
            )


def _entries(sql: Sql, shelf: index.Shelf, rows: Mapping[int, tuple[str, index.Row]]) -> dict[int, index.Entry]:
    if documents.is_shelf(shelf.name):
        return {id: documents.entry(row) for id, (_, row) in rows.items()}
    refs = [row.ref for _, row in rows.values()]
    if not refs:
        return {}
    if shelf.name.startswith(memory_tables.thought_shelf("")):
        texts = sql.execute(f"SELECT id, text FROM thoughts WHERE id IN ({marks(refs)})", refs)
        found = [index.Entry(index.Row(ref), text) for ref, text in texts]
    else:
        found = [entry for each in memory_tables.exchanges_by_id(sql, refs) for entry in conversations.entries(each)]
    by_place = {(entry.row.ref, entry.row.position): entry for entry in found}
    return {id: by_place[row.ref, row.position] for id, (_, row) in rows.items() if (row.ref, row.position) in by_place}
