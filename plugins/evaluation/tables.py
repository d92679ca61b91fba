"""The tables of the saved cases' runs."""

from sixgate.gateway import NOBODY, Host, Table

_MIGRATIONS = [
    [
        """CREATE TABLE evaluation_runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            at INTEGER NOT NULL,
            cases INTEGER NOT NULL,
            passed INTEGER NOT NULL,
            usd REAL,
            seconds REAL NOT NULL,
            problem TEXT NOT NULL
        )""",
        """CREATE TABLE evaluation_results (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL,
            saved TEXT NOT NULL,
            person TEXT NOT NULL,
            at INTEGER NOT NULL,
            result TEXT NOT NULL
        )""",
        "CREATE INDEX evaluation_results_by_run ON evaluation_results (run)",
        "CREATE INDEX evaluation_results_by_person ON evaluation_results (person)",
    ]
]
_TABLES = [
    Table("evaluation_runs", NOBODY, lives="history"),
    Table("evaluation_results", "person = ?1", lives="history"),
]


def declare(host: Host) -> None:
    """Give the store the tables."""
    host.store.declare("evaluation", _MIGRATIONS, _TABLES)
