"""Operations of a turn: claim its messages, record its steps, finish it."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from sixgate.gateway.store import conversations, erasures, inbox, outbox, posted, records
from sixgate.gateway.store.database import Rows, Sql, run_plugin_writes
from sixgate.gateway.store.nodes import UNHELD, lock_session
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.history import Conversation, Exchange
from sixgate.gateway.values.messages import Incoming, SessionKey
from sixgate.gateway.values.outcomes import TurnRecord
lazy from sixgate.gateway.store import transcripts

SUSPECT_AFTER = 3
"""Crashes that a message may be present at before it is tried alone."""
MOST_MESSAGES = 20
MOST_BYTES = 16_000


class LeaseLost(SixgateError):
    """The session was claimed again, so this turn may no longer write."""


class Lease(Struct, frozen=True):
    """A node's right to write to a session during one turn."""

    session: int
    epoch: int
    turn: int
    node: str


class Claim(Struct, frozen=True):
    """The messages that a turn is to answer, and what it resumes from."""

    lease: Lease
    messages: list[Incoming]
    kind: inbox.Kind
    crashes: int = 0
    stopped: bool = False
    preview: str = ""
    steps: dict[str, bytes] = {}
    conversation: Conversation | None = None
    """`claim` leaves it out if the caller's cached one is current."""
    resumed: bool = False


class Finished(Struct, frozen=True):
    """What follows from the end of a turn: a reply to deliver, and perhaps more to answer."""

    delivery: outbox.Delivery | None
    more_waiting: bool


class Suspect(Struct, frozen=True):
    """The next message has been present at several crashes. Claim it again, `alone`."""


class Ending(Struct, frozen=True):
    """All that the end of a turn stores."""

    at: float
    sender: str
    reply: outbox.Reply | None
    exchange: Exchange | None
    """The turn's own, which is also in the conversation."""
    conversation: Conversation
    new_exchanges: list[Exchange]
    record: TurnRecord | None
    plugin_writes: Sequence[Callable[[Sql], object]] = ()
    set_aside: bool = False
    corrections: Sequence[int] = ()
    """The numbers of the messages that came in during the turn, and that it has taken in."""
    stopped: bool = False
    """Then a correction that came after the /stop is still due a turn of its own."""
    restarted: bool = False


class _Row(NamedTuple):
    seq: int
    kind: inbox.Kind
    sender: str
    turn: int | None
    attempts: int
    stopped: int
    preview: str
    message: bytes
    may_have_posts: bool


def claim(sql: Sql, node: str, session: int, key: SessionKey, cached_epoch: int, alone: bool) -> Claim | Suspect | None:
    """None if nothing waits, or if another node has the session: it sees what waits when it finishes."""
    held = _take(sql, node, session, cached_epoch)
    if held is None:
        return None
    epoch, rows = held
    if not rows or (rows[0].attempts >= SUSPECT_AFTER and not alone):
        sql.execute("UPDATE sessions SET holder = ? WHERE id = ?", (node if rows else "", session))
        return Suspect() if rows else None
    first = rows[0]
    resumed = first.turn is not None
    steps = dict(sql.execute("SELECT path, step FROM steps WHERE session = ?", (session,))) if resumed else {}
    # Recorded steps answer the messages together, so with any they stay together.
    taken = [first] if first.attempts >= SUSPECT_AFTER and not steps else _next_turn(rows)
    sql.execute(
        "UPDATE inbox SET turn = ?2, attempts = attempts + 1 WHERE session = ?1 AND seq BETWEEN ?2 AND ?3",
        (session, first.seq, taken[-1].seq),
    )
    if resumed:
        sql.execute("UPDATE inbox SET turn = NULL WHERE session = ? AND seq > ?", (session, taken[-1].seq))
    messages = [inbox.stored_message(row.message, key) for row in taken]
    # A resumed turn goes on from the history that it began with.
    joins = not resumed and first.kind != "overheard"
    has_grown = joins and first.may_have_posts and posted.join(sql, session, messages[0])
    return Claim(
        Lease(session, epoch, first.seq, node),
        messages,
        first.kind,
        first.attempts,
        bool(first.stopped),
        first.preview,
        steps,
        None if epoch == cached_epoch + 1 and not has_grown else conversations.load(sql, session),
        resumed,
    )


def _next_turn(rows: list[_Row]) -> list[_Row]:
    """An interrupted turn's own messages; else a run of one sender's text or of chatter, or one of another kind.

    A run ends at an immediate command too, so that what follows a /stop is not stopped with what came before it.
    """
    first = rows[0]
    if first.turn is not None:
        return list(takewhile(lambda row: row.turn == first.turn, rows))
    taken, size = [first], len(first.message)
    for row in rows[1:MOST_MESSAGES]:
        size += len(row.message)
        if row.attempts or row.stopped != first.stopped or not _goes_with(taken[-1], row, size):
            break
        taken.append(row)
    return taken


def _goes_with(last: _Row, row: _Row, size: int) -> bool:
    if last.kind == row.kind == "overheard":
        return True
    has_room = last.kind == "piece" or (last.kind == "text" and size <= MOST_BYTES)
    return has_room and row.kind in ("text", "piece") and row.sender == last.sender


def _take(sql: Sql, node: str, session: int, cached_epoch: int) -> tuple[int, list[_Row]] | None:
    """The new epoch and the messages that wait. The usual case is tried first, and takes one round trip."""
    taking = "UPDATE sessions SET epoch = epoch + 1, holder = ?1 WHERE id = ?2"
    usual = sql.execute(f"{taking} AND epoch = ?3 AND holder = ''", (node, session, cached_epoch))
    rows = _waiting(sql, session)
    if usual.rowcount:
        return cached_epoch + 1, rows
    taken = sql.execute(f"{taking} AND (holder = ?1 OR {UNHELD}) RETURNING epoch", (node, session))
    rows = _waiting(sql, session)  # again, as the first were read without the session's lock
    epochs = taken.fetchall()
    return (epochs[0][0], rows) if epochs else None


def _waiting(sql: Sql, session: int) -> list[_Row]:
    found = sql.execute(
        f"""SELECT seq, kind, sender, turn, attempts, stopped, preview, message,
        (SELECT {posted.may_have_new("inbox.sender")} FROM sessions WHERE id = ?1) FROM inbox
        WHERE session = ?1 AND seq >= (SELECT min(seq) FROM inbox WHERE session = ?1 AND kind != 'immediate')
        ORDER BY seq LIMIT ?2""",
        (session, MOST_MESSAGES + 1),
    )
    return [_Row(*row) for row in found]


def history(sql: Sql, lease: Lease) -> Conversation:
    """The conversation of a turn that was claimed as its message was queued. Raises `LeaseLost`."""
    lock_session(sql, lease.session)
    if not sql.execute("SELECT 1 FROM sessions WHERE id = ? AND epoch = ?", (lease.session, lease.epoch)).fetchall():
        raise LeaseLost(f"session {lease.session} was claimed again")
    return conversations.load(sql, lease.session)


def record(sql: Sql, lease: Lease, path: str, step: bytes) -> None:
    lock_session(sql, lease.session)
    written = sql.execute(
        """INSERT INTO steps SELECT id, ?, ? FROM sessions WHERE id = ? AND epoch = ?
        ON CONFLICT (session, path) DO UPDATE SET step = excluded.step""",
        (path, step, lease.session, lease.epoch),
    )
    if not written.rowcount:
        raise LeaseLost(f"session {lease.session} was claimed again")


def note_preview(sql: Sql, lease: Lease, shown_as: str) -> None:
    sql.execute("UPDATE inbox SET preview = ? WHERE session = ? AND seq = ?", (shown_as, lease.session, lease.turn))


def release(sql: Sql, lease: Lease) -> None:
    """Give an unfinished turn back at a clean shutdown, which does not count as a crash."""
    sql.execute(
        """UPDATE inbox SET attempts = attempts - 1
        WHERE session = ?1 AND turn = ?2 AND (SELECT epoch FROM sessions WHERE id = ?1) = ?3""",
        (lease.session, lease.turn, lease.epoch),
    )


def excuse(sql: Sql, lease: Lease) -> None:
    """Take back the attempt of a turn that lost its lease, which is no crash either."""
    sql.execute(
        "UPDATE inbox SET attempts = attempts - 1 WHERE session = ? AND turn = ? AND attempts > 0",
        (lease.session, lease.turn),
    )


def finish(sql: Sql, lease: Lease, ending: Ending, has_steps: bool) -> Finished:
    """Store a turn's end, or raise `LeaseLost`. In the usual turn, all that is read takes one round trip."""
    session = lease.session
    lock_session(sql, session)
    _clear_answered(sql, lease, ending, has_steps)
    state = _state(sql, session)
    conversations.write(sql, session, lease.epoch, ending.conversation, ending.new_exchanges)
    [(epoch, more, erased, last)] = state
    if epoch != lease.epoch:
        raise LeaseLost(f"session {session} was claimed again")
    if ending.record:
        exchange = ending.exchange.id if ending.exchange else None
        records.add(sql, session, lease.turn, ending.sender, ending.at, exchange, ending.record)
    if ending.restarted:
        transcripts.add_restart(sql, session, lease.turn, ending.sender, ending.at)
    if ending.plugin_writes:
        if erased:  # first, since a plugin may copy the turn's record
            _undo_erased(sql, lease, ending)
        run_plugin_writes(sql, ending.plugin_writes)
        [(_, more, erased, last)] = _state(sql, session)
    if erased:
        _undo_erased(sql, lease, ending)
    delivery = outbox.add_after(sql, last, session, ending.reply, 0, lease.node) if ending.reply else None
    return Finished(delivery, bool(more))


def _undo_erased(sql: Sql, lease: Lease, ending: Ending) -> None:
    own_exchange = ending.exchange.id if ending.exchange else 0
    erasures.after_turn(sql, lease.session, lease.turn, own_exchange, [each.id for each in ending.new_exchanges])


def _clear_answered(sql: Sql, lease: Lease, ending: Ending, has_steps: bool) -> None:
    session = lease.session
    if ending.set_aside:
        sql.execute(
            """INSERT INTO set_aside (session, direction, reason, at, content)
            SELECT session, 'in', 'repeated crashes', ?, message FROM inbox WHERE session = ? AND turn = ?""",
            (int(ending.at), session, lease.turn),
        )
    sql.execute("DELETE FROM inbox WHERE session = ? AND turn = ?", (session, lease.turn))
    only_stopped = "AND stopped = 1" if ending.stopped else ""
    for seq in ending.corrections:
        sql.execute(f"DELETE FROM inbox WHERE session = ? AND seq = ? {only_stopped}", (session, seq))
    if has_steps:
        sql.execute("DELETE FROM steps WHERE session = ?", (session,))
        sql.execute("DELETE FROM approvals WHERE session = ?", (session,))


def _state(sql: Sql, session: int) -> Rows:
    """A session's epoch, whether messages wait, whether anyone was erased in its turn, and its last reply's number."""
    return sql.execute(
        f"""SELECT (SELECT epoch FROM sessions WHERE id = ?1),
        EXISTS (SELECT 1 FROM inbox WHERE session = ?1 AND kind != 'immediate'),
        EXISTS (SELECT 1 FROM erased_in_turn WHERE session = ?1), ({outbox.LAST})""",
        (session,),
    )
