"""The stored items: turns that need a look, each with the flags that say why."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from sixgate.gateway import Source, Sql
from sixgate.gateway.storage import marks
from sixgate.plugins.reviews.kinds import Kind
from sixgate.plugins.reviews.tables import remove_items

State = Literal["open", "dismissed", "answered"]

KEPT_SECONDS = 90 * 86400
_PRUNED_AT_ONCE = 5


class Flag(Struct, frozen=True):
    """One reason to look at a turn."""

    kind: Kind
    reason: str = ""
    by: str = ""
    """The person who gave the reason."""


class Details(Struct, frozen=True):
    """What was asked and answered. It is a copy, since the turn's own record is kept for a shorter time."""

    question: str
    answer: str = ""
    sources: list[Source] = []
    model: str = ""
    cost: float | None = 0
    """In US dollars; None if a model had no known price."""
    group: str = ""
    """The group in which it was asked, as `channel:chat_id`. Empty for a private chat."""
    agent: str = ""
    delegates: tuple[str, ...] = ()
    documents: list[str] | None = None
    """The knowledge sources that were open to the turn, if that is known."""


class Item(Struct, frozen=True):
    """A turn that needs a look."""

    id: int
    at: int
    sender: str
    state: State
    details: Details
    flags: list[Flag]


def add(sql: Sql, origin: str, sender: str, details: Details, flag: Flag, at: int) -> None:
    """Flag a turn. A new flag opens its item again, and a repeated one only brings its reason up to date."""
    sql.execute(
        "INSERT INTO reviews_items (origin, sender, at, details) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (origin, sender, at, msgspec.json.encode(details)),
    )
    [(id,)] = sql.execute("UPDATE reviews_items SET state = 'open' WHERE origin = ? RETURNING id", (origin,)).fetchall()
    sql.execute(
        """INSERT INTO reviews_flags (item, kind, person, at, reason) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (item, kind, person) DO UPDATE SET reason = excluded.reason""",
        (id, flag.kind, flag.by, at, flag.reason.replace("\0", "")),
    )
    # Each new item clears out a few old ones, which bounds the table when history is kept for ever.
    old = f"id IN (SELECT id FROM reviews_items WHERE at < ? ORDER BY at LIMIT {_PRUNED_AT_ONCE})"
    remove_items(sql, old, at - KEPT_SECONDS)


def by_id(sql: Sql, id: int) -> Item | None:
    """One item, whatever its state."""
    return next(iter(_select(sql, "id = ?", [id])), None)


def by_ids(sql: Sql, ids: Sequence[int]) -> list[Item]:
    """Those of these items that exist, whatever their state."""
    return _select(sql, f"id IN ({marks(ids)})", ids)


def questions(sql: Sql, ids: Sequence[int]) -> dict[int, str]:
    """What was asked in those of these items that exist."""
    rows = sql.execute(f"SELECT id, details FROM reviews_items WHERE id IN ({marks(ids)})", ids)
    return {id: msgspec.json.decode(details, type=Details).question for id, details in rows}


def open_ids(sql: Sql, kinds: Sequence[Kind], since: int, most: int) -> set[int]:
    """The newest open items with a flag of these kinds."""
    query = f"SELECT id FROM reviews_items WHERE at >= ? AND {_is_open_as(kinds)} ORDER BY id DESC LIMIT ?"
    return {id for (id,) in sql.execute(query, (since, *kinds, most)).fetchall()}


def count_open(sql: Sql, kinds: Sequence[Kind], most: int) -> int:
    """How many open items have a flag of these kinds, up to `most`."""
    query = f"SELECT count(*) FROM (SELECT 1 FROM reviews_items WHERE {_is_open_as(kinds)} LIMIT ?) AS listed"
    [(count,)] = sql.execute(query, (*kinds, most))
    return int(count)


def _is_open_as(kinds: Sequence[Kind]) -> str:
    flagged = f"SELECT 1 FROM reviews_flags WHERE item = reviews_items.id AND kind IN ({marks(kinds)})"
    return f"state = 'open' AND EXISTS ({flagged})"


def close(sql: Sql, ids: Sequence[int], state: State) -> int:
    """Take items off the list, and return how many were on it."""
    closing = f"UPDATE reviews_items SET state = ? WHERE state = 'open' AND id IN ({marks(ids)})"
    return sql.execute(closing, (state, *ids)).rowcount


def count_flags(sql: Sql, kind: Kind, since: int, until: int) -> int:
    """How many flags of a kind were raised in a period, on open and closed items."""
    [(count,)] = sql.execute(
        "SELECT count(*) FROM reviews_flags WHERE kind = ? AND at >= ? AND at < ?", (kind, since, until)
    )
    return int(count)


def latest_flag(sql: Sql, kind: Kind) -> int:
    """When a flag of this kind was last raised, or 0."""
    [(at,)] = sql.execute("SELECT max(at) FROM reviews_flags WHERE kind = ?", (kind,))
    return int(at or 0)


def known(sql: Sql, origins: Sequence[str]) -> set[str]:
    """Those of the origins that have an item."""
    query = f"SELECT origin FROM reviews_items WHERE origin IN ({marks(origins)})"
    return {origin for (origin,) in sql.execute(query, origins)} if origins else set()


def vectors(sql: Sql, ids: Sequence[int], model: str) -> dict[int, bytes]:
    """The vectors that this model has made of the items' questions."""
    query = f"SELECT id, vector FROM reviews_items WHERE embedded_by = ? AND id IN ({marks(ids)})"
    return dict(sql.execute(query, (model, *ids)))


def keep_vectors(sql: Sql, made: dict[int, bytes], model: str) -> None:
    """Store vectors by their items' ids, so that each question is embedded once."""
    for id, vector in made.items():
        sql.execute("UPDATE reviews_items SET vector = ?, embedded_by = ? WHERE id = ?", (vector, model, id))


def _select(sql: Sql, condition: str, values: Sequence[object]) -> list[Item]:
    rows = sql.execute(f"SELECT id, at, sender, state, details FROM reviews_items WHERE {condition}", values)
    found = {
        id: Item(id, at, sender, state, msgspec.json.decode(details, type=Details), [])
        for id, at, sender, state, details in rows.fetchall()
    }
    if found:
        query = f"SELECT item, kind, reason, person FROM reviews_flags WHERE item IN ({marks(found)}) ORDER BY at, kind"
        for id, *flag in sql.execute(query, list(found)):
            found[id].flags.append(Flag(*flag))
    return list(found.values())
