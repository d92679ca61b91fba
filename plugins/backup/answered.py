"""Telling a restored store which messages were dealt with after its backup, so that none is answered twice."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

type _Id = tuple[str, str]
"""A channel, and its id for a message."""

# Notices go by the number of their session, which the restored store may give to another.
_SEEN = "SELECT scope, id, at FROM seen WHERE scope IN (SELECT channel FROM sessions)"
_WAITING = """SELECT channel, message FROM inbox JOIN sessions ON sessions.id = session
    UNION ALL SELECT channel, reply FROM outbox JOIN sessions ON sessions.id = session
    UNION ALL SELECT channel, content FROM set_aside JOIN sessions ON sessions.id = session"""
# An overheard message gets no answer, and is still wanted in the history.
_QUEUED = """SELECT session, seq, channel, message FROM inbox JOIN sessions ON sessions.id = session
    WHERE kind != 'overheard'"""
_UNSENT = "SELECT session, number, channel, reply FROM outbox JOIN sessions ON sessions.id = session"
_MARKS = "SELECT name FROM keys WHERE name LIKE 'backup %'"
_KEY = "SELECT channel, chat, thread, member FROM sessions WHERE id = ?"
_TURNS = """SELECT seq, turns.at, record FROM turns JOIN sessions ON sessions.id = session
    WHERE channel = ? AND chat = ? AND thread = ? AND member = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"""


class _Waiting(Struct):
    """The part of a stored message or reply that says which messages have had no answer yet."""

    id: str = ""
    answers: tuple[str, ...] = ()
    text: str = ""
    turn: int | None = None


class _Turn(Struct):
    seq: int
    at: int
    question: str


class _Record(Struct):
    question: str


def mark_backup(store: sqlite3.Connection) -> None:
    """Leave a mark in a store before it is copied, by which a restore knows that it went on from that backup."""
    with suppress(sqlite3.OperationalError), store:  # a store that cannot be written to still needs its backup
        store.execute("INSERT INTO keys VALUES (?, ?)", (f"backup {secrets.token_hex(8)}", b""))


def carry_over_answered(replaced: Path, restored: Path) -> None:
    """Copy the ids by which duplicates are recognised, but for those of messages that still await their reply.

    Messages, replies and notices that wait in the backup, and were dealt with later, are taken out of its queues.
    """
    with closing(sqlite3.connect(restored)) as store, store:
        try:
            with closing(sqlite3.connect(f"{replaced.absolute().as_uri()}?mode=ro", uri=True)) as later:
                unanswered = _unanswered_in(later)
                seen = {(channel, id): at for channel, id, at in later.execute(_SEEN)}
                answered = {*seen, *_recorded_in(later, store)} - unanswered
                # Only a store that went on from the backup has held its notices, and so has sent those that it lacks.
                went_on = _has_marks_of(store, later)
        except sqlite3.Error, msgspec.DecodeError:
            return  # the store is missing or damaged, so the channels go by what their platforms show
        rows = [(*id, at) for id, at in seen.items() if id in answered]
        store.executemany("INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)
        _drop_messages(store, answered)
        _drop_replies(store, answered)
        if went_on:
            _drop_notices(store, {id for _, id in unanswered})


def _has_marks_of(backup: sqlite3.Connection, later: sqlite3.Connection) -> bool:
    marks = set(backup.execute(_MARKS))
    return bool(marks) and marks <= set(later.execute(_MARKS))


def _unanswered_in(store: sqlite3.Connection) -> set[_Id]:
    unanswered: set[_Id] = set()
    for channel, data in store.execute(_WAITING):
        waiting = msgspec.json.decode(data, type=_Waiting)
        unanswered.update((channel, id) for id in (waiting.id, *waiting.answers))
    return unanswered


def _recorded_in(later: sqlite3.Connection, backup: sqlite3.Connection) -> Iterator[_Id]:
    """The backup's waiting messages whose turns the later store has on record, as it does for longer than their ids."""

    def turn(store: sqlite3.Connection, session: int, seq: int) -> _Turn | None:
        """The last one that began at or before this number."""
        key = backup.execute(_KEY, (session,)).fetchone()
        row = store.execute(_TURNS, (*key, seq)).fetchone()
        return _Turn(row[0], row[1], msgspec.json.decode(row[2], type=_Record).question) if row else None

    # The words are compared too, since the later store may be a new one that gave the same numbers to other turns.
    for session, seq, channel, message in _waiting(backup, _QUEUED):
        found = turn(later, session, seq)
        before = turn(backup, session, seq)
        is_new = found and (before is None or found.seq > before.seq)
        if found and is_new and message.text and message.text in found.question:
            yield channel, message.id
    for session, _, channel, reply in _waiting(backup, _UNSENT):
        found = turn(later, session, reply.turn) if reply.turn else None
        if found and found == turn(backup, session, found.seq):
            yield from ((channel, id) for id in reply.answers)


def _waiting(store: sqlite3.Connection, query: str) -> list[tuple[int, int, str, _Waiting]]:
    """Each row's session, its number there, its channel and its contents."""
    rows = store.execute(query)
    return [(session, seq, channel, msgspec.json.decode(data, type=_Waiting)) for session, seq, channel, data in rows]


def _drop_messages(store: sqlite3.Connection, answered: set[_Id]) -> None:
    for session, seq, channel, message in _waiting(store, _QUEUED):
        if (channel, message.id) in answered:
            deleted = store.execute("DELETE FROM inbox WHERE session = ? AND seq = ? RETURNING turn", (session, seq))
            if deleted.fetchall() == [(seq,)]:  # it began a turn, which must not be resumed for another message
                store.execute("UPDATE inbox SET turn = NULL WHERE session = ? AND turn = ?", (session, seq))
                store.execute("DELETE FROM steps WHERE session = ?", (session,))
                store.execute("DELETE FROM approvals WHERE session = ?", (session,))


def _drop_replies(store: sqlite3.Connection, answered: set[_Id]) -> None:
    for session, number, channel, reply in _waiting(store, _UNSENT):
        if reply.answers and all((channel, id) in answered for id in reply.answers):
            store.execute("DELETE FROM outbox WHERE session = ? AND number = ?", (session, number))


def _drop_notices(store: sqlite3.Connection, unsent: set[str]) -> None:
    for session, number, _, reply in _waiting(store, _UNSENT):
        if reply.id and not reply.answers and reply.id not in unsent:
            store.execute("DELETE FROM outbox WHERE session = ? AND number = ?", (session, number))
