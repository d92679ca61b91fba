"""Carrying over to a restored store the erasures that were made after its backup."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sixgate.gateway.operating import ErasureList

_ERASURES = "SELECT at, sender, subject FROM audit WHERE action = 'forgot' AND at >= ?"
_LAST_USED = "SELECT coalesce(max(active_at), 0) FROM sessions"
_UNKNOWN = (
    "The data directory has no record of who was erased since this backup, so run `sixgate forget` for anyone who was."
)


def carry_over_erasures(replaced: Path, restored: Path) -> str:
    """Record them as unfinished, for the daemon to finish when it starts. Returns what to tell the operator, if any."""
    key = _signing_key(restored)
    erasure_list = ErasureList(replaced.parent, key)
    is_known = erasure_list.file.exists() or _signing_key(replaced) == key
    with closing(sqlite3.connect(restored)) as store, store:
        [(since,)] = store.execute(_LAST_USED)
        erasures = {*_read(replaced, _ERASURES, since), *erasure_list.read()}
        later = sorted(erasures - set(store.execute(_ERASURES, (0,))))
        # A backup of the first release has no such table. Its migration takes them from the audit log instead.
        is_current = bool(store.execute("SELECT 1 FROM sqlite_master WHERE name = 'erasures'").fetchall())
        for at, by, person in later:
            if is_current:
                store.execute("INSERT INTO erasures VALUES (?) ON CONFLICT DO NOTHING", (person,))
            store.execute(
                "INSERT INTO audit (at, sender, session, action, subject, detail) VALUES (?, ?, '', 'forgot', ?, ?)",
                (at, by, person, "" if is_current else "restored"),
            )
    told = [] if is_known else [_UNKNOWN]
    if people := ", ".join(sorted({person for _, _, person in later})):
        told.append(f"These were erased after the backup, and are erased again when the daemon starts: {people}.")
        if not is_current:
            told.append("If you go back to the older version, run `sixgate forget` there for each.")
    return " ".join(told)


def _signing_key(store_file: Path) -> bytes:
    """What a store shares with its copies alone."""
    return b"".join(key for (key,) in _read(store_file, "SELECT key FROM keys WHERE name = 'pairing'"))


def _read(store_file: Path, query: str, *values: object) -> list[tuple[Any, ...]]:
    """No rows if the store is missing or damaged."""
    try:
        with closing(sqlite3.connect(f"{store_file.absolute().as_uri()}?mode=ro", uri=True)) as store:
            return store.execute(query, values).fetchall()
    except sqlite3.Error:
        return []
