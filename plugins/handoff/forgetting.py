"""Taking an erased moderator's id and name out of other people's hand-offs."""

import msgspec
from msgspec import structs

from sixgate.gateway import Host, Sql
from sixgate.plugins.handoff import records

_PAGE = 100


async def forget_moderator(host: Host, person: str) -> None:
    """Their replies stay as the team's, since those are part of the user's conversation."""
    await host.store.persist(_let_go, person)
    after: int | None = 0
    while after is not None:
        after = await host.store.run_bulk(_unsign, person, after)


def _let_go(sql: Sql, person: str) -> None:
    sql.execute("UPDATE handoff_cases SET holder = '' WHERE holder = ?", (person,))


def _unsign(sql: Sql, person: str, after: int) -> int | None:
    """Go through one page of the lines that moderators write. Returns the id to go on from, or None at the end."""
    lines = records.lines(sql, f"id > ? AND kind IN ('team', 'held', 'released') ORDER BY id LIMIT {_PAGE}", after)
    for line in lines:
        if line.author == person:
            unsigned = msgspec.json.encode(structs.replace(line, author="", name="", written_in=None))
            sql.execute("UPDATE handoff_lines SET line = ? WHERE id = ?", (unsigned, line.id))
    return lines[-1].id if len(lines) == _PAGE else None
