"""Keeping plugins' declarations in the store, so that their data is reached after they have left the config."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, structs

from sixgate.gateway.store.ownership import Files, Lifetime, Table
from sixgate.gateway.store.tables import TABLES
lazy from sixgate.gateway.store.undeclared import RELEASED_TABLES, released_files

if TYPE_CHECKING:
    from sixgate.gateway.store.database import Sql

log = logging.getLogger(__name__)

_EXISTING = {
    "sqlite": "SELECT name FROM sqlite_schema WHERE type = 'table'",
    "postgresql": "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
}


class Declared(Struct, frozen=True):
    """Tables and folders, each with whose data it holds."""

    tables: list[Table]
    files: list[Files]


class _StoredTable(Struct, tag="table"):
    """A `Table` without its functions."""

    name: str
    whose: str
    key: tuple[str, ...]
    contents: tuple[str, ...]
    lives: Lifetime
    since: str
    kept_because: str
    quotes: tuple[str, ...] = ()


class _StoredFiles(Struct, tag="files"):
    name: str
    root: str
    """From the data directory if it is in there, so that a copy of the store does not reach the original's files."""
    whose: str
    lives: Lifetime
    authors: str


def save(sql: Sql, tables: Iterable[Table], files: Iterable[Files], data_dir: Path) -> None:
    """Store what the plugins of this config declare. Call it once their tables have been made."""
    entries: dict[str, _StoredTable | _StoredFiles] = {}
    for table in tables:
        if table not in TABLES:
            entries[f"table {table.name}"] = _stored_table(table)
    for each in files:
        entries[f"files {each.name}"] = _stored_files(each, data_dir)
    sql.lock("declarations")
    known = dict(sql.execute("SELECT name, declaration FROM declarations").fetchall())
    for position, (name, entry) in enumerate(entries.items()):
        declaration = msgspec.json.encode(entry).decode()
        # A faulty one would go on failing erasures after its plugin had been taken out.
        if known.get(name) != declaration and (isinstance(entry, _StoredFiles) or _fits(sql, _table(entry))):
            sql.execute(
                """INSERT INTO declarations VALUES (?1, ?2, ?3)
                ON CONFLICT (name) DO UPDATE SET position = ?2, declaration = ?3""",
                (name, position, declaration),
            )


def load(sql: Sql, configured: Declared, data_dir: Path) -> Declared:
    """What is `configured`, and then what other configs have declared. A table that is not there is left out."""
    tables = {table.name: table for table in configured.tables}
    files = {each.name: each for each in configured.files}
    for (declaration,) in sql.execute("SELECT declaration FROM declarations ORDER BY position, name").fetchall():
        entry: _StoredTable | _StoredFiles = msgspec.json.decode(declaration, type=_StoredTable | _StoredFiles)
        if isinstance(entry, _StoredTable):
            tables.setdefault(entry.name, _table(entry))
        else:
            root = data_dir / entry.root
            files.setdefault(entry.name, Files(entry.name, root, entry.whose, entry.lives, entry.authors))
    for table in RELEASED_TABLES:
        tables.setdefault(table.name, table)
    for each in released_files(data_dir):
        files.setdefault(each.name, each)
    existing = {name.lower() for (name,) in sql.execute(_EXISTING[sql.dialect]).fetchall()}
    return Declared(
        [table for table in tables.values() if table.name.lower() in existing],
        [each if each.authors.lower() in existing else structs.replace(each, authors="") for each in files.values()],
    )


def try_out(sql: Sql, table: Table) -> None:
    """Raise the store's own error unless the declaration fits the table."""
    if table.whose:
        columns = ", ".join([*table.key, *table.contents, *table.quotes])
        sql.execute(f"SELECT {columns} FROM {table.name} WHERE {table.whose} LIMIT 0", ("test:ann",)).fetchall()
    if table.lives is not None:
        sql.execute(f"SELECT {', '.join(table.key)} FROM {table.name} WHERE {table.since} < 0 LIMIT 0").fetchall()


def _fits(sql: Sql, table: Table) -> bool:
    sql.execute("SAVEPOINT declaration").fetchall()  # reading brings out the errors so far
    fits = True
    try:
        try_out(sql, table)
    except Exception as error:
        log.warning("the declaration of %s does not fit the table, so it cannot be erased: %s", table.name, error)
        sql.execute("ROLLBACK TO declaration")
        fits = False
    sql.execute("RELEASE declaration")
    return fits


def _table(entry: _StoredTable) -> Table:
    return Table(**structs.asdict(entry))


def _stored_table(table: Table) -> _StoredTable:
    # Only the plugin can tell a person's words from other people's in such rows, so they are not exported without it.
    contents = () if table.exported else table.contents
    return _StoredTable(
        table.name, table.whose, table.key, contents, table.lives, table.since, table.kept_because, table.quotes
    )


def _stored_files(files: Files, data_dir: Path) -> _StoredFiles:
    root = files.root.absolute()
    if root.is_relative_to(data_dir):
        return _StoredFiles(files.name, str(root.relative_to(data_dir)), files.whose, files.lives, files.authors)
    # A folder elsewhere may have been put to another use since, so nothing in it is deleted by its age alone.
    return _StoredFiles(files.name, str(root), files.whose, None, files.authors)
