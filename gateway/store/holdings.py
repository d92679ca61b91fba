"""Measuring what the store holds of one person, by the tables' declarations."""

import time
from collections.abc import Sequence

from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.ownership import Table

_ROWS_AT_ONCE = 5000
_SECONDS = 0.005


def some_sizes(sql: Sql, tables: Sequence[Table], person: str) -> list[int]:
    """A person's bytes in each of the first tables: as many as are quick to measure, and one at least."""
    deadline = time.monotonic() + _SECONDS
    sizes = []
    for table in tables:
        sizes.append(size(sql, table, person))
        if time.monotonic() > deadline:
            break
    return sizes


def size(sql: Sql, table: Table, person: str) -> int:
    """The bytes of a person's own data in one table."""
    if not (table.whose and table.contents):
        return 0
    lengths = " + ".join(f"coalesce({_length(sql, column)}, 0)" for column in table.contents)
    query = f"SELECT coalesce(sum({lengths}), 0) FROM {table.name} WHERE ({table.whose}) AND ({table.counted})"
    [(total,)] = sql.execute(query, (person,))
    return int(total)


def holders(sql: Sql) -> list[str]:
    """The people and groups that have had a conversation."""
    rows = sql.execute("SELECT owner FROM sessions UNION SELECT sender FROM speakers")
    return [holder for (holder,) in rows if holder]


def next_senders(sql: Sql, after: str) -> list[str]:
    """Of those who have spent anything, as many after an id as are quick to read, in order."""
    batch = f"SELECT sender FROM usage WHERE sender > ? ORDER BY sender LIMIT {_ROWS_AT_ONCE}"
    rows = sql.execute(f"SELECT DISTINCT sender FROM ({batch}) AS batch ORDER BY sender", (after,))
    return [sender for (sender,) in rows]


def _length(sql: Sql, column: str) -> str:
    if sql.dialect == "postgresql":
        return f"pg_column_size({column})"
    # SQLite knows a blob's length without reading it, but counts a text's in characters.
    return f"CASE typeof({column}) WHEN 'text' THEN length(CAST({column} AS BLOB)) ELSE length({column}) END"
