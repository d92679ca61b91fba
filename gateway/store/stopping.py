"""Operations that stop a running turn and the messages that wait behind it."""

from collections.abc import Callable, Sequence

from sixgate.gateway.store import outbox
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.inbox import decode_message
from sixgate.gateway.store.nodes import lock_session
from sixgate.gateway.values.messages import Incoming

STOPS = "stops"
"""The topic on which a stopped turn is announced, as its session and its number."""
STOPPED_SENDERS = "stopped_senders"
"""The topic on which a sender is announced whose turns are to end, for those turns that are not stored."""


def stop(
    sql: Sql,
    session: int,
    since: int,
    before: int,
    sender: str | None,
    notice: str,
    tell_stopped: Callable[[Sequence[Incoming]], outbox.Reply] | None = None,
) -> tuple[int, int | None]:
    """Mark the running turn and earlier waiting text as stopped. Returns how many messages, and that turn.

    What a person typed stays for the lane to put in the conversation, and they are sent what `tell_stopped` makes of
    it. A message that a program waits on is dropped, and the program is sent `notice`. A scheduled job's message keeps
    its place, since nobody can have meant to stop what they have not yet seen.
    """
    lock_session(sql, session)
    marking = "UPDATE inbox SET stopped = 1 WHERE session = ?1 AND seq >= ?2 AND seq < ?3 AND ?4 IN ('', sender)"
    values = (session, since, before, sender or "")
    waiting = sql.execute(
        f"{marking} AND turn IS NULL AND stopped = 0 AND kind IN ('text', 'piece', 'alone') RETURNING seq, message",
        values,
    ).fetchall()
    spared = 0
    typed: dict[str, list[Incoming]] = {}
    for seq, data in sorted(waiting):
        message = decode_message(data)
        if message.awaited:
            outbox.add(sql, session, outbox.Reply(notice, "failure", (message.id,), int(message.sent_at)))
            sql.execute("DELETE FROM inbox WHERE session = ? AND seq = ?", (session, seq))
        elif message.unprompted:
            sql.execute("UPDATE inbox SET stopped = 0 WHERE session = ? AND seq = ?", (session, seq))
            spared += 1
        else:
            typed.setdefault(message.sender, []).append(message)
    if tell_stopped:
        for messages in typed.values():
            outbox.add(sql, session, tell_stopped(messages))
    turns = sql.execute(f"{marking} AND turn IS NOT NULL AND kind != 'overheard' RETURNING turn", values).fetchall()
    return len(waiting) - spared + len(turns), turns[0][0] if turns else None


def interrupt(sql: Sql, session: int) -> tuple[int | None, list[Incoming]]:
    """Mark only the running turn as stopped. Returns its number, and its messages unless it is a command."""
    lock_session(sql, session)
    rows = sql.execute(
        """UPDATE inbox SET stopped = 1 WHERE session = ? AND turn IS NOT NULL AND kind != 'overheard'
        RETURNING seq, turn, kind, message""",
        (session,),
    ).fetchall()
    messages = [decode_message(data) for _, _, kind, data in sorted(rows) if kind != "command"]
    return rows[0][1] if rows else None, messages


def stop_sender(sql: Sql, sender: str, notice: str) -> list[tuple[int, int]]:
    """Do as `stop` in every session, but keep nothing that waits, and refuse the sender's open questions.

    Returns each running session and turn.
    """
    running = []
    query = "SELECT session, max(seq) FROM inbox WHERE sender = ? GROUP BY session ORDER BY session"
    for session, last in sql.execute(query, (sender,)).fetchall():
        _, turn = stop(sql, session, 0, last + 1, sender, notice)
        if turn is not None:
            running.append((session, turn))
        sql.execute(
            "DELETE FROM inbox WHERE session = ? AND sender = ? AND turn IS NULL AND kind != 'immediate'",
            (session, sender),
        )
    sql.execute("UPDATE approvals SET approved = 0 WHERE sender = ? AND approved IS NULL", (sender,))
    return running
