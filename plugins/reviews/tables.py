"""The tables of items, flags and saved cases."""

from sixgate.gateway import Sql, Table

MIGRATIONS = [
    [
        """CREATE TABLE reviews_items (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            origin TEXT NOT NULL UNIQUE,
            sender TEXT NOT NULL,
            at INTEGER NOT NULL,
            state TEXT NOT NULL DEFAULT 'open',
            details BLOB NOT NULL,
            embedded_by TEXT,
            vector BLOB
        )""",
        "CREATE INDEX reviews_items_by_sender ON reviews_items (sender)",
        "CREATE INDEX reviews_items_by_state ON reviews_items (state, id)",
        "CREATE INDEX reviews_items_by_time ON reviews_items (at)",
        """CREATE TABLE reviews_flags (
            item INTEGER NOT NULL,
            kind TEXT NOT NULL,
            person TEXT NOT NULL,
            at INTEGER NOT NULL,
            reason TEXT NOT NULL,
            PRIMARY KEY (item, kind, person)
        )""",
        "CREATE INDEX reviews_flags_by_person ON reviews_flags (person)",
        "CREATE INDEX reviews_flags_by_kind ON reviews_flags (kind, at)",
        """CREATE TABLE reviews_cases (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            item INTEGER NOT NULL UNIQUE,
            asker TEXT NOT NULL,
            at INTEGER NOT NULL,
            question TEXT NOT NULL,
            content BLOB NOT NULL
        )""",
        "CREATE INDEX reviews_cases_by_asker ON reviews_cases (asker)",
        "CREATE TABLE reviews_reports (owner TEXT PRIMARY KEY, at INTEGER NOT NULL)",
    ]
]


def remove_items(sql: Sql, condition: str, /, *values: object) -> None:
    """Delete items together with their flags."""
    for (id,) in sql.execute(f"DELETE FROM reviews_items WHERE {condition} RETURNING id", values).fetchall():
        sql.execute("DELETE FROM reviews_flags WHERE item = ?", (id,))


TABLES = [
    Table(
        "reviews_items",
        "sender = ?1",
        contents=("at", "details"),
        lives="history",
        quotes=("details",),
        remove=remove_items,
    ),
    Table("reviews_flags", "person = ?1", key=("item", "kind", "person"), contents=("at", "reason"), lives="history"),
    Table(
        "reviews_cases",
        "asker = ?1",
        contents=("at", "question"),
        lives="history",
        quotes=("question",),
        counted="FALSE",
    ),
    Table("reviews_reports", "owner = ?1", key=("owner",), kept_because="erasing it would send a report twice"),
]
