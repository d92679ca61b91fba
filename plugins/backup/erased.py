"""Carrying over to a restored store the erasures that were made after its backup."""

import sqlite3
from contextlib import closing
from pathlib import Path

_ERASURES = "SELECT at, sender, subject FROM audit WHERE action = 'forgot' AND at >= ? ORDER BY id"
_LAST_USED = "SELECT coalesce(max(active_at), 0) FROM sessions"


def carry_over_erasures(replaced: Path, restored: Path) -> str:
    """Record them as unfinished, for the daemon to finish when it starts. Returns what to tell the operator, if any."""
    with closing(sqlite3.connect(restored)) as store, store:
        [(since,)] = store.execute(_LAST_USED)
        erasures = _erasures_in(replaced, since)
        if erasures is None:
            return "No earlier store could be read, so run `sixgate forget` for anyone erased since this backup."
        known = set(store.execute(_ERASURES, (since,)))
        later = [each for each in erasures if each not in known]
        people = ", ".join(sorted({person for _, _, person in later}))
        if not later:
            return ""
        # A backup of the first release has no such table. Its migration takes them from the audit log instead.
        is_current = bool(store.execute("SELECT 1 FROM sqlite_master WHERE name = 'erasures'").fetchall())
        for at, by, person in later:
            if is_current:
                store.execute("INSERT INTO erasures VALUES (?) ON CONFLICT DO NOTHING", (person,))
            store.execute(
                "INSERT INTO audit (at, sender, session, action, subject, detail) VALUES (?, ?, '', 'forgot', ?, ?)",
                (at, by, person, "" if is_current else "restored"),
            )
    told = f"These were erased after the backup was made, and are erased again when the daemon starts: {people}."
    return told if is_current else f"{told} If you go back to the older version, run `sixgate forget` there for each."


def _erasures_in(store_file: Path, since: int) -> list[tuple[int, str, str]] | None:
    """When, by whom and of whom. None if the store is missing or damaged."""
    try:
        with closing(sqlite3.connect(f"{store_file.absolute().as_uri()}?mode=ro", uri=True)) as store:
            return store.execute(_ERASURES, (since,)).fetchall()
    except sqlite3.Error:
        return None
