"""Finding the end users of a sponsor, such as a trusted API key, even after the config has dropped it."""

from collections.abc import Iterable

from sixgate.gateway.store.database import Sql

_NAMING_PEOPLE = (("sessions", "owner"), ("usage", "sender"), ("thoughts", "scope"), ("files", "owner"))


def note_sponsors(sql: Sql, sponsors: Iterable[str]) -> None:
    """Record that these senders call for end users."""
    for sponsor in sponsors:
        sql.execute("INSERT INTO sponsors VALUES (?) ON CONFLICT DO NOTHING", (sponsor,))


def of(sql: Sql, sponsor: str) -> list[str]:
    """Empty for anyone who never was a sponsor: other ids can begin with a person's too, as Matrix's do."""
    if not sql.execute("SELECT 1 FROM sponsors WHERE sender = ?", (sponsor,)).fetchall():
        return []
    queries = [
        f"SELECT {column} FROM {table} WHERE substr({column}, 1, {len(sponsor) + 1}) = ?1"
        for table, column in _NAMING_PEOPLE
    ]
    return sorted(person for (person,) in sql.execute(" UNION ".join(queries), (f"{sponsor}:",)))
