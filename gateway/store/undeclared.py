"""The data of plugins that left the config before the store kept declarations, and so never made any."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from sixgate.gateway.store.ownership import Files, Table

if TYPE_CHECKING:
    from sixgate.gateway.store.database import Sql

RELEASED_TABLES = [
    Table("bandit_verdicts", "person = ?1", contents=("at", "model", "score")),
    Table("schedules_jobs", "name IS NULL AND sender = ?1", contents=("due", "plan", "result")),
    Table("http_mail", "'http:' || caller = ?1", lives="history"),
    Table("terminal_mail", "?1 = 'terminal:local'", key=("key",)),
    Table("consolechat_replies", "?1 = 'console:owner'"),
]
"""The bundled plugins' tables that hold people's data, as the first release made them."""

# Each gives a table's name, a column's name, whether that holds text, and whether it is part of the primary key.
_COLUMNS = {
    "sqlite": """SELECT list.name, info.name, info.type = '' OR info.type LIKE '%TEXT%' OR info.type LIKE '%CHAR%',
        info.pk > 0 FROM pragma_table_list AS list, pragma_table_info(list.name) AS info
        WHERE list.schema = 'main' AND list.type = 'table'""",
    "postgresql": """SELECT CAST(relname AS TEXT), CAST(attname AS TEXT),
        CAST(format_type(atttypid, NULL) IN ('text', 'character varying') AS INTEGER),
        (SELECT count(*) FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY(indkey))
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = current_schema() AND relkind = 'r' AND attnum > 0 AND NOT attisdropped""",
}


def released_files(data_dir: Path) -> list[Files]:
    """The bundled plugins' files that are still where the first release put them."""
    known = [
        Files("workspaces", data_dir / "workspaces"),
        Files("chat_history", data_dir / "chat_history", "terminal:local", lives="history"),
    ]
    return [files for files in known if files.root.exists()]


def abandoned_tables(sql: Sql, configured: Collection[str], declared: Collection[str]) -> list[Table]:
    """Other plugins' tables, outside the `configured` namespaces. A row is a person's if a column is just their id."""
    namespaces = {name for (name,) in sql.execute("SELECT namespace FROM versions").fetchall()}
    gone = tuple(f"{name}_".lower() for name in namespaces.difference(configured))
    if not gone:
        return []
    present = tuple(f"{name}_".lower() for name in configured)
    known = {name.lower() for name in declared}
    columns = sql.execute(_COLUMNS[sql.dialect]).fetchall()
    tables = []
    for table, column, is_text, _ in columns:
        name = table.lower()
        if is_text and name.startswith(gone) and not name.startswith(present) and name not in known:
            key = [each for its_table, each, _, is_key in columns if its_table == table and is_key]
            # With the column in the key, a table that has no primary key loses only this person's rows.
            quoted_key = tuple(_quoted(each) for each in dict.fromkeys([*key, column]))
            tables.append(Table(_quoted(table), f"{_quoted(column)} = ?1", key=quoted_key))
    return tables


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
