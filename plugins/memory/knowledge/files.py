"""What is known of each file of a knowledge source: whether it is indexed, and if not, why."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sixgate.gateway import NOBODY, Host, Sql, Table

State = Literal["waiting", "indexed", "skipped"]
LISTING = ""
"""The path under which a failure to list the source is kept."""
_ALERT_IS_DUE = "name = ? AND alerts = 1 AND alerted = 0"

_MIGRATIONS = [
    [
        """CREATE TABLE knowledge_files (
            name TEXT NOT NULL,
            path TEXT NOT NULL,
            stamp TEXT NOT NULL,
            PRIMARY KEY (name, path)
        )"""
    ],
    [
        "ALTER TABLE knowledge_files ADD COLUMN state TEXT NOT NULL DEFAULT 'waiting'",
        "ALTER TABLE knowledge_files ADD COLUMN note TEXT NOT NULL DEFAULT ''",
        "UPDATE knowledge_files SET stamp = ''",  # every file is read again, for its headings and pages
    ],
    ["UPDATE knowledge_files SET stamp = ''"],  # and again, without its comments and hidden parts
    ["UPDATE knowledge_files SET stamp = ''"],  # and without the text that its reader cannot see
    [
        "ALTER TABLE knowledge_files ADD COLUMN alerts INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE knowledge_files ADD COLUMN alerted INTEGER NOT NULL DEFAULT 0",
    ],
]


class FileRecord(NamedTuple):
    """How far one file has got."""

    stamp: str
    """Changes when the file does. It is empty if the file is to be read again."""
    state: State
    note: str = ""
    """Why it was skipped, or what of it was not read."""
    alerts: bool = False
    """Whether the owners should hear of it, as they should of a document that is too large or unreadable."""


def declare(host: Host) -> None:
    """Give the store the table."""
    host.store.declare("knowledge", _MIGRATIONS, [Table("knowledge_files", NOBODY)])


def stamps(sql: Sql, name: str, after: str, limit: int) -> list[tuple[str, str]]:
    """The next paths of a source, each with its stamp."""
    select = "SELECT path, stamp FROM knowledge_files WHERE name = ? AND path > ? ORDER BY path LIMIT ?"
    return sql.execute(select, (name, after, limit)).fetchall()


def save(sql: Sql, name: str, paths: Sequence[str], record: FileRecord) -> None:
    """Give these files the same record."""
    for path in paths:
        sql.execute(
            """INSERT INTO knowledge_files VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT (name, path)
            DO UPDATE SET stamp = excluded.stamp, state = excluded.state, note = excluded.note,
            alerts = excluded.alerts, alerted = CASE WHEN excluded.state = 'indexed' AND excluded.alerts = 0 THEN 0
            ELSE knowledge_files.alerted END""",
            (name, path, record.stamp, record.state, record.note, int(record.alerts)),
        )


def is_alert_due(sql: Sql, name: str) -> bool:
    """Whether the owners have yet to hear of some file. They hear again only if it was read well in between."""
    return bool(sql.execute(f"SELECT 1 FROM knowledge_files WHERE {_ALERT_IS_DUE} LIMIT 1", (name,)).fetchall())


def note_alerted(sql: Sql, name: str) -> None:
    """Record that the owners have heard of a source's files."""
    sql.execute(f"UPDATE knowledge_files SET alerted = 1 WHERE {_ALERT_IS_DUE}", (name,))


def remove(sql: Sql, name: str, path: str) -> None:
    """Drop the record of a file that is gone."""
    sql.execute("DELETE FROM knowledge_files WHERE name = ? AND path = ?", (name, path))


def counts(sql: Sql, name: str) -> dict[State, int]:
    """How many of a source's files are in each state."""
    return dict(sql.execute("SELECT state, count(*) FROM knowledge_files WHERE name = ? GROUP BY state", (name,)))


def notes(sql: Sql, name: str) -> list[tuple[str, State, str]]:
    """The path, state and note of each file that was not read whole."""
    select = "SELECT path, state, note FROM knowledge_files WHERE name = ? AND note != '' ORDER BY path"
    return sql.execute(select, (name,)).fetchall()


def notes_after(sql: Sql, name: str, after: str, limit: int) -> list[tuple[str, State, str]]:
    """A page of `notes`, from after a path."""
    select = "SELECT path, state, note FROM knowledge_files WHERE name = ? AND path > ? AND note != ''"
    return sql.execute(f"{select} ORDER BY path LIMIT ?", (name, after, limit)).fetchall()


def listing_problem(sql: Sql, name: str) -> str:
    """Why the source could not be listed when that was last tried. Empty if it could."""
    rows = sql.execute("SELECT note FROM knowledge_files WHERE name = ? AND path = ?", (name, LISTING))
    return "".join(note for (note,) in rows)
