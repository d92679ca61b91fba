"""Which knowledge sources a person's or a group's history may quote.

An answer can repeat an earlier one, from the conversation, a summary, a thought or a search of memory. So a source that
was once open counts for every later answer, also after the right to it is gone.
"""

from collections.abc import Collection, Sequence
from functools import partial

from sixgate.gateway import Host, Sql, Table, Turn

_MIGRATIONS = [
    ["CREATE TABLE exposure_sources (owner TEXT NOT NULL, source TEXT NOT NULL, PRIMARY KEY (owner, source))"]
]


class Exposure:
    """The sources that have been open to each owner's turns."""

    def __init__(self, host: Host) -> None:
        self._host = host
        table = Table("exposure_sources", "owner = ?1", key=("owner", "source"))
        host.store.declare("exposure", _MIGRATIONS, [table])

    async def note(self, turn: Turn, names: Collection[str]) -> set[str]:
        """Record the sources that are open to a turn. Returns those that were open to its owner's earlier turns."""
        owner = turn.origin.owner
        earlier = await self._host.store.run(_sources_of, self._host.people.accounts(owner))
        if new := [name for name in names if (owner, name) not in earlier]:
            turn.journal.on_finish(partial(_add, owner=owner, names=new))
        return {name for _, name in earlier}


def _sources_of(sql: Sql, owners: Sequence[str]) -> set[tuple[str, str]]:
    query = "SELECT source FROM exposure_sources WHERE owner = ?"
    return {(owner, name) for owner in owners for (name,) in sql.execute(query, (owner,))}


def _add(sql: Sql, owner: str, names: Sequence[str]) -> None:
    for name in names:
        sql.execute("INSERT INTO exposure_sources VALUES (?, ?) ON CONFLICT DO NOTHING", (owner, name))
