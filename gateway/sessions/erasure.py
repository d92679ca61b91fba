"""Operations that erase: all of one person, and what has passed its time."""

import msgspec

from sixgate.gateway.memory import index, said, thoughts
from sixgate.gateway.store import audit, conversations
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Sql, marks


def forget(sql: Sql, person: str, entry: AuditEntry) -> None:
    """Their level, limits and spending stay, as does the bare fact of each audited act: else this would reset them."""
    own = sql.execute("SELECT id, owner FROM sessions WHERE owner = ?", (person,)).fetchall()
    shared = sql.execute(
        "SELECT id, owner FROM sessions WHERE id IN (SELECT session FROM speakers WHERE sender = ?)", (person,)
    ).fetchall()
    for session, owner in sorted({*own, *shared}):
        _forget_in(sql, session, owner, person)
    thoughts.erase(sql, "scope = ?1 OR author = ?1", person)
    index.destroy(sql, said.shelf(person))
    index.destroy(sql, thoughts.shelf(person))
    sql.execute("DELETE FROM speakers WHERE sender = ?", (person,))
    sql.execute("UPDATE audit SET detail = '' WHERE sender = ? AND action IN ('called', 'refused')", (person,))
    audit.add(sql, entry)
    sql.execute("INSERT INTO keys VALUES ('scrub', ?) ON CONFLICT DO NOTHING", (b"due",))


def _forget_in(sql: Sql, session: int, owner: str, person: str) -> None:
    # A new epoch keeps a running turn from writing back what it has in hand.
    [(epoch,)] = sql.execute(
        "UPDATE sessions SET epoch = epoch + 1 WHERE id = ? RETURNING epoch", (session,)
    ).fetchall()
    theirs, values = "session = ? AND (sender = ? OR ? = 1)", (session, person, int(owner == person))
    if owner != person:
        index.remove(sql, said.shelf(owner), f"ref IN (SELECT id FROM exchanges WHERE {theirs})", *values)
        thoughts.erase(sql, "scope = ? AND kind = 'summary'", owner)
    if sql.execute(f"SELECT 1 FROM inbox WHERE {theirs} AND turn IS NOT NULL", values).fetchall():
        for table in ("steps", "approvals"):
            sql.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
    sql.execute(f"DELETE FROM inbox WHERE {theirs} AND kind != 'immediate'", values)
    sql.execute(f"DELETE FROM exchanges WHERE {theirs}", values)
    sql.execute(f"DELETE FROM turns WHERE {theirs}", values)
    for id, content in sql.execute("SELECT id, content FROM set_aside WHERE session = ?", (session,)).fetchall():
        if owner == person or msgspec.json.decode(content).get("sender") == person:
            sql.execute("DELETE FROM set_aside WHERE id = ?", (id,))
    conversation = conversations.load(sql, session)
    conversation.summary = ""
    conversations.save(sql, session, epoch, conversation, [])


def sessions_with_expired(sql: Sql, before: float) -> list[int]:
    return [id for (id,) in sql.execute("SELECT DISTINCT session FROM exchanges WHERE at < ?", (int(before),))]


def expire_history(sql: Sql, session: int, before: float) -> None:
    """Pins stay. A session that is in a turn is left for the next round."""
    if (epoch := conversations.take_idle(sql, session)) is None:
        return
    conversation = conversations.load(sql, session)
    pinned = [0, *(exchange.id for exchange in conversation.exchanges if exchange.pinned)]
    expired, values = f"session = ? AND at < ? AND id NOT IN ({marks(pinned)})", (session, int(before), *pinned)
    [(owner,)] = sql.execute("SELECT owner FROM sessions WHERE id = ?", (session,))
    index.remove(sql, said.shelf(owner), f"ref IN (SELECT id FROM exchanges WHERE {expired})", *values)
    sql.execute(f"DELETE FROM exchanges WHERE {expired}", values)
    if any(exchange.at < before and not exchange.pinned for exchange in conversation.exchanges):
        conversation.summary = ""  # it is of what came before those
    conversations.save(sql, session, epoch, conversation, [])


def expire_records(sql: Sql, history_before: float, audit_before: float) -> None:
    thoughts.erase(sql, "kind = 'summary' AND at < ?", int(history_before))
    for table in ("turns", "set_aside"):
        sql.execute(f"DELETE FROM {table} WHERE at < ?", (int(history_before),))
    sql.execute("DELETE FROM audit WHERE at < ?", (int(audit_before),))


def take_scrub(sql: Sql) -> bool:
    return sql.execute("DELETE FROM keys WHERE name = 'scrub'").rowcount > 0
