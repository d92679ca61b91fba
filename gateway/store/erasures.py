"""Operations that keep track of erasures, and that take erased words out of what a model still sees."""

from sixgate.gateway.store import audit, conversations
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.tables import TABLES
lazy from sixgate.gateway.store import quotes
lazy from sixgate.gateway.store.memory_tables import erase_thoughts


def begin(sql: Sql, entry: AuditEntry) -> None:
    """Record that the entry's subject is to be erased, so that a crash cannot leave it half done."""
    sql.execute("INSERT INTO erasures VALUES (?) ON CONFLICT DO NOTHING", (entry.subject,))
    audit.add(sql, entry)


def unfinished(sql: Sql) -> list[str]:
    """The people whose erasure has begun and not ended."""
    return [person for (person,) in sql.execute("SELECT person FROM erasures")]


def erased_since(sql: Sql, person: str, since: int) -> bool:
    """Whether an erasure of this person began at or after a Unix time."""
    query = "SELECT 1 FROM audit WHERE action = 'forgot' AND subject = ? AND at >= ? LIMIT 1"
    return bool(sql.execute(query, (person, since)).fetchall())


def end(sql: Sql, person: str) -> None:
    """Record that an erasure is done, but for the copies in the store's files."""
    sql.execute("DELETE FROM erasures WHERE person = ?", (person,))
    ask_for_scrub(sql)


def ask_for_scrub(sql: Sql) -> None:
    """Record that the store's files may hold copies of deleted rows."""
    sql.execute("INSERT INTO keys VALUES ('scrub', ?) ON CONFLICT DO NOTHING", (b"due",))


def take_scrub(sql: Sql) -> bool:
    """Whether a scrub was asked for since the last call."""
    return sql.execute("DELETE FROM keys WHERE name = 'scrub'").rowcount > 0


def leave_window(sql: Sql, session: int, person: str) -> None:
    """Drop the summary, which may hold a person's words. Another member's running turn goes on undisturbed."""
    if conversations.take_idle(sql, session) is None:
        sql.execute("INSERT INTO erased_in_turn VALUES (?, ?) ON CONFLICT DO NOTHING", (session, person))
    conversations.drop_summary(sql, session, person)


def after_turn(sql: Sql, session: int, turn: int, own_exchange: int, new_exchanges: list[int]) -> None:
    """Undo what a finishing turn wrote back of those who were erased while it ran."""
    erased = sql.execute("DELETE FROM erased_in_turn WHERE session = ? RETURNING person", (session,)).fetchall()
    tables = {table.name: table for table in TABLES}
    for (person,) in erased:
        for id in new_exchanges:
            if id != own_exchange:
                sql.execute("DELETE FROM exchanges WHERE id = ? AND sender = ?", (id, person))
            quotes.erase(person, tables["exchanges"], sql, "id = ?", id)
        quotes.erase(person, tables["turns"], sql, "session = ? AND seq = ?", session, turn)
        conversations.drop_summary(sql, session, person)
    if erased:  # the model had their words in view, and nothing is left to compare its answer with
        quotes.erase_replies(sql, own_exchange)
    erase_thoughts(sql, "kind = 'summary' AND scope = (SELECT owner FROM sessions WHERE id = ?)", session)
    # The daemon's cached copy of the conversation is of the old epoch, and so is not used again.
    sql.execute("UPDATE sessions SET epoch = epoch + 1 WHERE id = ?", (session,))
    ask_for_scrub(sql)
