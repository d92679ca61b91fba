"""Carrying over to a restored store the erasures that were made after its backup."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sixgate.gateway.operating import Erasure, ErasureList

_ERASURES = "SELECT at, sender, subject FROM audit WHERE action = 'forgot' AND at >= ?"
_LAST_USED = "SELECT coalesce(max(active_at), 0) FROM sessions"
_UNKNOWN = (
    "The data directory has no record of who was erased since this backup, so run `sixgate forget` for anyone who was."
)


def carry_over_erasures(replaced: Path, restored: Path) -> str:
    """Put them on the list that the daemon goes through when it starts. Returns what to tell the operator, if any."""
    key = _signing_key(restored)
    erasure_list = ErasureList(replaced.parent, key)
    is_known = erasure_list.file.exists() or _signing_key(replaced) == key
    with closing(sqlite3.connect(restored)) as store:
        [(since,)] = store.execute(_LAST_USED)
        in_backup = set(store.execute(_ERASURES, (since,)))
        is_first_release = not store.execute("SELECT 1 FROM sqlite_master WHERE name = 'erasures'").fetchall()
    # The list lacks those that the first release made, and any from before it was lost.
    erasure_list.add({Erasure(*row) for row in _read(replaced, _ERASURES, since)} - erasure_list.read())
    later = {each.person for each in erasure_list.read() - in_backup if each.at >= since}
    told = [] if is_known else [_UNKNOWN]
    if later:
        people = ", ".join(sorted(later))
        told.append(f"These were erased after the backup, and are erased again when the daemon starts: {people}.")
        if is_first_release:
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
