"""Operations that pass waiting messages from one node to another."""

from collections.abc import Sequence

from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.inbox import decode_message
from sixgate.gateway.store.nodes import UNHELD
from sixgate.gateway.values.messages import Incoming, SessionKey


def reserve_waiting(sql: Sql, channel: str, node: str, after: int, limit: int) -> list[tuple[int, bool, SessionKey]]:
    """Take the next sessions that have messages and no node at work on them.

    Each comes with whether a piece waits in it, and its key, whose channel is the bot's id.
    """
    skipping = "" if sql.dialect == "sqlite" else "FOR UPDATE SKIP LOCKED"
    rows = sql.execute(
        f"""UPDATE sessions SET holder = ?2 WHERE id IN (
            SELECT id FROM sessions WHERE id IN (SELECT session FROM inbox WHERE session > ?3 AND kind != 'immediate')
            AND channel || '' = ?1 AND {UNHELD} ORDER BY id LIMIT ?4 {skipping}
        ) RETURNING id, EXISTS (SELECT 1 FROM inbox WHERE session = sessions.id AND kind = 'piece'),
        channel, chat, thread, member""",
        (channel, node, after, limit),
    )
    return [(session, bool(piece), SessionKey(*key)) for session, piece, *key in sorted(rows.fetchall())]


def held_by(sql: Sql, channel: str, node: str) -> list[tuple[int, SessionKey]]:
    """The sessions with messages that others leave to this node. Each key's channel is the bot's id."""
    rows = sql.execute(
        """SELECT id, channel, chat, thread, member FROM sessions
        WHERE id IN (SELECT session FROM inbox WHERE kind != 'immediate') AND channel || '' = ? AND holder = ?""",
        (channel, node),
    )
    return [(session, SessionKey(*key)) for session, *key in rows]


def let_go(sql: Sql, node: str, sessions: Sequence[int]) -> None:
    for session in sessions:
        sql.execute("UPDATE sessions SET holder = '' WHERE id = ? AND holder = ?", (session, node))


def adopt_commands(sql: Sql, channel: str, node: str) -> list[tuple[int, int, Incoming]]:
    """Take the immediate commands whose node is gone, each with its session and number."""
    rows = sql.execute(
        f"""UPDATE inbox SET holder = ? WHERE kind = 'immediate' AND {UNHELD}
        AND (SELECT channel FROM sessions WHERE id = session) = ? RETURNING session, seq, message""",
        (node, channel),
    )
    return [(session, seq, decode_message(message)) for session, seq, message in sorted(rows.fetchall())]
