"""Telling a restored store which messages were dealt with after its backup, so that none is answered twice."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

# Notices go by the number of their session, which the restored store may give to another.
_SEEN = "SELECT scope, id, at FROM seen WHERE scope IN (SELECT channel FROM sessions)"
_WAITING = """SELECT channel, message FROM inbox JOIN sessions ON sessions.id = session
    UNION ALL SELECT channel, reply FROM outbox JOIN sessions ON sessions.id = session
    UNION ALL SELECT channel, content FROM set_aside JOIN sessions ON sessions.id = session"""


class _Waiting(Struct):
    """The part of a stored message or reply that says which messages have had no answer yet."""

    id: str = ""
    answers: tuple[str, ...] = ()


def carry_over_answered(replaced: Path, restored: Path) -> None:
    """Copy the ids by which duplicates are recognised, but for those of messages that still await their reply."""
    try:
        answered = _answered_in(replaced)
    except sqlite3.Error, msgspec.DecodeError:
        return  # the store is missing or damaged, so the channels go by what their platforms show
    with closing(sqlite3.connect(restored)) as store, store:
        store.executemany("INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO NOTHING", answered)


def _answered_in(store_file: Path) -> list[tuple[str, str, int]]:
    with closing(sqlite3.connect(f"{store_file.absolute().as_uri()}?mode=ro", uri=True)) as store:
        unanswered: set[tuple[str, str]] = set()
        for channel, data in store.execute(_WAITING):
            waiting = msgspec.json.decode(data, type=_Waiting)
            unanswered.update((channel, id) for id in (waiting.id, *waiting.answers))
        return [(channel, id, at) for channel, id, at in store.execute(_SEEN) if (channel, id) not in unanswered]
