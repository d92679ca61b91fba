"""Operations on the levels given from chat."""

import secrets

from sixgate.gateway.store import audit
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Sql


def grants(sql: Sql) -> dict[str, str]:
    return dict(sql.execute("SELECT person, level FROM grants"))


def set_grant(sql: Sql, person: str, level: str | None, by: str, now: float) -> None:
    audit.add(sql, AuditEntry(int(now), by, "", "granted", person, level or "what the config says"))
    sql.lock("grants")
    sql.execute("DELETE FROM grants WHERE person = ?", (person,))
    if level:
        sql.execute("INSERT INTO grants VALUES (?, ?, ?, ?)", (person, level, by, int(now)))


def signing_key(sql: Sql) -> bytes:
    sql.execute("INSERT INTO keys VALUES ('pairing', ?) ON CONFLICT DO NOTHING", (secrets.token_bytes(32),))
    [(key,)] = sql.execute("SELECT key FROM keys WHERE name = 'pairing'")
    return bytes(key)
