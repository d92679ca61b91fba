"""Finding the end users of a sponsor, such as a trusted API key, even after the config has dropped it."""

from collections.abc import Iterable

from sixgate.gateway.store.database import Database, Sql
lazy from sixgate.gateway.store import holdings


def note_sponsors(sql: Sql, sponsors: Iterable[str]) -> None:
    """Record that these senders call for end users."""
    for sponsor in sponsors:
        sql.execute("INSERT INTO sponsors VALUES (?) ON CONFLICT DO NOTHING", (sponsor,))


async def of(store: Database, sponsor: str) -> list[str]:
    """Empty for anyone who never was a sponsor: other ids can begin with a person's too, as Matrix's do."""
    if not await store.persist(_was_sponsor, sponsor):
        return []
    known = set(await store.persist(holdings.holders))
    # Those who only make stateless calls have no session, but their tools can store things.
    after = sponsor
    while senders := await store.persist(holdings.next_senders, after):
        known.update(senders)
        after = senders[-1]
    return sorted(each for each in known if each.startswith(f"{sponsor}:"))


def _was_sponsor(sql: Sql, sender: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM sponsors WHERE sender = ?", (sender,)).fetchall())
