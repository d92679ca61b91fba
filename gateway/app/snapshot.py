"""Copying what answers depend on from a store that is in use, of either kind, into a sandbox's."""

from collections.abc import AsyncIterator, Collection

from msgspec import Struct

from sixgate.gateway.extend.host import Host
from sixgate.gateway.store.database import Sql, marks
from sixgate.gateway.store.ledger import EVERYONE
from sixgate.gateway.store.tables import TABLES
lazy from sixgate.gateway.store import memory_tables

_ROWS_AT_ONCE = 100
_MONTH_HOURS = 31 * 24
_WHOLE = ("grants", "links", "preferences", "agents")
_COLUMNS = {
    "sqlite": "SELECT name, pk FROM pragma_table_info(?) ORDER BY pk",
    "postgresql": """SELECT attname::text, coalesce(array_position(indkey::int2[], attnum) + 1, 0) AS place
        FROM pg_attribute LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary
        WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY place""",
}


class Rows(Struct, frozen=True):
    """Some rows of one table. Encode it as MessagePack, which keeps bytes apart from text."""

    table: str
    columns: list[str]
    rows: list[list[object]]


async def snapshot(host: Host, *, without: Collection[str] = ()) -> AsyncIterator[Rows]:
    """Rights, stored agents, this month's total spending, the documents' index, and plugins' tables.

    Conversations and thoughts stay behind, as do the tables of the namespaces in `without`.
    """
    own = {table.name for table in TABLES}
    left_out = tuple(f"{namespace}_" for namespace in without)
    of_plugins = [name for name in host.store.tables if name not in own and not name.startswith(left_out)]
    month = f"sender = '{EVERYONE}' AND hour >= {int(host.now()) // 3600 - _MONTH_HOURS}"
    for table, condition in {**dict.fromkeys((*_WHOLE, *of_plugins), "TRUE"), "usage": month}.items():
        async for page in _pages(host, table, condition):
            yield page
    # The daemon may be indexing meanwhile, so each shelf gets only the passages that it had counted when it was read.
    async for shelves in _pages(host, "shelves", "substr(name, 1, 10) = 'documents '"):
        yield shelves
        for row in shelves.rows:
            shelf = dict(zip(shelves.columns, row, strict=True))
            assert isinstance(shelf["id"], int)
            assert isinstance(shelf["added"], int)
            first = memory_tables.passage_ids(shelf["id"]).start
            for table in ("passages", "passage_vectors"):
                async for page in _pages(host, table, f"id >= {first} AND id < {first + shelf['added']}"):
                    yield page


def load_rows(sql: Sql, page: Rows) -> None:
    """Add a page to an SQLite store. Another config may have other plugins, so a missing table is passed over."""
    if not set(page.columns) <= set(_columns(sql, page.table)[0]):
        return
    insert = f"INSERT OR REPLACE INTO {page.table} ({_listed(page.columns)}) VALUES ({marks(page.columns)})"
    for row in page.rows:
        sql.execute(insert, row)
        if page.table == "passages":
            sql.execute(
                "INSERT INTO passage_index (rowid, terms) SELECT id, terms FROM passages WHERE id = ?",
                (row[page.columns.index("id")],),
            )


async def _pages(host: Host, table: str, condition: str) -> AsyncIterator[Rows]:
    columns, key = await host.store.run(_columns, table)
    if not columns:
        return
    select = f"SELECT {_listed(columns)} FROM {table} WHERE {condition}"
    if not key:  # there is nothing to page by
        yield Rows(table, columns, await host.store.run_bulk(_fetch, select, []))
        return
    order = f"ORDER BY {_listed(key)} LIMIT {_ROWS_AT_ONCE}"
    rows = await host.store.run_bulk(_fetch, f"{select} {order}", [])
    while rows:
        yield Rows(table, columns, rows)
        last = [rows[-1][columns.index(name)] for name in key]
        rows = await host.store.run_bulk(_fetch, f"{select} AND ({_listed(key)}) > ({marks(key)}) {order}", last)


def _columns(sql: Sql, table: str) -> tuple[list[str], list[str]]:
    """A table's columns, and those of its primary key."""
    found = sql.execute(_COLUMNS[sql.dialect], (table,)).fetchall()
    return [name for name, _ in found], [name for name, place in found if place]


def _fetch(sql: Sql, query: str, values: list[object]) -> list[list[object]]:
    return [list(row) for row in sql.execute(query, values).fetchall()]


def _listed(columns: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)
