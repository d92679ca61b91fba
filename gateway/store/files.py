"""Operations on stored files. Each person's file is stored once, in parts, for as long as something uses it."""

import math
import secrets
from collections.abc import Iterable
from typing import Literal
lazy import hashlib

from msgspec import Struct

from sixgate.gateway.store.database import Sql
from sixgate.gateway.values.history import StoredFile

PART_BYTES = 2**19
"""An operation moves one part, so that nobody waits long behind a large file."""
_FILES_AT_ONCE = 100

# Rows that use a file are deleted in many places, so a use counts only while its row is still there.
_IS_LIVE = """CASE kind
    WHEN 'exchange' THEN EXISTS (SELECT 1 FROM exchanges WHERE id = file_uses.ref)
    WHEN 'turn' THEN EXISTS (SELECT 1 FROM inbox WHERE session = file_uses.session AND turn = file_uses.ref)
    WHEN 'reply' THEN EXISTS (SELECT 1 FROM outbox WHERE session = file_uses.session)
        OR EXISTS (SELECT 1 FROM set_aside WHERE session = file_uses.session AND direction = 'out')
    ELSE ref > ?2 END"""


class Use(Struct, frozen=True):
    """What keeps a file in the store."""

    kind: Literal["exchange", "turn", "reply", "upload"]
    session: int
    ref: int
    """The exchange's id, the turn's number (for its reply too), or the time at which an upload is given up."""


def digest(data: bytes) -> str:
    """What tells one file's content from another's."""
    return hashlib.sha256(data).hexdigest()


def part_count(size: int) -> int:
    """How many parts a file of this size has."""
    return math.ceil(size / PART_BYTES)


def begin(sql: Sql, owner: str, digest: str, size: int, use: Use) -> tuple[str, int]:
    """The id of the owner's file with this content, which is added if need be, and how many parts it has so far."""
    sql.lock(f"files {owner}")
    # An id is random, so that it says nothing of the content, and a stale one never finds another file.
    sql.execute(
        "INSERT INTO files (id, owner, digest, size) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (secrets.token_hex(16), owner, digest, size),
    )
    [(id,)] = sql.execute("SELECT id FROM files WHERE owner = ? AND digest = ?", (owner, digest))
    add_uses(sql, [id], use)
    if _retire_if_unused(sql, id, 0):  # the turn was erased while it ran
        return id, part_count(size)
    return id, sql.execute("SELECT count(*) FROM file_parts WHERE file = ?", (id,)).fetchone()[0]


def write_part(sql: Sql, owner: str, id: str, number: int, data: bytes) -> None:
    """Nothing is written to a file that has been erased in the meantime."""
    sql.lock(f"files {owner}")
    if _exists(sql, id):
        sql.execute("INSERT INTO file_parts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (id, number, data))


def write_whole(sql: Sql, owner: str, data: bytes, use: Use) -> StoredFile:
    """Store a file within another operation. `FileStore.write` does it without holding up the store."""
    id, parts = begin(sql, owner, digest(data), len(data), use)
    for start in range(parts * PART_BYTES, len(data), PART_BYTES):
        write_part(sql, owner, id, start // PART_BYTES, data[start : start + PART_BYTES])
    return StoredFile(id, len(data))


def read_part(sql: Sql, id: str, number: int) -> bytes | None:
    """None if the file has been erased."""
    rows = sql.execute(
        "SELECT data FROM file_parts JOIN files ON id = file WHERE file = ? AND number = ? AND digest IS NOT NULL",
        (id, number),
    ).fetchall()
    return rows[0][0] if rows else None


def has(sql: Sql, owner: str, digest: str) -> bool:
    """Whether a person has a file with this content."""
    return bool(sql.execute("SELECT 1 FROM files WHERE owner = ? AND digest = ?", (owner, digest)).fetchall())


def owned_by(sql: Sql, owner: str) -> list[StoredFile]:
    """All of a person's files."""
    rows = sql.execute("SELECT id, size FROM files WHERE owner = ? AND digest IS NOT NULL ORDER BY id", (owner,))
    return [StoredFile(id, size) for id, size in rows]


def add_uses(sql: Sql, ids: Iterable[str], use: Use) -> None:
    """Keep these files, as far as they still exist. An exchange takes over from the upload that it was for."""
    for id in ids:
        if _exists(sql, id):
            sql.execute(
                "INSERT INTO file_uses VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", (id, use.kind, use.session, use.ref)
            )
        if use.kind == "exchange":
            sql.execute("DELETE FROM file_uses WHERE file = ? AND kind = 'upload' AND session = ?", (id, use.session))


def end_uses(sql: Sql, ids: Iterable[str], use: Use) -> None:
    """Stop keeping these files for one use, and retire those that have no other."""
    for id in sorted(ids):
        sql.execute(
            "DELETE FROM file_uses WHERE file = ? AND kind = ? AND session = ? AND ref = ?",
            (id, use.kind, use.session, use.ref),
        )
        _retire_if_unused(sql, id, 0)


def retire_unused(sql: Sql, after: str, now: float) -> str:
    """Look at a batch of files. Returns the id to go on after, or nothing at the end."""
    rows = sql.execute("SELECT id, owner FROM files WHERE id > ? ORDER BY id LIMIT ?", (after, _FILES_AT_ONCE))
    batch = rows.fetchall()
    for id, _ in sorted(batch, key=lambda row: row[1]):  # every daemon then takes the owners' locks in one order
        _retire_if_unused(sql, id, now)
    return batch[-1][0] if len(batch) == _FILES_AT_ONCE else ""


def retire_all_of(sql: Sql, owner: str) -> None:
    """Also those that another person's exchange uses, after a `/retry` in a group."""
    sql.lock(f"files {owner}")
    sql.execute("UPDATE files SET digest = NULL WHERE owner = ?", (owner,))


def retire_images(sql: Sql, owner: str, until: float, now: float) -> list[int]:
    """Retire a batch of the images that only exchanges from no later than `until` use. Returns their sizes."""
    sql.lock(f"files {owner}")
    in_history = "SELECT 1 FROM file_uses WHERE file = files.id AND kind = 'exchange'"
    still_needed = f"""SELECT 1 FROM file_uses WHERE file = files.id AND ({_IS_LIVE})
        AND NOT (kind = 'exchange' AND ref IN (SELECT id FROM exchanges WHERE id = file_uses.ref AND at <= ?3))"""
    rows = sql.execute(
        f"""UPDATE files SET digest = NULL WHERE id IN (
            SELECT id FROM files WHERE owner = ?1 AND digest IS NOT NULL
            AND EXISTS ({in_history}) AND NOT EXISTS ({still_needed}) LIMIT {_FILES_AT_ONCE}
        ) RETURNING size""",
        (owner, int(now), int(until)),
    )
    return [size for (size,) in rows]


def delete_retired(sql: Sql) -> bool:
    """Delete one part of a retired file, or its row once it has none. False if there was nothing to do."""
    for (id,) in sql.execute("SELECT id FROM files WHERE digest IS NULL LIMIT 1").fetchall():
        last = "SELECT max(number) FROM file_parts WHERE file = ?1"
        sql.execute(f"DELETE FROM file_parts WHERE file = ?1 AND number = ({last})", (id,))
        if sql.execute(last, (id,)).fetchone()[0] is None:
            sql.execute("DELETE FROM file_uses WHERE file = ?", (id,))
            sql.execute("DELETE FROM files WHERE id = ?", (id,))
        return True
    return False


def _exists(sql: Sql, id: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM files WHERE id = ? AND digest IS NOT NULL", (id,)).fetchall())


def _retire_if_unused(sql: Sql, id: str, now: float) -> bool:
    """A retired file has no digest, so nothing finds or reads it while its parts are being deleted."""
    for (owner,) in sql.execute("SELECT owner FROM files WHERE id = ?", (id,)).fetchall():
        sql.lock(f"files {owner}")
    sql.execute(f"DELETE FROM file_uses WHERE file = ?1 AND NOT ({_IS_LIVE})", (id, int(now)))
    unused = "NOT EXISTS (SELECT 1 FROM file_uses WHERE file = ?1)"
    return sql.execute(f"UPDATE files SET digest = NULL WHERE id = ?1 AND {unused}", (id,)).rowcount > 0
