"""Deleting from the tables that the memory plugin fills, which erasure and retention must do even without it.

The search index is made of *passages*. A *shelf* holds those that are searched together.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import batched

from sixgate.gateway.store import conversations
from sixgate.gateway.store.database import Sql, marks
from sixgate.gateway.values.history import Exchange

_SHELF_BITS = 32
_IDS_AT_ONCE = 500


def thought_shelf(scope: str) -> str:
    """The name of the shelf for a scope's thoughts."""
    return f"thoughts {scope}"


def conversation_shelf(owner: str) -> str:
    """The name of the shelf for what was said in the sessions of a person or a chat."""
    return f"said {owner}"


def passage_ids(shelf_id: int) -> range:
    """The ids that a shelf's passages can have."""
    return range(shelf_id << _SHELF_BITS, (shelf_id + 1) << _SHELF_BITS)


def exchanges_by_id(sql: Sql, ids: Sequence[int]) -> list[Exchange]:
    """The exchanges that passages point to, unless they have been erased."""
    return conversations.select(sql, f"id IN ({marks(ids)})", *ids) if ids else []


def unindex(sql: Sql, condition: str, *values: object) -> None:
    """Take passages out of the index of words, before their terms change or go. PostgreSQL does so by itself."""
    if sql.dialect == "sqlite":
        deleting = "INSERT INTO passage_index (passage_index, rowid, terms) SELECT 'delete', id, terms FROM passages"
        sql.execute(f"{deleting} WHERE {condition}", values)


def remove_passages(sql: Sql, condition: str, *values: object) -> None:
    """Delete passages with their vectors, and take them out of the index."""
    unindex(sql, condition, *values)
    ids = [id for (id,) in sql.execute(f"DELETE FROM passages WHERE {condition} RETURNING id", values).fetchall()]
    # The shelf comes first, since its row's lock waits for any vectors that are just being stored.
    for shelf_id, count in Counter(id >> _SHELF_BITS for id in ids).items():
        sql.execute("UPDATE shelves SET removed = removed + ? WHERE id = ?", (count, shelf_id))
    for batch in batched(ids, _IDS_AT_ONCE, strict=False):
        sql.execute(f"DELETE FROM passage_vectors WHERE id IN ({marks(batch)})", batch)


def remove_from_shelf(sql: Sql, shelf: str, condition: str = "1 = 1", *values: object) -> None:
    """Delete those of a shelf's passages that meet a condition."""
    for (shelf_id,) in sql.execute("SELECT id FROM shelves WHERE name = ?", (shelf,)).fetchall():
        ids = passage_ids(shelf_id)
        remove_passages(sql, f"id >= ? AND id < ? AND {condition}", ids.start, ids.stop, *values)


def index_again(sql: Sql, session: int, exchange: int) -> None:
    """Delete the passage of an exchange that has changed, and have the indexer go back to it."""
    going_back = "UPDATE sessions SET indexed = CASE WHEN indexed < ?1 THEN indexed ELSE ?1 END WHERE id = ?2"
    for (owner,) in sql.execute(f"{going_back} RETURNING owner", (exchange - 1, session)).fetchall():
        remove_from_shelf(sql, conversation_shelf(owner), "ref = ?", exchange)


def erase_shelves(sql: Sql, condition: str, *values: object) -> None:
    """Delete shelves with all their passages."""
    for (name,) in sql.execute(f"SELECT name FROM shelves WHERE {condition}", values).fetchall():
        remove_from_shelf(sql, name)
        sql.execute("DELETE FROM shelves WHERE name = ?", (name,))


def erase_exchanges(sql: Sql, owner: str, condition: str, *values: object) -> None:
    """Delete exchanges of an owner's sessions, and take them out of the index."""
    for (id,) in sql.execute(f"DELETE FROM exchanges WHERE {condition} RETURNING id", values).fetchall():
        remove_from_shelf(sql, conversation_shelf(owner), "ref = ?", id)


def erase_thoughts(sql: Sql, condition: str, *values: object) -> int:
    """Delete thoughts and return how many. What they superseded of other people's counts again."""
    erased = sql.execute(
        f"DELETE FROM thoughts WHERE {condition} RETURNING id, scope, author, refers_to, superseded_by, kind", values
    ).fetchall()
    # Oldest first, so that a thought is handed along a chain of erased successors.
    for id, scope, author, refers_to, successor, kind in sorted(erased):
        if kind != "summary":
            sql.execute("DELETE FROM merged_thoughts WHERE scope = ? AND through >= ?", (scope, id))
        remove_from_shelf(sql, thought_shelf(scope), "ref = ?", id)
        if refers_to and scope != author:
            sql.execute(
                """UPDATE thoughts SET superseded_by = ?, restored = ?
                WHERE scope = ? AND superseded_by = ? AND author != ?""",
                (successor, int(successor is None), scope, id, author),
            )
    return len(erased)
